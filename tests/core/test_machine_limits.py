"""What people see of an agent's `limits`, and of a disk that is nearly full."""

import shutil

import pytest

from tests.core.probes import assert_sound
from tests.harness.waiting import eventually
from tests.loopback.slack.server import LoopbackSlack

pytestmark = pytest.mark.full

GIB = 2**30


async def test_turns_wait_for_the_disk_with_one_notice_and_a_limit_fails_only_its_own_turn(
    stack, monkeypatch
):
    free, usage = [GIB - 1], shutil.disk_usage
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage(path)._replace(total=99 * GIB, free=free[0]))
    agents = {"main": {"executor": "command", "command": ["sh"], "limits": {"processes": 10}}}
    async with LoopbackSlack() as slack:
        channels = {"slack": slack.config(allowFrom=[slack.alice.id])}
        s = await stack({"agents": agents, "channels": channels})
        await slack.connected()
        kept, stopped, greedy = (
            slack.mention(slack.alice, slack.general, text)
            for text in ("echo waited", "echo too late", "seq 60 79 | xargs -n1 -P20 sleep")
        )
        for request in (kept, stopped, greedy):
            await slack.wait_for_post(request, "disk is nearly full")
        slack.mention(slack.alice, stopped, "/stop")
        await slack.wait_for_post(stopped, "Stopped")

        called = await s.post("echo called")

        async def is_told():
            return "nearly full" in (
                (await s.http.get(f"/messages/{called.id}/progress")).json()["notice"] or ""
            )

        await eventually(is_told)
        assert not (s.state_dir / "tickets").exists()
        free[0] = GIB
        await slack.wait_for_post(kept, "waited")
        failure = await slack.wait_for_post(greedy, "more than 10 processes")
        assert "agents.main.limits.processes" in failure.text
        assert len(slack.posts(None, "disk is nearly full")) == 3
        assert not [it for it in slack.posts(stopped) if it.text == "too late"]
        assert (await s.reply(called)).text == "called"
        await assert_sound(s)
