"""The `builtin` Executor through the whole product, with a model that makes the calls that a message lists."""

import asyncio
import json
import re
import threading

import psutil
import pytest

from executors.local import LocalExecutor
from gateway.http.connector import HttpConnector
from schemas.deployment import Deployment
from schemas.masking import Masker
from schemas.ports import Arguments, Tool
from schemas.settings.root import Settings
from schemas.turn import Turn
from store import usage
from tests.executors.rig import MANDATE, Host, living, said
from tests.harness.ports import free_port
from tests.harness.waiting import PATIENCE_SECONDS, eventually
from tests.loopback.anthropic import BrokenOff, LoopbackAnthropic
from tests.loopback.model import Call, HttpError, LoopbackModel
from threadwork.models import load_model

# Found from outside a sandbox too, where a pid would mean nothing.
SLEEP = "touch began; exec tail -f $PWD/began"


def doing(*calls):
    return f"DO{json.dumps(calls)}END"


def obey(request):
    """Makes the latest message's calls in order, and answers with their results as JSON."""
    messages = request.body["messages"]
    asked = max(index for index, message in enumerate(messages) if message["role"] == "user")
    listed = re.findall(r"DO(\[.*?\])END", request.texts("user")[-1])
    calls = json.loads(listed[-1]) if listed else []
    results = [message["content"] for message in messages[asked:] if message["role"] == "tool"]
    return Call(*calls[len(results)]) if len(results) < len(calls) else json.dumps(results)


def agent(model, **keys):
    own = {"model": f"openai-chat:{model.NAME}", "baseUrl": model.base_url, "apiKey": model.API_KEY}
    return {"executor": "builtin", **own, **keys}


def shell(command, **more):
    return "shell", {"command": command, **more}


async def results(s, *calls, thread="work"):
    reply = await s.ask(doing(*calls), thread=thread)
    assert reply.outcome == "ok", reply.text
    return json.loads(reply.text)


def tokens_in(s):
    """Over two days, since a test may run through midnight."""
    return sum(spend.input_tokens for spend in s.store.read_now(usage.by_day, 2))


async def sleeper(s):
    def find():
        tails = (p for p in psutil.process_iter(["cmdline"]) if (p.info["cmdline"] or [""])[0] == "tail")
        return [p for p in tails if str(s.state_dir.resolve()) in p.info["cmdline"][-1]]

    return await eventually(find, "the command to start")


@pytest.fixture
def model():
    with LoopbackModel(obey) as model:
        yield model


async def test_it_works_with_its_tools_and_remembers_across_turns(stack, model, monkeypatch):
    async def broken(_):
        raise RuntimeError("a private detail")

    monkeypatch.setattr(HttpConnector, "tools", lambda *_: [Tool("broken", "A Source's.", Arguments, broken)])
    s = await stack({"agents": {"main": agent(model)}})
    assert await results(
        s,
        ("write", {"path": "src/a.sh", "content": "echo héllo\r\n"}),
        ("edit", {"path": "src/a.sh", "old": "héllo", "new": "bye #"}),
        ("read", {"path": "src/a.sh"}),
        ("list", {}),
        shell("sh src/a.sh; echo oops >&2; exit 3"),
    ) == ["Written.", "Edited.", "echo bye #\r\n", "src/", "bye\noops\n\n[The command exited with status 3.]"]
    assert tokens_in(s) == 600

    mistakes = await results(
        s,
        ("edit", {"path": "src/a.sh", "old": "absent", "new": ""}),
        ("read", {"file": "a"}),
        ("read", {"path": "missing"}),
        shell("sleep 600", timeout_seconds=0.2),
        shell("yes"),
        shell("env"),
        ("broken", {}),
    )
    expected = ["occurs 0 times", "Field required", "No such file", "after 0.2 s", "for printing", "HOME="]
    expected.append("The tool failed")
    assert all(part in result for part, result in zip(expected, mistakes, strict=True)), mistakes
    assert len(mistakes[4]) < 30_000
    assert not re.search(f"{model.API_KEY}|private detail", json.dumps(model.requests[-1].body))
    assert model.requests[-1].texts("tool")[0] == "Written."

    reply = await s.ask(doing(("ask", {"question": "Which one?"})), thread="work")
    assert reply.text == "Which one?"

    done = Call("report", {"kind": "ready", "text": "Reported."})
    model.script = lambda request: done if request.last_role == "user" else ""
    for _ in range(2):  # the empty answer must not spoil the next turn
        assert (await s.ask("Finish", thread="work")).text == "Reported."


async def test_file_tools_stay_in_the_directory(stack, model, tmp_path):
    s = await stack({"agents": {"main": agent(model)}})
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "note").write_text("private")
    await results(
        s, shell(f"ln -s {outside} out; ln -s {outside}/new dangling; ln -s loop loop; mkfifo pipe")
    )
    refusals = await results(
        s,
        *(
            ("read", {"path": path})
            for path in (f"{outside}/note", "out/note", "loop/../out/note", "../claim")
        ),
        *(("write", {"path": path, "content": "x"}) for path in ("out/sub/new", "dangling", "a\0b")),
        ("edit", {"path": "out/note", "old": "private", "new": "x"}),
        ("list", {"path": ".."}),
        ("read", {"path": "pipe"}),
    )
    assert all("not inside" in refusal for refusal in refusals[:-1]), refusals
    assert "neither a file" in refusals[-1]
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("note", "private")]


