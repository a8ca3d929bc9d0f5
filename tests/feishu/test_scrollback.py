"""What an agent can read of a conversation."""

from datetime import UTC, datetime

import pytest

from schemas.mandate import Actor
from schemas.ports import ChannelRefused

CARD = {
    "schema": "2.0",
    "config": {"summary": {"content": "not shown"}},
    "body": {
        "elements": [
            {
                "tag": "column_set",
                "columns": [{"elements": [{"tag": "markdown", "content": "**db-1** at 98%"}]}],
            },
            {
                "tag": "button",
                "text": {"content": "Open"},
                "behaviors": [{"default_url": "https://example.com/a"}],
            },
        ]
    },
    "header": {"title": {"tag": "plain_text", "content": "Disk full"}},
}


@pytest.fixture
def scrollback(rig):
    return rig.connect().scrollback()


def at(message):
    return datetime.fromtimestamp(message.created / 1000, UTC)


async def test_a_chat_gives_names_cards_forwards_and_files_a_page_at_a_time(
    feishu, rig, scrollback, tmp_path
):
    alice, bob, general = feishu.alice, feishu.bob, feishu.general
    feishu.page_size = 2
    said = feishu.post(bob, general, "ask @_user_1", mentions=[alice])
    feishu.recall(feishu.post(bob, general, "regretted"))
    feishu.send(feishu.add_bot("Alerts"), general, "interactive", CARD)
    feishu.forward(alice, general, said)
    last = feishu.attach(bob, general, "log.txt", b"log")
    feishu.advance(60)
    feishu.post(bob, general, "much later")

    messages = scrollback.earlier((general.id,), at(last))
    file = await anext(messages)
    assert len(feishu.calls("GET", "/im/v1/messages")) == 1
    forward, card, first = [message async for message in messages]
    assert (first.sender.name, first.text, first.at) == ("Bob", "ask @Alice", at(said))
    assert (card.sender.kind, card.text) == ("bot", "Disk full\n**db-1** at 98%\nOpen\nhttps://example.com/a")
    assert forward.text.endswith("\nBob: ask @Alice")
    await rig.connector.channel().download(file.attachments[0], tmp_path / "log")
    assert (tmp_path / "log").read_bytes() == b"log"


async def test_a_topic_has_an_opener_a_title_and_a_link_that_leads_back(feishu, rig, scrollback):
    opener = feishu.post(feishu.bob, feishu.general, "the build is red")
    reply = feishu.post(feishu.alice, opener, "since when?", in_topic=True)
    places = (opener.topic, feishu.general.id)
    for named in places, (opener.id,):
        assert [it.message_id async for it in scrollback.earlier(named, at(reply))] == [reply.id, opener.id]
    title = await scrollback.title(places)
    assert (title.name, title.channel) == ("the build is red", "General")

    linked = await scrollback.linked(title.link)
    assert (linked.places, linked.message) == (places, await scrollback.opener(places))
    assert await rig.may_follow(linked.thread, feishu.bob.id)
    assert not await rig.may_follow(linked.thread, feishu.add_user("Eve").id)
    feishu.recall(reply)
    for query in f"message_id={reply.id}", "message_id=om_unknown", "token=opaque":
        assert await scrollback.linked(f"https://applink.feishu.cn/client/message/link?{query}") is None


@pytest.mark.parametrize("scope", ["im:message.group_msg", "im:message:readonly"])
async def test_a_missing_scope_is_named(feishu, scrollback, scope):
    feishu.missing_scopes.add(scope)
    with pytest.raises(ChannelRefused, match=f"needs .*{scope}.*publish a version"):
        await anext(scrollback.earlier((feishu.general.id,), datetime.now(UTC)))


async def test_a_sender_gets_the_groups_that_are_listed(feishu, rig):
    role = f"group:{feishu.general.id}"
    scrollback = rig.connect(allowFrom=[role]).scrollback()
    assert (await scrollback.with_roles(Actor(id=feishu.bob.id, name="Bob"), ())).roles == (role,)
