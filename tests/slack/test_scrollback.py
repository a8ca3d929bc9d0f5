"""What was said before, who may read it, and what its ids stand for."""

import pytest

from schemas.base import utcnow
from schemas.ports import ChannelRefused


async def texts(scrollback, *places):
    return [(it.sender.name, it.text) async for it in scrollback.earlier(places, utcnow())]


async def test_a_channel_and_a_thread_are_read_newest_first_with_names_alerts_and_files(slack, rig):
    general, slack.page_size = slack.general, 2
    await rig.start()
    root = slack.alert("monitor", general, attachments=[{"text": "disk full"}])
    slack.invite(slack.add_user("carol"), general)
    slack.post(slack.bob, general, "lunch?")
    for number in range(3):
        slack.post(slack.bob, root, f"reply {number}", files={"log.txt": b"x"})
    slack.mention(slack.alice, root, "fix it")
    request = await rig.trigger("fix it")
    await rig.deliver(request.reply_to, "**fixed**")
    scrollback = rig.connector.scrollback()

    assert await texts(scrollback, general.id) == [("bob", "lunch?"), ("monitor", "disk full")]
    ours, asked, *replies, opener = [it async for it in scrollback.earlier(request.places, utcnow())]
    assert (ours.own, ours.text, ours.message_id, asked.id) == (
        True,
        "fixed",
        slack.posts()[0].ts,
        request.id,
    )
    assert [(it.text, it.attachments[0].name) for it in replies] == [
        (f"reply {n}", "log.txt") for n in (2, 1, 0)
    ]
    assert opener == await scrollback.opener(request.places) and opener.sender.kind == "bot"
    title = await scrollback.title(request.places)
    assert (title.name, title.channel, title.link) == ("disk full", "#general", root.link)

    slack.missing_scopes.add("channels:history")
    with pytest.raises(ChannelRefused, match="channels:history"):
        await texts(scrollback, general.id)


async def test_ids_become_names_and_one_that_is_unknown_stays(slack, rig):
    scrollback, group = rig.connect().scrollback(), slack.add_group("oncall")
    text = f"{slack.bob.mention} <#{slack.general.id}> <!subteam^{group.id}> <@U0NOBODY>"
    assert await scrollback.with_names(text, ()) == "@bob #general @oncall <@U0NOBODY>"
    calls = len(slack.requests)
    await scrollback.with_names(text, ())
    assert len(slack.requests) == calls


async def test_a_link_brings_its_message_and_names_a_thread_that_only_its_readers_may_follow(slack, rig):
    alice, bob, guest = slack.alice, slack.bob, slack.add_user("gus", is_guest=True)
    outsider = slack.add_user("olga", team="T0ELSEWHERE")
    scrollback = rig.connect().scrollback()
    assert await scrollback.linked("https://example.com/archives/C123/p1712345678000100") is None
    assert not slack.requests

    private = slack.add_channel("private", members=[slack.bot, alice, guest], type="group")
    cases = {slack.general: [alice, bob, None], private: [alice, guest], slack.dm_channel(alice): [alice]}
    for channel, readers in cases.items():
        reply = slack.post(alice, slack.post(alice, channel, "root"), "the detail")
        linked = await scrollback.linked(reply.link)
        assert (linked.message.text, linked.thread) == ("the detail", f"slack:default:{reply.root.id}")
        for person in (alice, bob, guest, outsider):
            assert await rig.may_follow(linked.thread, person.id) == (person in readers), (channel, person)
        assert await rig.may_follow(linked.thread, alice.id, source="http:default") == (None in readers)
        slack.delete(reply)
        assert await scrollback.linked(reply.link) is None
