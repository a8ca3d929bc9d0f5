"""A message joins a running turn of the real Claude Code adapter, and of `builtin`, exactly once."""

import pytest

from store import assignments, transcripts
from tests.discord.team import BOUND
from tests.harness.waiting import eventually
from tests.story.stage import KINDS, Slow, staged

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]

FIRST, SECOND = "Leave wrong.py alone", "Skip the changelog"


def is_saved(ticket_root, words):
    """In the agent's own session, and not just in its queue."""
    files = [path for path in ticket_root.rglob("*.json*") if path.is_file()]
    return any(words in line and "queue-operation" not in line for it in files for line in it.open())


@pytest.mark.parametrize("kind", KINDS)
async def test_it_is_read_before_the_next_step_and_once_though_the_worker_dies(
    kind, discord, deploy, tmp_path
):
    async with staged(kind, tmp_path) as agent:
        config = {"agents": {"other": agent.settings}, "session": {"statusAfterSeconds": 0.01}}
        s = await deploy(config, {"processes": True, "env": agent.env}, threadBindings=BOUND)
        model, alice = agent.model, discord.alice

        async def steer(text):
            await model.is_thinking()
            message = discord.post(alice, thread, text)
            await discord.until(lambda: "👀" in message.reactions or discord.posts(thread, "not read yet"))
            model.let_go(1)
            await discord.until(lambda: list(message.reactions) == ["👀"])

        slow = Slow(agent.shell("touch wrong.py"))
        model.will(agent.shell("true"), slow, agent.shell("touch right.py"), "Only right.py.")
        thread = await discord.thread_of(discord.mention(alice, discord.general, "Fix both agent:other"))
        await steer(FIRST)
        await discord.wait_for_post(thread, "Only right.py.")
        [ticket] = s.tickets()
        assert [path.name for path in s.ticket_dir(ticket.id).glob("*.py")] == ["right.py"]
        steps = [
            step.text
            for step in s.store.read_now(transcripts.steps, ticket.id, 1)
            if step.kind != "note" or step.phrase
        ]
        assert steps == ["true", "Took in a message from alice", "touch right.py", "Only right.py."]

        model.will(agent.shell("true"), Slow(agent.shell("false")), Slow("Never heard."), "Went on.")
        discord.post(alice, thread, "Now the docs")
        await steer(SECOND)
        await eventually(lambda: SECOND in model.conversation)
        await eventually(lambda: is_saved(s.ticket_dir(ticket.id).parent, SECOND))
        await s.worker.kill()
        await s.worker.start()
        await discord.wait_for_post(thread, "Went on.")
        assert [model.conversation.count(it) for it in (FIRST, SECOND, "It still stands")] == [1, 1, 1]
        endings = [row.ending for row in s.store.read_now(assignments.of_ticket, ticket.id, 9)]
        assert endings == ["finished", "cut_off", "finished"]
        assert s.store.read_now(transcripts.steps, ticket.id, 2)[0].text == "true"
