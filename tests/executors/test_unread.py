"""A turn that fails before its agent is given the Inputs must not lose them."""

from tests.agents.scripted_acp import COMMAND


async def test_a_failure_says_whether_the_agent_was_given_the_inputs(make):
    async def unread(text="hi", **agent):
        report = (await make(**agent).turn(text)).report
        assert report.kind == "failed"
        return report.unread

    assert await unread(prepare="false")
    assert await unread(command=["no-such-program"])
    assert await unread(executor="acp", command=[*COMMAND, "--login", "absent"])
    assert not await unread("false")
    assert not await unread("crash", executor="acp", command=COMMAND)


async def test_a_prompt_that_is_refused_for_a_login_was_not_read(make):
    rig = make(executor="acp", command=[*COMMAND, "--login", "auth"], prepare="touch ~/auth")
    await rig.turn("sh rm ~/auth")
    report = (await rig.turn("say hi")).report
    assert "needs a login" in report.text and report.unread


async def test_what_the_agent_missed_comes_with_the_next_message(stack, tmp_path):
    prompts = tmp_path / "prompts"
    prompts.mkdir()
    s = await stack({"agents": {"main": {"executor": "acp", "command": COMMAND, "prompts": str(prompts)}}})
    await s.ask("say first", thread="work")
    prompts.rmdir()
    assert (await s.ask("say second", thread="work")).outcome == "failed"
    prompts.mkdir()
    assert (await s.ask("say third", thread="work")).text == "context: say second\nthird"
