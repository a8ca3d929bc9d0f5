"""Ways in which Discord bots have failed their users, each with its right outcome."""

import re
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest

from tests.core.probes import tree_in
from tests.discord.team import (
    BOUND,
    answer_to,
    binding_of,
    bindings,
    by_slash,
    by_typing,
    reasons,
    start_session,
    unbound,
    voiced,
)
from tests.executors.rig import living
from tests.harness.waiting import eventually

NEW_THREAD = "/channels/*/messages/*/threads"


@pytest.mark.full
async def test_requests_posted_while_the_gateway_is_dead_are_handled_once_and_in_order(discord, deploy):
    s = await deploy(options={"processes": True}, threadBindings=BOUND)
    thread = await start_session(discord, s)
    await s.gateway.kill()
    for number in range(3):
        discord.post(discord.alice, thread, f"say missed {number}")
    await s.gateway.start()
    await answer_to(discord, discord.post(discord.alice, thread, "say last"), "last")
    assert "\n".join(voiced(discord)).splitlines() == ["turn 1", "missed 0", "missed 1", "missed 2", "last"]


async def test_five_fresh_logins_run_an_answered_request_no_second_time(discord, deploy, monkeypatch):
    async def no_pause(*_, **__):
        """discord.py waits five seconds before it identifies again."""

    monkeypatch.setattr("discord.Client.before_identify_hook", no_pause)
    s = await deploy()
    answer = await answer_to(discord, discord.mention(discord.alice, discord.general, "turns"), "turn 1")
    for _ in range(5):
        discord.reconnect(resume=False)
        await discord.connected()
    await answer_to(discord, discord.reply(discord.alice, answer, "turns"), "turn")
    assert [it.content for it in discord.posts()] == ["turn 1", "turn 2"]
    assert (len(s.tickets()), discord.bot.identifies) == (1, 6)


async def test_a_request_has_one_thread_one_run_and_one_post_whatever_discord_does(discord, deploy):
    alice, general = discord.alice, discord.general
    s = await deploy(threadBindings=BOUND, routes=[{"channel": general.id, "listen": "all"}])

    # The response to making the thread is lost, and the answer is accepted with a 502.
    faults = [discord.drop("POST", NEW_THREAD), discord.fail("POST", "/webhooks/**", 502, accept=True)]
    ours = await discord.thread_of(discord.mention(alice, general, "turns"))
    await discord.wait_for_post(ours, "turn 1")
    await answer_to(discord, discord.post(alice, ours, "turns"), "turn 2")
    assert [fault.hits for fault in faults] == [1, 1]

    # Its sender has made a thread already, with the starter and system messages that come of it.
    theirs = discord.start_thread(alice, discord.mention(alice, general, "say at once"), "my own name")
    await discord.wait_for_post(theirs, "at once")

    assert (voiced(discord, ours), voiced(discord, theirs)) == (["turn 1", "turn 2"], ["at once"])
    assert [len(discord.posts(thread, "No mention is needed")) for thread in discord.threads()] == [1, 1]
    assert not discord.posts(general) and len(s.tickets()) == 2
    assert (ours.name, theirs.name) == ("turns", "my own name")


async def test_a_persona_never_hears_itself_and_never_sees_unfocus(discord, deploy):
    webhook = discord.add_webhook(discord.general, discord.bot, "Threadwork")
    s = await deploy(threadBindings=BOUND, allowBots=[webhook.id, discord.bot.id])
    thread = await start_session(discord, s)
    echo = await answer_to(discord, discord.post(discord.alice, thread, "long 1"), "1")
    assert echo.webhook_id == webhook.id

    await by_typing(discord, thread, "unfocus", "stopped listening")
    await unbound(s, thread)
    await s.gateway.restart()  # so that no memory of having posted it can help
    await discord.until(lambda: discord.bot.identifies == 2)
    discord.set_clock(timedelta(minutes=1))
    discord.emit_message(echo)
    fields = {"webhook_id": webhook.id, "application_id": discord.bot.application_id}
    discord.add_message(thread, echo.author, f"{discord.bot.mention} say a late echo", **fields)

    await by_typing(discord, thread, "focus", "is listening", target="1")
    discord.post(discord.alice, thread, "turns; prompt")
    await discord.wait_for_post(thread, "turn 3")
    await discord.wait_for_post(thread, "</input-")
    # The conversation shows all that was said there, but only this message is an Input.
    inputs = re.findall(r"<input-.*?>\n(.*?)\n</input-", "\n".join(voiced(discord, thread)), re.DOTALL)
    assert inputs == ["turns; prompt"]
    assert len(s.tickets()) == 1


async def test_a_long_code_block_reassembles_and_nobody_is_pinged(discord, deploy, tmp_path):
    alice, general = discord.alice, discord.general
    lines = [f"    value_{number} = compute({number})  # @everyone" for number in range(300)]
    (tmp_path / "code").write_text("\n".join(["```python", *lines, "```"]))
    await deploy({"session": {"statusAfterSeconds": 0.01}})

    discord.mention(alice, general, f"read {tmp_path}/code")
    await discord.wait_for_post(general, lines[-1])
    parts = [it.content.split("\n") for it in discord.posts(general, "compute")]
    assert len(parts) > 5 and all((part[0], part[-1]) == ("```python", "```") for part in parts)
    assert [line for part in parts for line in part[1:-1]] == lines
    assert not any(it.pings for it in discord.posts())


