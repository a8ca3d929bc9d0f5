"""The long connection, and the history that makes up for it."""

import json

import pytest
from sqlmodel import delete

from schemas.ports import SourceFailure
from store import positions
from store.db import StoreUnavailable
from store.tables import NoteRow, PositionRow
from tests.loopback.feishu.connection import DATA, frame

HISTORY = ("GET", "/im/v1/messages")


async def test_an_event_in_parts_is_acknowledged_only_once_the_inbox_has_it(feishu, rig):
    feishu.part_bytes = 100
    await rig.start()
    rig.available = False
    feishu.dm(feishu.alice, "第一条")
    await rig.until(lambda: rig.refusals > 1)
    [push] = feishu.pushes
    assert not push.acknowledged

    await rig.stop()
    await feishu.until(lambda: not feishu.connections)
    await rig.start(until=lambda: feishu.connections)
    rig.available = True
    feishu.redeliver()
    await rig.until(lambda: push.acknowledged)
    assert rig.texts == ["第一条"]


async def test_repeats_other_events_and_rubbish_change_nothing(feishu, rig):
    await rig.start()
    message = feishu.mention(feishu.alice, feishu.general, "once")
    feishu.emit_message(message)
    feishu.emit_message(message, message_id="om_again")
    feishu.emit("im.chat.updated_v1", {})
    for rubbish in b"\xff\xff", frame(DATA, {"type": "event"}, b"[]"):
        feishu.connections[-1].send(rubbish)
    feishu.dm(feishu.alice, "after")
    await rig.until(lambda: all(push.acknowledged for push in feishu.pushes))
    assert sorted(rig.texts) == ["after", "once"] and len(feishu.tickets) == 1


async def test_a_poll_finds_what_no_event_brought_to_a_topic_and_a_direct_chat(feishu, rig):
    await rig.start(pollSeconds=0.1)
    request = feishu.mention(feishu.alice, feishu.general, "request")
    feishu.dm(feishu.alice, "hello")
    await rig.trigger("hello")
    feishu.advance(600)  # the request is now too old to show in its group's history
    await feishu.polled()
    await rig.deliver(rig.triggers[0].reply_to, "the answer opens the topic")

    feishu.losing_events = True
    feishu.post(feishu.bob, request, "in the topic")
    feishu.dm(feishu.alice, "in private")
    found = [await rig.trigger(text) for text in ("in the topic", "in private")]
    assert [(it.home, it.via) for it in found] == [(it.home, "poll") for it in rig.triggers[:2]]
    await feishu.polled()
    assert len(rig.triggers) == 4


async def test_a_catch_up_gets_through_faults_a_rate_limit_and_a_stale_token(feishu, rig):
    alice, general = feishu.alice, feishu.general
    old = feishu.post(feishu.bob, general, "an old alert")
    left = feishu.add_group(alice)
    feishu.advance(3600)
    await rig.start()
    feishu.losing_events = True
    left.members.remove(feishu.bot)
    feishu.mention(alice, old, "in a new topic", in_topic=True)
    feishu.recall(feishu.mention(alice, general, "recalled"))
    feishu.mention(alice, feishu.add_group(alice), "in a new group")
    feishu.mention(alice, general, "unreadable").mentions.append(feishu.add_user(None))
    feishu.mention(alice, general, "last")
    faults = [feishu.fail(*HISTORY, 503), feishu.drop(*HISTORY), feishu.rate_limit(*HISTORY, 0)]
    feishu.expire_tokens()
    feishu.reconnect()

    await rig.until(lambda: len(rig.triggers) == 3)
    batches = sorted([it.text for it in batch] for batch in rig.batches)
    assert batches == [["in a new group"], ["in a new topic", "last"]]
    assert [fault.hits for fault in faults] == [1, 1, 1] and len(feishu.tokens) == 2


async def test_a_stop_at_the_top_level_joins_the_request_that_it_follows_in_a_backlog(feishu, rig):
    await rig.start()
    await rig.stop()
    feishu.page_size = 1
    for text in "first", "second", "/stop":
        feishu.mention(feishu.alice, feishu.general, text)
    await rig.start()
    first, second, stop = rig.triggers
    assert first.home != second.home == stop.home