async def test_an_interrupt_kills_the_command_and_the_conversation_is_mended(stack, model):
    s = await stack({"agents": {"main": agent(model)}})
    await s.post(doing(shell(SLEEP), shell("touch after")), thread="work")
    processes = await sleeper(s)
    ticket_id = (await s.ask("/interrupt", thread="work")).ticket_id
    assert not living(processes)
    assert await results(s, ("list", {})) == ["began"]
    assert "may or may not" in model.requests[-1].texts("tool")[0]
    await eventually(lambda: tokens_in(s) == 100 * len(model.requests))

    [saved] = s.ticket_dir(ticket_id).parent.glob("conversation-*.json")
    saved.write_text("damaged")
    await results(s)
    [prompt] = model.requests[-1].texts("user")
    assert "<recap-" in prompt and "<scope-" in prompt


async def test_steps_and_context_are_bounded(stack, model):
    model.script = lambda request: Call("shell", {"command": f"seq 1000 # {'long ' * 200}"})
    s = await stack({"agents": {"main": agent(model, maxSteps=12, contextTokens=4000)}})
    assert "agents.main.maxSteps" in (await s.ask("Count for ever")).text
    last = model.requests[-1]
    assert len(model.requests) == 12 and len(last.texts("tool")) < 11
    assert len("".join(last.texts("user") + last.texts("tool"))) + 1000 * len(last.texts("tool")) < 12_000
    assert "Count for ever" in last.texts("user")[0] and "\n1000\n" in last.texts("tool")[-1]
    assert "agents.main.contextTokens" in (await s.ask("long " * 2000)).text


async def test_model_errors_name_the_fix_and_transient_ones_are_retried(stack, model, monkeypatch):
    monkeypatch.setattr("executors.builtin.requests.RETRY_SECONDS", (0, 0))
    agents = {
        "main": agent(model),
        "key": agent(model, apiKey="not-the-model-key"),
        "name": agent(model) | {"model": "openai-chat:unknown"},
        "down": agent(model, baseUrl=f"http://127.0.0.1:{free_port()}/v1"),
        "slow": agent(model, stallSeconds=0.3),
    }
    s = await stack({"agents": agents})
    for name, key in [("key", "apiKey"), ("name", "model"), ("down", "baseUrl")]:
        reply = await s.ask(f"/spawn hello agent:{name}")
        assert reply.outcome == "failed" and f"agents.{name}.{key}" in reply.text, reply.text
    assert [violation.args[0] for violation in model.violations] == [401, 404]  # neither was tried again
    model.violations.clear()

    answers = [
        HttpError(503, "busy"),
        HttpError(429, "slow down"),
        "through",
        *[HttpError(500, "broken")] * 3,
    ]
    model.script = lambda request: answers.pop(0)
    assert (await s.ask("hello")).text == "through"
    assert "Try again later" in (await s.ask("hello")).text

    over = threading.Event()
    model.script = lambda request: str(over.wait(PATIENCE_SECONDS))
    assert "agents.slow.stallSeconds" in (await s.ask("/spawn hello agent:slow")).text
    over.set()


async def test_half_an_emoji_in_an_answer_costs_only_itself(stack, model):
    model.script = lambda request: "half \ud83d left"
    s = await stack({"agents": {"main": agent(model)}})
    assert (await s.ask("hello")).text == "half \N{REPLACEMENT CHARACTER} left"


async def test_twenty_run_at_once_on_one_loaded_model(model, tmp_path):
    together, loads = threading.Barrier(20, timeout=PATIENCE_SECONDS), []
    model.script = lambda request: str(together.wait())

    def load(settings):
        loads.append(settings)
        return load_model(settings)

    settings = Settings.model_validate({"agents": {"main": agent(model)}})
    executor = LocalExecutor(Deployment(settings, tmp_path, Masker(())), load_model=load)
    same = {"agent_id": "main", "label": "", "mandate": MANDATE, "inputs": [said("hello")], "first": True}
    turns = [Turn(ticket_id=f"t{n}", assignment_id=f"t{n}/1", **same) for n in range(20)]
    try:
        ended = await asyncio.gather(*(executor.run(turn, Host()) for turn in turns))
    finally:
        await executor.close()
    assert sorted(int(result.report.text) for result in ended) == list(range(20))
    assert len(loads) == 1


@pytest.mark.full
async def test_a_conversation_through_anthropics_api(stack):
    together = [Call("write", {"path": "a", "content": "é"}, "Writing."), Call("read", {"path": "a"})]
    answers = [together, "Done.", BrokenOff("Half of"), "All of it."]
    with LoopbackAnthropic(lambda request: answers.pop(0)) as model:
        s = await stack({"agents": {"main": agent(model) | {"model": f"anthropic:{model.NAME}"}}})
        assert (await s.ask("Write it", thread="work")).text == "Done."
        assert (await s.ask("Go on", thread="work")).text == "All of it."
        assert model.requests[-1].texts("tool") == ["Written.", "é"] and tokens_in(s) == 400


@pytest.mark.full
async def test_after_kill_9_it_goes_on_from_its_last_step(stack, model):
    s = await stack({"agents": {"main": agent(model)}, "temporal": {"heartbeatSeconds": 3}}, processes=True)
    asked = await s.post(doing(shell("echo first step"), shell(SLEEP)))
    processes = await sleeper(s)
    await eventually(lambda: tokens_in(s) == 200)
    model.script = lambda request: json.dumps(request.texts("tool"))
    await s.worker.kill()
    await s.worker.start()
    first, cut_off = json.loads((await s.reply(asked)).text)
    assert "first step" in first and "may or may not" in cut_off
    assert not living(processes)
    assert tokens_in(s) == 300
