"""What a worker that was away, or a Discord that failed, must not leave in a channel."""

import os
import signal

import pytest

from tests.discord.team import BOUND, start_session, voiced
from tests.harness.waiting import eventually

pytestmark = pytest.mark.full

POSTS = "/channels/*/messages"


async def test_a_frozen_worker_does_not_send_what_another_has_sent_meanwhile(discord, deploy):
    options = {"processes": True, "workers": 2, "start": ("gateway",)}
    s = await deploy({"temporal": {"heartbeatSeconds": 3}}, options, threadBindings=BOUND)
    first, second = s.workers
    await first.start()
    thread = await start_session(discord, s)
    limited = discord.rate_limit("POST", "/webhooks/**", 1, times=None)
    discord.post(discord.alice, thread, "say once")
    await discord.until(lambda: limited.hits)
    os.kill(first.pid, signal.SIGSTOP)
    limited.release()
    await second.start()
    await discord.wait_for_post(thread, "once")
    os.kill(first.pid, signal.SIGCONT)
    await first.stop()  # it lets a post that is under way finish
    assert voiced(discord, thread) == ["turn 1", "once"]


@pytest.mark.parametrize(
    "fault",
    [
        lambda discord: discord.drop("POST", POSTS),
        lambda discord: discord.fail("DELETE", f"{POSTS}/*", 503),
    ],
    ids=["its post had no response", "its removal failed"],
)
async def test_a_status_goes_although(discord, deploy, tmp_path, monkeypatch, fault):
    monkeypatch.setattr("activities.status.TIDY_SECONDS", 0.2)
    monkeypatch.setattr("activities.status.AFTER_FAILURE_SECONDS", 3600)
    await deploy({"session": {"statusAfterSeconds": 0.01}})
    struck = fault(discord)
    discord.mention(discord.alice, discord.general, f"pause {tmp_path}/go; say finished")
    await discord.wait_for_post(discord.general, "is working")
    (tmp_path / "go").touch()
    await discord.wait_for_post(discord.general, "finished")
    await eventually(lambda: not discord.posts(containing="is working"), "the status to go")
    assert struck.hits
