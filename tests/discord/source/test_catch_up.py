"""Nothing is lost to downtime, and nothing old is read again."""

from datetime import timedelta

import pytest
from discord.utils import time_snowflake

from gateway.kit import reader
from schemas.base import utcnow
from schemas.ports import SourceFailure
from tests.discord.source.listening import key
from tests.harness.waiting import eventually

HISTORY, OPEN_DM = "/channels/*/messages", "/users/@me/channels"


async def test_a_restart_reads_what_it_missed_and_nothing_else(discord, listener):
    role = discord.add_role("team")
    alice, carol, general = discord.alice, discord.add_user("carol", roles=[role]), discord.general
    quiet = discord.add_channel("quiet")
    discord.mention(alice, quiet, "before the first start")
    await eventually(lambda: time_snowflake(utcnow()) > int(quiet.messages[0].id))
    await listener.start()
    await listener.trigger(discord.dm(alice, "old dm"))
    await listener.trigger(discord.mention(alice, general, "old"))
    await listener.stop()
    assert listener.texts == ["old dm", "old"]
    listener.batches.clear()

    request = discord.mention(carol, general, "one")
    thread = discord.start_thread(carol, request)
    discord.post(carol, thread, "/stop")
    for number in range(150):
        discord.post(alice, general, f"chatter {number}")
    private = discord.start_thread(alice, general, private=True)
    discord.mention(alice, private, "two")
    discord.post(alice, private, "three")
    discord.archive(thread)
    discord.archive(private)
    discord.mention(alice, general, "four")
    discord.dm(alice, "new dm")
    await listener.start()

    batches = sorted([it.text for it in batch] for batch in listener.batches)
    assert batches == [["new dm"], ["one", "/stop", "two", "three", "four"]]
    first = await listener.trigger(request)
    assert first.via == "catch-up" and f"role:{role}" in first.actor.roles
    assert [it.text for it in listener.triggers if it.home == key(request)] == ["one", "/stop"]
    assert not discord.calls("GET", f"/channels/{quiet.id}/messages")


async def test_a_listed_persons_first_dm_is_found_and_each_dm_is_opened_once(discord, listener, monkeypatch):
    monkeypatch.setattr("gateway.discord.dms.PAUSE_SECONDS", 0)
    alice, bob, carol = discord.alice, discord.bob, discord.add_user("carol")
    listed = ["1", alice.id, carol.id, f"role:{discord.add_role('team')}"]

    async def restart(*dms):
        await listener.stop()
        await eventually(lambda: int(discord.new_id()) > listener.positions()["start"])
        for sender, text in dms:
            discord.dm(sender, text)
        await listener.start(allowFrom=listed)

    await listener.start(allowFrom=listed)
    too_fast = discord.fail("POST", OPEN_DM, 400, code=40003)
    await restart()
    await listener.until(lambda: too_fast.hits)
    await restart((bob, "unlisted"), (carol, "first"))
    await listener.until(lambda: listener.texts)
    await restart((alice, "also a first"))
    await listener.until(lambda: len(listener.texts) >= 2)
    assert listener.texts == ["first", "also a first"]
    opened = [str(call.body["recipient_id"]) for call in discord.calls("POST", OPEN_DM)]
    assert opened == ["1", "1", alice.id, carol.id]


async def test_a_live_message_does_not_jump_a_gap(discord, listener):
    alice, general = discord.alice, discord.general
    other = discord.add_channel("other")
    await listener.start()
    await listener.stop()
    discord.mention(alice, general, "missed")
    fault = discord.fail("GET", f"/channels/{general.id}/messages", 503, times=None)
    await listener.start(wait_for=lambda: fault.hits)
    live = discord.mention(alice, general, "live")
    await listener.trigger(discord.mention(alice, other, "elsewhere"))
    assert general.id not in listener.positions()

    fault.release()
    await listener.until(lambda: listener.positions().get(general.id) == int(live.id))
    assert listener.texts == ["elsewhere", "missed", "live"]


async def test_while_temporal_is_away_positions_stay_and_overflow_is_read_back(
    discord, listener, monkeypatch
):
    monkeypatch.setattr(reader, "MAX_QUEUED_EVENTS", 3)
    monkeypatch.setattr(reader, "MAX_UNSENT_TRIGGERS", 4)
    await listener.start()
    listener.available = False
    sent = [discord.mention(discord.alice, discord.general, str(number)) for number in range(12)]
    await listener.until(lambda: listener.refusals >= 2)
    assert listener.states[-1] == "Temporal did not answer"
    assert discord.general.id not in listener.positions()

    listener.available = True
    await listener.until(lambda: listener.positions().get(discord.general.id) == int(sent[-1].id))
    assert listener.texts == [str(number) for number in range(12)]
    await listener.until(lambda: listener.states[-1] == "up")


async def test_chatter_moves_the_shared_position_so_that_it_is_not_read_again(discord, listener):
    other = discord.add_channel("other")
    await listener.start()
    old = discord.post(discord.alice, other, "chatter")
    discord.clock_offset = timedelta(hours=1)
    discord.post(discord.alice, discord.general, "chatter")
    await listener.until(lambda: listener.positions().get("channels", 0) > int(old.id))
    await listener.stop()
    discord.requests.clear()
    await listener.start(allowFrom=[])
    assert [call.path for call in discord.calls("GET", HISTORY)] == [
        f"/channels/{discord.general.id}/messages"
    ]


async def test_a_silent_connection_is_shown_and_made_again(discord, listener):
    await listener.start(silenceSeconds=1)
    discord.go_silent()
    await listener.trigger(discord.mention(discord.alice, discord.general, "anyone?"))
    await listener.until(lambda: listener.states[-1] == "up")
    assert any("connection to Discord was lost" in state for state in listener.states)


async def test_new_sessions_catch_up_and_repeat_nothing(discord, listener, monkeypatch):
    async def no_pause(*_, **__):
        """discord.py waits five seconds before it identifies again."""

    monkeypatch.setattr("discord.Client.before_identify_hook", no_pause)
    await listener.start()
    for number in range(5):
        discord.reconnect(resume=False)
        await listener.trigger(discord.mention(discord.alice, discord.general, str(number)))
        await discord.connected()
    assert listener.texts == ["0", "1", "2", "3", "4"]
    assert (discord.bot.identifies, discord.bot.resumes) == (6, 0)


async def test_a_channel_without_history_is_named_and_still_heard(discord, listener, caplog):
    discord.deny(discord.general, "read_message_history")
    await listener.start()
    await listener.trigger(discord.mention(discord.alice, discord.general, "hello"))
    assert "#general: give the bot the Read Message History permission" in caplog.text


async def test_a_bad_token_and_a_missing_intent_name_the_fix(discord, listener):
    with pytest.raises(SourceFailure, match=r"Reset Token.*channels\.discord\.token"):
        await listener.source(token="not-the-token").run(listener, listener)
    discord.bot.message_content = False
    with pytest.raises(SourceFailure, match="turn on Message Content Intent"):
        await listener.source().run(listener, listener)
    assert discord.bot.identifies == 1
