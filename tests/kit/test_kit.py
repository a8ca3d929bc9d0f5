"""A plugin's chat on the kit, whose ids are unique only in a channel."""

import asyncio
from datetime import timedelta
from types import SimpleNamespace

import pytest

from gateway.channel import PlainChannel
from gateway.connector import Connector
from gateway.kit.connector import ChatChannel, ChatConnector
from gateway.kit.events import Deleted, Message, Place, Posted
from gateway.kit.service import ChatService
from schemas.base import utcnow
from schemas.ids import scoped
from schemas.mandate import Actor
from schemas.settings.accounts import AccountSettings
from threadwork.contract.rig import Rig

RED, BLUE = Place("red"), Place("blue")


class Pager:
    """Each channel numbers its messages from 1."""

    def __init__(self):
        self.history, self.acknowledged, self.feed = [], [], None

    def say(self, place, text, **fields):
        number, at = sum(it.place.channel == place.channel for it in self.history) + 1, utcnow()
        ids = {"id": str(number), "position": round(at.timestamp() * 1e6), "at": at}
        author = Actor(id="ann", name="Ann")
        self.history.append(
            message := Message(native=None, place=place, author=author, text=text, **ids | fields)
        )

        async def acknowledge():
            self.acknowledged.append(text)

        self.feed.put(Posted(message), acknowledge)
        return message


@pytest.fixture
def pager():
    return Pager()


@pytest.fixture
async def rig(pager, tmp_path, monkeypatch):
    class Service(ChatService):
        ids_unique_in = "channel"
        history_lag = timedelta()

        async def listen(self, feed):
            pager.feed = feed
            await feed.catch_up_all()
            await asyncio.Event().wait()

        async def channels(self):
            return [RED, BLUE]

        async def messages_after(self, place, position):
            for message in [it for it in pager.history if it.place == place and it.position > position]:
                yield message

        def position_at(self, moment):
            return round(moment.timestamp() * 1e6)

    class Channel(ChatChannel):
        async def send(self, part):
            return pager.say(Place(part.address.channel), part.text, own=True).id

        async def find(self, part, since, known):
            return None

    class PagerConnector(ChatConnector):
        settings_type = AccountSettings

        def service(self):
            return Service(self.account)

        def channel(self):
            return Channel()

        async def may_follow(self, thread, mandate):
            return False

    for module in "gateway.kinds", "threadwork.contract.rig":
        monkeypatch.setattr(f"{module}.connector_type", lambda kind: PagerConnector)
    async with Rig("pager", {"allowFrom": ["ann"]}, tmp_path) as rig:
        await rig.start()
        yield rig


async def test_the_same_id_in_another_channel_is_another_message(pager, rig):
    pager.say(RED, "request", to_agent=True)
    request = await rig.trigger("request")
    await rig.deliver(request.reply_to, "the answer", ticket_id="t1")
    await rig.start()  # so that only the store knows them

    for text in "chatter", "more chatter":
        pager.say(BLUE, text)
    pager.feed.put(Deleted(BLUE, "1"))
    pager.say(Place("blue", "1"), "in a thread of the others")
    for place in BLUE, RED:
        pager.say(place, f"a {place.channel} reply", parent="2")
    await rig.until(lambda: {"a blue reply", "a red reply"} <= set(pager.acknowledged))
    _, reply = rig.triggers
    assert (reply.text, reply.home, reply.replies_to_ticket) == ("a red reply", request.home, "t1")
    assert request.home == scoped(rig.source, "red:1")


async def test_a_flood_in_an_outage_is_bounded_and_loses_nothing(pager, rig, monkeypatch):
    monkeypatch.setattr("gateway.kit.reader.MAX_QUEUED_EVENTS", 3)
    monkeypatch.setattr("gateway.kit.reader.MAX_UNSENT_TRIGGERS", 4)
    rig.available, texts = False, [f"request {number}" for number in range(11)]
    for text in texts:
        pager.say(RED, text, to_agent=True)
    await rig.until(lambda: rig.refusals)
    assert not pager.acknowledged
    rig.available = True
    await rig.trigger(texts[-1])
    assert rig.texts == texts and max(map(len, rig.batches)) == 4


async def test_what_could_break_a_promise_must_be_stated_on_the_kit_and_not_by_an_older_plugin():
    assert {"find"} <= ChatChannel.__abstractmethods__
    assert {"may_follow"} <= ChatConnector.__abstractmethods__
    assert {"ids_unique_in"} <= ChatService.__abstractmethods__
    assert await PlainChannel().find(None, utcnow(), []) is None
    assert await Connector(None).may_follow("pager:default:1", None)


async def test_events_that_overtake_their_request_are_heard_once_it_comes(pager, rig):
    feed, held = pager.feed, []
    pager.feed = SimpleNamespace(put=lambda *arrival: held.append(arrival))
    for text in "request", "regretted":
        pager.say(RED, text, to_agent=True)
    pager.feed = feed
    feed.put(Deleted(RED, "2"))
    pager.say(Place("red", "1"), "follow-up")
    await rig.until(lambda: pager.acknowledged)
    for arrival in held:
        feed.put(*arrival)
    await rig.until(lambda: len(pager.acknowledged) == 3)
    assert rig.texts == ["request", "regretted", "follow-up", ""] and rig.triggers[-1].kind == "deletion"


async def test_a_request_in_a_thread_does_not_hide_an_earlier_one_whose_event_was_lost(pager, rig):
    feed, thread = pager.feed, Place("red", pager.say(RED, "chatter").id)
    pager.feed = SimpleNamespace(put=lambda *arrival: None)
    pager.say(thread, "lost", to_agent=True)
    pager.feed = feed
    pager.say(thread, "heard", to_agent=True)
    await rig.trigger("heard")
    await rig.start()
    assert rig.texts == ["heard", "lost"]


async def test_a_long_backlog_is_sent_once_although_no_worker_takes_it(pager, rig, monkeypatch):
    await rig.stop()
    monkeypatch.setattr("gateway.kit.reader.MAX_UNSENT_TRIGGERS", 2)
    monkeypatch.setattr("gateway.kit.translate.MAX_RECENT", 2)
    monkeypatch.setattr("threadwork.contract.rig.claim", lambda *_: None)
    texts = [pager.say(RED, f"request {number}", to_agent=True).text for number in range(7)]
    await rig.start(until=lambda: "up" in rig.states or len(rig.texts) > len(texts))
    assert rig.texts == texts
