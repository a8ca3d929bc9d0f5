"""kill -9 of real processes. Each request ends in one answer or one failure notice, and nothing is repeated."""

import json

import pytest

from schemas.ids import ticket_id_for
from store import positions
from tests.agents.scripted_acp import COMMAND
from tests.core.probes import (
    POSTS,
    answers,
    assert_sound,
    bound_thread,
    count_lines,
    endings,
    said,
    signals_to,
    thread_workflow,
    tree_in,
    write_locked,
)
from tests.executors.rig import living
from tests.harness.waiting import eventually

SHELL = {"executor": "command", "command": ["sh"]}


def ticket_of(message):
    return ticket_id_for(f"discord:default:{message.id}")


@pytest.mark.full
async def test_a_killed_worker_resumes_reruns_or_says_that_it_failed(discord, deploy, tmp_path):
    alice, general = discord.alice, discord.general
    once, again, late = (discord.add_channel(name) for name in ("once", "again", "late"))
    log, go = tmp_path / "prompts", tmp_path / "go"
    routes = [{"channel": it.id, "agent": "again" if it is again else "once"} for it in (once, again)]
    s = await deploy(
        {
            "agents": {
                "main": {"command": [*COMMAND, "--log", str(log)]},
                "once": SHELL,
                "again": SHELL | {"rerun": True},
            },
            "channels": {"discord": {"routes": routes}},
        },
        processes=True,
    )
    first = discord.mention(alice, general, "say earlier")
    earlier = await discord.wait_for_post(general, "earlier")
    discord.reply(alice, earlier, f"spawn {tmp_path}/tree; wait {go}; origin")
    script = f"echo $$ >> {tmp_path}/{{}}; until [ -e {go} ]; do sleep 0.1; done; echo finished"
    requests = {it: discord.mention(alice, it, script.format(it.name)) for it in (once, again)}
    old_tree = await tree_in(tmp_path / "tree")
    await eventually(lambda: count_lines(tmp_path / "once") and count_lines(tmp_path / "again"))

    await s.worker.kill()
    discord.mention(alice, late, "say meanwhile")
    await s.worker.start()
    await eventually(lambda: count_lines(log) == 4 and count_lines(tmp_path / "again") == 2)
    assert not living(old_tree)
    go.touch()

    resumed = await discord.wait_for_post(general, "resumed")
    discord.reply(alice, resumed, "say last")
    for channel, text in (
        (general, "last"),
        (again, "finished"),
        (once, "not run it again"),
        (late, "meanwhile"),
    ):
        await discord.wait_for_post(channel, text)
    assert said(discord, general) == ["earlier", "[resumed]\nresumed", "last"]
    assert [len(said(discord, it)) for it in (once, again, late)] == [1, 1, 1]
    prompts = [json.loads(line) for line in log.read_text().splitlines()]
    [told] = [it for it in prompts if "was cut off when" in it["prompt"]]
    assert told["session"] == prompts[0]["session"]
    assert endings(s, ticket_of(first)) == ["finished", "cut_off", "finished", "finished"]
    assert endings(s, ticket_of(requests[once])) == ["cut_off"] and count_lines(tmp_path / "once") == 1

    discord.reply(alice, discord.posts(once)[0], "/retry")
    await discord.wait_for_post(once, "finished")
    await assert_sound(s)