@pytest.mark.parametrize("trouble", ["catching up", "no store"])
async def test_a_stop_goes_ahead_of_whatever_is_held_up(feishu, rig, monkeypatch, trouble):
    alice, general = feishu.alice, feishu.general
    await rig.start(allowFrom=[f"group:{general.id}"])
    request = feishu.mention(alice, general, "request")
    home = (await rig.trigger("request")).home

    async def unreadable(*_):
        raise StoreUnavailable("The store is not available.")

    if trouble == "no store":
        monkeypatch.setattr(rig.store, "read", unreadable)
    else:
        await rig.until(lambda: feishu.pushes[-1].acknowledged)
        listing = feishu.hold(*HISTORY, times=None)
        await rig.start(allowFrom=[f"group:{general.id}"], until=lambda: listing.hits)
    feishu.post(alice, request, "one more thing", in_topic=True)
    for chat in general, feishu.add_group(alice, mode="topic"):
        feishu.post(alice, chat, "/stop")  # what it means depends on what came before it
    stops = [feishu.post(alice, request, "stop", in_topic=True), feishu.dm(alice, "/stop")]
    stops.append(feishu.post(alice, general, "/stop tabcdefghijkl"))
    await rig.until(lambda: {it.id for it in stops} <= {it.message_id for it in rig.triggers})
    early = {it.message_id: it for it in rig.triggers[1:]}
    assert set(early) == {it.id for it in stops} and early[stops[0].id].home == home
    assert {it.actor.roles for it in early.values()} == {(f"group:{general.id}",)}

    monkeypatch.undo()
    feishu.heal()
    await rig.until(lambda: all(push.acknowledged for push in feishu.pushes))
    assert len({(it.id, it.home) for it in rig.triggers}) == 7


async def test_a_missing_scope_is_shown_while_events_go_on_and_its_history_is_read_later(feishu, rig):
    feishu.missing_scopes.add("im:message.group_msg")
    await rig.start(pollSeconds=0.05, until=lambda: any("im:message.group_msg" in it for it in rig.states))
    request = feishu.mention(feishu.alice, feishu.general, "request")
    feishu.post(feishu.alice, request, "follow-up", in_topic=True)
    await rig.trigger("request")
    feishu.advance(600)
    await feishu.polled()
    assert "up" not in rig.states and rig.texts == ["request"]
    feishu.missing_scopes.clear()
    await rig.trigger("follow-up")


async def test_wrong_credentials_stop_it_with_the_keys_to_check(rig):
    with pytest.raises(SourceFailure, match=r"channels\.feishu\.appId and appSecret"):
        await rig.start(appSecret="another app's secret")


async def test_it_goes_on_from_what_the_first_release_stored(feishu, rig):
    alice, general, direct = feishu.alice, feishu.general, feishu.dm_chat(feishu.alice)
    await rig.start()
    request = feishu.mention(alice, general, "request")
    home = (await rig.trigger("request")).home
    await rig.stop()
    feishu.advance(600)
    read = [feishu.dm(alice, "read"), *(feishu.mention(alice, general, "read") for _ in range(25))][
        -1
    ].created

    def as_stored_then(session):
        for table in NoteRow, PositionRow:
            session.exec(delete(table))
        positions.advance(session, rig.source, "start", request.created)
        for stream in "swept", f"group:{general.id}", f"direct:{direct.id}", f"topic:{request.id}":
            positions.advance(session, rig.source, stream, read)
        topic = {"home": home, "direct": False, "last_ms": request.created}
        positions.set_note(session, rig.source, f"topic:{request.id}", json.dumps(topic))

    rig.store.write_now(as_stored_then)
    feishu.post(alice, request, "in the topic", in_topic=True)
    feishu.dm(alice, "in private")
    feishu.mention(alice, general, "in the group")
    await rig.start()
    assert sorted(rig.texts) == ["in private", "in the group", "in the topic", "request"]
    assert (await rig.trigger("in the topic")).home == home


async def test_a_repeat_under_a_new_id_is_dropped_after_a_restart_too(feishu, rig):
    await rig.start()
    message = feishu.mention(feishu.alice, feishu.general, "once")
    await rig.trigger("once")
    feishu.advance(3600)
    for _ in range(2):  # the second begins past it
        await rig.start()
    repeat = feishu.emit_message(message, message_id="om_again")
    await rig.until(lambda: repeat.acknowledged)
    assert rig.texts == ["once"]


async def test_a_history_that_keeps_failing_holds_up_events_only_for_a_while(feishu, rig, monkeypatch):
    monkeypatch.setattr("gateway.kit.reader.HISTORY_TRIES", 2)
    monkeypatch.setattr("gateway.kit.feed.FIRST_LOOK_AGAIN_SECONDS", 0.05)
    await rig.start()
    await rig.stop()
    feishu.mention(feishu.alice, feishu.general, "missed")
    outage = feishu.fail(*HISTORY, 500, times=None)
    await rig.start(until=lambda: outage.hits)
    feishu.mention(feishu.alice, feishu.general, "live")
    await rig.trigger("live")
    assert "up" not in rig.states
    feishu.heal()
    await rig.until(lambda: rig.states[-1] == "up")
    assert rig.texts == ["live", "missed"]
