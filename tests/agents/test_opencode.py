import asyncio

import pytest

from tests.agents.opencode import agent_settings
from tests.agents.scripted_acp import INPUT
from tests.loopback.model import Call, HttpError, LoopbackModel

FIX = (
    Call("read", {"filePath": "greeting.txt"}, narration="Let me look."),
    Call("edit", {"filePath": "greeting.txt", "oldString": "Helo", "newString": "Hello"}),
    "I fixed the typo.",
)


def script(request):
    if not request.tools:
        return "A title"
    match INPUT.findall(request.texts("user")[-1])[-1][2]:
        case "Fix the typo":
            return FIX[len(request.texts("tool"))]
        case "What did you say?":
            # Only the same agent session has these as the model's own turns; a recap is a user's text.
            return f"I said: {request.texts('assistant')[-1]}"
        case _:
            return HttpError(401, "The key has expired")


@pytest.mark.full
@pytest.mark.timeout(600)
async def test_opencode_edits_a_file_and_follows_up_in_the_same_agent_session(stack):
    with LoopbackModel(script) as model:
        agent = await asyncio.to_thread(agent_settings, model)
        s = await stack({"agents": {"main": agent | {"prepare": "echo Helo > greeting.txt"}}})

        first = await s.ask("Fix the typo", thread="typo")
        assert first.text == "I fixed the typo."
        assert (s.ticket_dir(first.ticket_id) / "greeting.txt").read_text() == "Hello\n"

        warm = await s.ask("What did you say?", thread="typo")
        assert (warm.text, warm.ticket_id) == ("I said: I fixed the typo.", first.ticket_id)

        await s.worker.restart()
        assert (await s.ask("What did you say?", thread="typo")).text == f"I said: {warm.text}"

        assert "The key has expired" in (await s.ask("One more thing", thread="typo")).text