@pytest.mark.full
async def test_a_worker_killed_after_the_work_neither_repeats_it_nor_its_post(discord, deploy, tmp_path):
    """One turn has saved its result but not reported it; another's post is made but not noted."""
    config = {"agents": {"main": SHELL}, "session": {"statusAfterSeconds": 0.1}}
    s = await deploy(config, bound=True, processes=True)
    go = tmp_path / "go"
    posting, _ = await bound_thread(discord, s, "echo ready")
    await discord.wait_for_post(posting, "ready")
    post = discord.hold("POST", "/webhooks/**", accept=True)
    discord.post(discord.alice, posting, "echo posted")
    await discord.until(lambda: post.hits)
    script = f"echo $$ >> {tmp_path}/ran; until [ -e {go} ]; do sleep 0.1; done; echo saved"
    saving, binding = await bound_thread(discord, s, script)
    await discord.wait_for_post(saving, "is working")
    status_removal = discord.hold("DELETE", f"/channels/{saving.id}/messages/*")
    go.touch()
    await discord.until(lambda: status_removal.hits)

    await s.worker.kill()
    await s.worker.start()
    for thread in posting, saving:
        discord.post(discord.alice, thread, "echo last")
        await discord.wait_for_post(thread, "last")
    assert answers(discord, posting) == ["ready", "posted", "last"]
    assert answers(discord, saving) == ["saved", "last"]
    assert endings(s, binding.ticket_id) == ["finished"] * 2 and count_lines(tmp_path / "ran") == 1


@pytest.mark.full
async def test_a_gateway_killed_before_its_read_position_moves_causes_no_second_run(discord, deploy):
    s = await deploy(processes=True)
    alice, general = discord.alice, discord.general
    discord.mention(alice, general, "say earlier")
    await discord.wait_for_post(general, "earlier")

    async with write_locked(s):
        request = discord.mention(alice, general, "turns")
        home = thread_workflow(s, f"discord:default:{request.id}")
        await eventually(lambda: signals_to(s, home, "trigger"))
        await s.gateway.kill()
    assert max(s.store.read_now(positions.read_all, "discord:default").values()) < int(request.id)
    answer = await discord.wait_for_post(general, "turn 1")

    discord.reply(alice, answer, "turns")
    await s.gateway.start()
    await discord.wait_for_post(general, "turn 2")
    received = await signals_to(s, home, "trigger")
    assert sum(f'"id":"discord:default:{request.id}"' in signal for signal in received) == 2
    assert said(discord, general) == ["earlier", "turn 1", "turn 2"]
    assert len(s.tickets()) == 2


@pytest.mark.full
@pytest.mark.parametrize("sends_fail", [False, True])
async def test_everything_killed_at_once(discord, deploy, tmp_path, sends_fail):
    s = await deploy(bound=True, processes=True, private_temporal=True)
    alice, go = discord.alice, tmp_path / "go"
    done, _ = await bound_thread(discord, s, "say earlier")
    await discord.wait_for_post(done, "earlier")
    working, _ = await bound_thread(discord, s, f"spawn {tmp_path}/tree; wait {go}; origin")
    old_tree = await tree_in(tmp_path / "tree")
    if sends_fail:
        discord.fail("POST", POSTS, 503, times=None)
        fault = discord.fail("POST", "/webhooks/**", 503, times=None)
    discord.post(alice, done, "say owed")
    await discord.until(lambda: fault.hits if sends_fail else discord.posts(done, "owed"))
    in_flight = [discord.mention(alice, discord.general, f"say in flight {n}") for n in range(3)]
    await discord.until(lambda: in_flight[0].reactions)

    s.temporal.kill()
    await s.worker.kill()
    await s.gateway.kill()
    missed = discord.mention(alice, discord.general, "say missed")
    go.touch()
    await s.temporal.start()
    before = fault.hits if sends_fail else None
    await s.start()
    if sends_fail:
        await discord.until(lambda: fault.hits > before)
        discord.heal()

    expected = {done: ["earlier", "owed"], working: ["resumed"]}
    for request in *in_flight, missed:
        expected[await discord.thread_of(request)] = [request.content.partition("say ")[2]]
    for thread, texts in expected.items():
        await discord.wait_for_post(thread, texts[-1])
        discord.post(alice, thread, "say last")
    for thread, texts in expected.items():
        await discord.wait_for_post(thread, "last")
        assert [it.removeprefix("[resumed]\n") for it in answers(discord, thread)] == [*texts, "last"]
        assert len(discord.posts(thread)) == len(texts) + 2  # and the intro
    assert not living(old_tree) and not said(discord, discord.general)
    assert len(s.tickets()) == len(discord.threads()) == len(expected)
    await assert_sound(s)
