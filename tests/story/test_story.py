"""Ask, watch, steer, allow for this task, read the log, remember and schedule, with the real Claude Code adapter."""

from unittest.mock import Mock

import pytest

from store import assignments, jobs
from tests.harness.waiting import eventually
from tests.loopback.git import LoopbackGit
from tests.story.stage import staged
from tests.story.story import ANSWER, CORRECTION, FILES, NOTE, Story, config_for

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]


@pytest.fixture
def temporal_server(scheduling_server):
    return scheduling_server


async def test_the_whole_story_on_discord(discord, stack, tmp_path):
    async with staged("claude", tmp_path) as agent:
        config = config_for(agent, discord, LoopbackGit(tmp_path / "acme", "slugify"))
        s = await stack(config, processes=True, env=agent.env)
        await discord.connected()
        story = Story(discord, agent, screen=Mock())

        await story.ask()
        await story.allow()
        await story.watch_and_steer()
        [ticket], work = s.tickets(), story.thread
        files = {name: (s.ticket_dir(ticket.id) / name).read_text() for name in FILES}
        assert files == FILES | {"slugify/core.py": FILES["slugify/core.py"].replace('"_"', '"-"')}
        assert len(s.store.read_now(assignments.of_ticket, ticket.id, 9)) == 1
        assert agent.model.conversation.count(CORRECTION) == 1 and len(discord.posts(work, ANSWER)) == 1
        [question] = [it for it in discord.posts(work) if "Allow once" in it.buttons]
        assert "```sh\npython3 -B check.py\n```" in question.content and list(question.pings) == [
            discord.alice.id
        ]
        assert not discord.posts(work, "is working")

        await story.read_the_log()
        [log] = [file.content.decode() for post in discord.posts(work) for file in post.attachments]
        for line in (
            "[>] See it fail",
            "I will run the check first.",
            "Ran `python3 -B check.py`, which failed",
            "AssertionError: hello_world",
            "Read `slugify/core.py`",
            "Edited `slugify/core.py`",
            "Took in a message from alice",
            "Ran `python3 -B check.py`\n           1 passed",
            ANSWER,
            "== Ended after",
        ):
            assert line in log
            log = log.split(line, 1)[1]

        await story.remember()
        await story.schedule()
        assert NOTE in agent.model.conversation and CORRECTION not in agent.model.conversation
        [job] = s.store.read_now(jobs.made_in_chat)
        assert (job.label, job.time_zone) == ("Open pull requests", "Europe/Berlin")

        async def schedules():
            return [it.id async for it in await s.client.list_schedules() if job.id in it.id]

        await eventually(schedules, "its Schedule")
