"""The real opencode and Claude Code, through the whole product, against a scripted model."""

import asyncio
import uuid
from urllib.parse import urlsplit

import psutil
import pytest

from executors.acp.process import START_TIMEOUT_SECONDS
from tests.agents import claude_code, opencode
from tests.agents.scripted_acp import INPUT
from tests.executors.rig import living
from tests.harness.waiting import eventually
from tests.loopback.anthropic import LoopbackAnthropic
from tests.loopback.model import Call, HttpError, LoopbackModel


class Script:
    """Plays the steps that the test has set for the latest prompt, one for each tool result since."""

    def __init__(self, report_tool):
        self.report_tool = report_tool
        self.steps = ()
        self.results_before = {}

    def __call__(self, request):
        if self.report_tool not in request.tools:
            return "A title"
        tag, results = INPUT.findall("\n".join(request.texts("user")))[-1][0], len(request.texts("tool"))
        step = results - self.results_before.setdefault(tag, results)
        steps = self.steps  # read once, since the test's thread sets it
        if step >= len(steps):
            return "Never heard."  # when a question cancels its turn, the agent may begin one more request
        self.request = request
        return steps[step]


def sleepers(marker):
    found = [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == ["sleep", marker]]
    return living(found)


@pytest.mark.full
@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    ("agent", "loopback"),
    [(opencode, LoopbackModel), (claude_code, LoopbackAnthropic)],
    ids=["opencode", "claude_code"],
)
async def test_edit_report_follow_up_cancel_and_resume(stack, agent, loopback):
    script = Script(agent.REPORT_TOOL)

    def report(text):
        return Call(agent.REPORT_TOOL, {"kind": "waiting", "text": text})

    async def turn(text, *steps):
        script.steps = steps
        posted = await s.post(text, thread="typo")
        # As patient as the product, since a busy machine starts these agents slowly.
        reply, *_ = await eventually(lambda: s.replies(posted, wait=5), text, seconds=START_TIMEOUT_SECONDS)
        return reply

    with loopback(script) as model:
        settings = await asyncio.to_thread(agent.agent_settings, model)
        settings |= {"prepare": "echo Helo > greeting.txt", "permissions": "ask"}
        settings |= {"sandbox": "auto", "hostPorts": [urlsplit(model.base_url).port]}
        s = await stack({"agents": {"main": settings}})

        read, edit = agent.read_and_edit("greeting.txt", "Helo", "Hello")
        asked = await turn("Fix the typo", read, edit)
        greeting = s.ticket_dir(asked.ticket_id) / "greeting.txt"
        assert asked.choices == ("Allow 1", "Deny 1") and "Hello" in asked.text, asked.text
        assert greeting.read_text() == "Helo\n"

        assert (await turn("Allow 1", edit, report("Fixed."), "Not posted.")).text == "Fixed."
        assert greeting.read_text() == "Hello\n" and s.ticket(asked.ticket_id).state == "open"

        marker = f"600.{uuid.uuid4().int % 10**9}"
        asked = await turn("Now wait", agent.shell(f"touch began && sleep {marker}", "Waits"))
        assert f"sleep {marker}" in asked.text and not sleepers(marker)
        script.steps = (agent.shell(f"touch began && sleep {marker}", "Waits, in other words"),)
        await s.post(asked.choices[0], thread="typo")
        await eventually(lambda: sleepers(marker), "the agent's shell command")
        await s.post("/interrupt", thread="typo")
        await eventually(lambda: not sleepers(marker), "its death")

        # The interrupt was a kill -9, so this is a new process with a new token.
        resumed = await turn("Are you there?", report(""), "Still here.")
        assert (resumed.text, resumed.ticket_id) == ("Still here.", asked.ticket_id)
        # Only the same agent session has this as the model's own turn; a recap is a user's text.
        assert "Not posted." in script.request.texts("assistant")
        assert "<recap-" not in "".join(script.request.texts("user"))

        assert "Out of credit" in (await turn("One more thing", HttpError(400, "Out of credit"))).text
