from tests.agents.scripted_acp import COMMAND
from tests.executors.rig import MANDATE


async def test_a_deployments_prompts_replace_ours_and_a_wrong_one_names_its_fix(make, tmp_path):
    folder = tmp_path / "wording"
    rig = make(executor="acp", command=COMMAND, prompts=str(folder))
    assert "agents.main.prompts" in await rig.failure("say hi")
    folder.mkdir()
    (folder / "input.md").write_text("Costs $$5:\n$inputs")
    assert "inputs.md" in await rig.failure("say hi")
    (folder / "input.md").rename(folder / "inputs.md")
    prompt = await rig.text("prompt")
    assert "Costs $5:\n<input-" in prompt and "`hand_back` returns" in prompt
    (folder / "inputs.md").write_text("Nothing new.")
    assert "$inputs" in await rig.failure("say hi")


async def test_an_agent_that_takes_no_mcp_server_is_told_of_no_tools(make):
    prompt = await make(executor="acp", command=[*COMMAND, "--no-mcp"]).text("prompt")
    assert "Keep the build green" in prompt and "hand_back" not in prompt


async def test_an_agent_that_is_asked_on_a_repository_hears_that_it_has_no_checkout(make):
    mandate = MANDATE.model_copy(update={"source": "github:default", "places": ("acme/api#7", "acme/api")})
    prompt = await make(executor="acp", command=COMMAND).text("prompt", mandate=mandate)
    assert "asked on the repository acme/api, and Threadwork has made you no checkout" in prompt