@pytest.mark.full
async def test_everyone_is_not_pinged_by_a_persona_or_an_edit(discord, deploy, tmp_path):
    await deploy({"session": {"statusAfterSeconds": 0.01}}, threadBindings=BOUND)
    loud = f"@everyone {discord.bob.mention}"
    # The agent reads a mention as a name, unless it is in code or in a file.
    (tmp_path / "answer").write_text(f"done, {loud}")
    steps = f"pause {tmp_path}/a; tool `{loud}`; pause {tmp_path}/b; read {tmp_path}/answer"
    thread = await discord.thread_of(discord.mention(discord.alice, discord.general, steps))
    status = await discord.wait_for_post(thread, "is working")
    (tmp_path / "a").touch()
    await discord.until(lambda: status.edited_at and loud in status.content)
    (tmp_path / "b").touch()
    answer = await discord.wait_for_post(thread, f"done, {loud}")
    assert answer.webhook_id and not answer.pings and not status.pings
    await discord.until(lambda: status not in thread.messages)


async def test_forums_take_posts_and_a_dm_says_why_it_has_no_thread(discord, deploy):
    alice, forum = discord.alice, discord.add_channel("help", forum=True, requires_tag=True)
    s = await deploy(threadBindings=BOUND)

    dm = discord.dm_channel(alice)
    await by_slash(discord, dm, "spawn", "direct message cannot have threads", task="turns", thread=True)
    await eventually(lambda: not s.tickets())
    assert not bindings(s) and not discord.threads()

    post = discord.start_post(alice, forum, "It is broken", f"{discord.bot.mention} say opened")
    await discord.wait_for_post(post, "opened")
    await by_slash(discord, post, "spawn", "On it", task="say spawned", thread=True)
    made = (await discord.wait_for_post(containing="No mention is needed")).channel
    await eventually(lambda: voiced(discord, made) == ["spawned"])
    assert (made.parent, made.messages[0].id, made.messages[0].content) == (forum, made.id, "say spawned")


async def test_the_opening_of_a_post_is_read_in_a_forum_that_is_listened_to(discord, deploy):
    forum = discord.add_channel("help", forum=True)
    route = {"channel": forum.id, "listen": "all", "admission": {"listedUnaddressed": "ignore"}}
    s = await deploy(routes=[route])
    post = discord.start_post(discord.alice, forum, "It is broken", "Nothing loads")
    assert await reasons(s, post) == ["gate_listed_unaddressed_ignored"]
    asked = discord.mention(discord.alice, post, "prompt")
    await answer_to(discord, asked, "Nothing loads")


@pytest.mark.full
async def test_a_message_at_the_instant_of_expiry_has_one_recipient(discord, deploy):
    s = await deploy(threadBindings=BOUND)
    thread = await start_session(discord, s)
    await by_slash(discord, thread, "session ttl", "until", duration="2s")
    sent = []

    def post_until_the_farewell():
        sent.append(discord.mention(discord.alice, thread, f"say message {len(sent)}."))
        return discord.posts(thread, "Time is up")

    await eventually(post_until_the_farewell)
    last = await discord.wait_for_post(thread, f"message {len(sent) - 1}.")
    heard = [line for it in discord.posts(thread, "message ") for line in it.content.splitlines()]
    assert heard == [f"message {number}." for number in range(len(sent))]
    assert not last.webhook_id and len(s.tickets()) == 1


async def test_a_long_turn_holds_up_no_other_thread_and_a_burst_keeps_its_order(discord, deploy, tmp_path):
    s = await deploy(threadBindings=BOUND)
    request = discord.mention(discord.alice, discord.general, f"touch {tmp_path}/busy; wait {tmp_path}/go")
    await eventually((tmp_path / "busy").exists)
    other = await start_session(discord, s)
    for word in "one", "two", "three":
        discord.post(discord.alice, other, f"say {word}")
    await discord.wait_for_post(other, "three")
    assert "\n".join(voiced(discord, other)).splitlines() == ["turn 1", "one", "two", "three"]
    assert not voiced(discord, await discord.thread_of(request))


@pytest.mark.full
async def test_each_way_that_a_person_says_stop_ends_a_tool_call_before_its_write(discord, deploy, tmp_path):
    s, alice = await deploy({"session": {"statusAfterSeconds": 0.01}}, threadBindings=BOUND), discord.alice
    for way in "/stop", "stop", "/interrupt", "button", "in the channel":
        here = tmp_path / str(len(s.tickets()))
        steps = f"tool sleeping; spawn {here}-tree; wait {here}-go; write {here}-late x"
        thread = await discord.thread_of(discord.mention(alice, discord.general, steps))
        status = await discord.wait_for_post(thread, "is working")
        tree = await tree_in(Path(f"{here}-tree"))
        binding = await eventually(partial(binding_of, s, thread))
        if way == "button":
            await discord.press(alice, status, "Stop")
        elif way == "in the channel":
            discord.post(alice, discord.general, f"/stop {binding.ticket_id}")
        else:
            discord.post(alice, thread, way)
        await discord.wait_for_post(thread, "Interrupted" if way in ("stop", "/interrupt") else "Stopped")
        assert not living(tree), way
        Path(f"{here}-go").touch()
    assert not list(tmp_path.glob("*-late"))
