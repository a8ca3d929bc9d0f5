"""`builtin` and `doctor` against what models' servers really do. No Temporal server is needed."""

import httpx
import pytest

from executors.builtin.trial import model_finding
from executors.local import LocalExecutor
from schemas.deployment import Deployment
from schemas.masking import Masker
from schemas.settings.agents import AgentSettings
from schemas.settings.root import Settings
from tests.builtin.test_builtin import agent
from tests.executors.rig import Rig
from tests.loopback.model import Allowance, BrokenOff, Call, HttpError, LoopbackModel
from tests.loopback.ollama import LoopbackOllama
from threadwork.models import load_model

CONFIRM = Call("confirm", {"word": "OK"})


@pytest.fixture
def model():
    with LoopbackModel(lambda request: "Done.") as model:
        yield model


@pytest.fixture
async def rig(model, tmp_path, monkeypatch):
    monkeypatch.setattr("executors.builtin.requests.RETRY_SECONDS", (0, 0))
    rig, settings = Rig(tmp_path), Settings.model_validate({"agents": {"main": agent(model, sandbox="off")}})
    rig.executor = LocalExecutor(Deployment(settings, tmp_path, Masker(())), load_model=load_model)
    yield rig
    await rig.executor.close()


async def examine(model, /, **keys):
    settings = AgentSettings.model_validate(agent(model) | keys)
    found = await model_finding(
        "agents.main", settings, await load_model(settings.model_settings()), Masker(())
    )
    return f"{found.status}: {found.text}"


async def test_a_window_below_context_tokens_is_met_by_compacting(model, rig):
    model.window = 4_000
    for number in range(6):
        assert await rig.text(f"message {number} {'word ' * 600}") == "Done."
    prompts = model.requests[-1].texts("user")
    assert "context_length_exceeded" in model.refusals and "message 1" not in str(prompts)
    assert "Keep the build green" in prompts[0] and "message 5" in prompts[-1]


async def test_one_result_that_overflows_the_window_is_abridged_and_its_call_is_not_repeated(model, rig):
    model.window = 3_000
    await rig.text("hello")
    (rig.work / "long").write_text("line\n" * 5_000)
    model.script = lambda request: Call("read", {"path": "long"}) if request.last_role == "user" else "Read."
    assert await rig.text("read it") == "Read."
    [result] = model.requests[-1].texts("tool")
    assert "characters left out" in result and len(model.requests) == 3


async def test_a_message_that_cannot_fit_fails_alone(model, rig):
    async def long_recap():
        return "An earlier line.\n" * 5_000

    model.window, rig.host.recap = 4_000, long_recap
    assert "too long for the model's window" in await rig.failure("word " * 5_000)
    assert await rig.text("word " * 1_200) == "Done."
    # It fits alone, and not beside the session's first prompt.
    assert await rig.text("other " * 1_000) == "Done."
    [prompt] = model.requests[-1].texts("user")
    assert "Keep the build green" in prompt and "An earlier line." in prompt


async def test_llama_cpps_words_for_a_full_window_count_too(model, rig):
    await rig.text("first")
    await rig.text("second")
    answers = [
        HttpError(400, "request (9000 tokens) exceeds the available context size (4096 tokens)"),
        "Fits.",
    ]
    model.script = lambda request: answers.pop(0)
    assert await rig.text("third") == "Fits."


async def test_a_stream_that_closes_with_no_finish_reason_is_tried_again(model, rig):
    answers = [BrokenOff("Half of"), "All of it.", *[BrokenOff("Half of")] * 3]
    model.script = lambda request: answers.pop(0)
    assert await rig.text("hello") == "All of it."
    assert "broke off" in (failure := await rig.failure("again")) and "Half of" not in failure


async def test_a_rate_limit_is_announced_on_successes_and_waited_out(model, rig):
    model.requests_allowed = Allowance(2, seconds=3_600)
    body = {"model": model.NAME, "messages": [{"role": "user", "content": "hello"}]}
    async with httpx.AsyncClient(
        headers={"Authorization": f"Bearer {model.API_KEY}"}, trust_env=False
    ) as http:
        answers = [await http.post(f"{model.base_url}/chat/completions", json=body) for _ in range(3)]
    left = [(it.status_code, it.headers["x-ratelimit-remaining-requests"]) for it in answers]
    assert left == [(200, "1"), (200, "0"), (429, "0")]

    model.requests_allowed = Allowance(1, seconds=0.9)
    model.script = lambda request: Call("list", {}) if request.last_role == "user" else "Done."
    assert await rig.text("hello") == "Done."  # our own pauses are 0 here, so only Retry-After can do it


async def test_doctor_wants_a_tool_call_and_a_key_that_may_call_models(model):
    assert "failed: The model cannot call tools" in await examine(model)
    model.script = lambda request: CONFIRM
    assert await examine(model) == "ok: openai-chat:scripted answers, and calls tools."
    for key in (model.ADMIN_KEY, model.RESTRICTED_KEY):
        found = await examine(model, apiKey=key)
        assert "agents.main.apiKey" in found and "Missing scopes" in found
    assert [violation.args[0] for violation in model.violations] == [401, 401]
    model.violations.clear()


async def test_doctor_on_ollama():
    with LoopbackOllama(lambda request: CONFIRM) as ollama:
        root = ollama.base_url.removesuffix("/v1")
        assert "Add `/v1` to the end of `agents.main.baseUrl`" in await examine(ollama, baseUrl=root)
        assert "warning: Ollama gives openai-chat:scripted a window of 4,096" in await examine(ollama)
        ollama.window = 32_768
        assert (await examine(ollama, contextTokens=24_000)).startswith("ok")
        ollama.calls_tools = False
        assert "failed: The model cannot call tools" in await examine(ollama)
