"""Writes, through the real delivery activity and ledger."""

from datetime import timedelta

import pytest

from schemas.base import utcnow
from schemas.ports import ChannelRefused
from schemas.write import File, Write
from store import blobs, ledger

REPLY = ("POST", "/im/v1/messages/*/reply")


@pytest.fixture
async def ask(feishu, rig):
    """Gives a request in that chat, and its address."""
    await rig.start()

    async def ask(chat):
        text = f"request {len(feishu.messages)}."
        return feishu.mention(feishu.alice, chat, text), (await rig.trigger(text)).reply_to

    return ask


async def test_markdown_goes_in_a_topic_or_else_as_near_as_it_can(feishu, rig, ask):
    chats = (
        feishu.general,
        feishu.add_group(has_topics=False),
        feishu.dm_chat(feishu.alice),
        feishu.add_group(),
    )
    asked = [await ask(chat) for chat in chats]
    asked[-1][0].deleted = True
    for _, address in asked:
        await rig.deliver(address, "**done**", choices=("a_b", "c"))
    in_topic, no_topics, direct, recalled = posts = feishu.posts()
    assert [(it.chat, it.type, it.text) for it in posts] == [
        (it, "post", "**done**\n\n- a\\_b\n- c") for it in chats
    ]
    assert [it.parent for it in posts] == [request for request, _ in asked[:3]] + [None]
    assert in_topic.topic and not (no_topics.topic or direct.topic or recalled.topic)


async def test_refused_markdown_goes_as_text_and_a_file_follows_its_words_once(feishu, rig, ask):
    _, address = await ask(feishu.general)
    await rig.deliver(address, "![chart](chart.png)")
    feishu.drop("POST", "/im/v1/files")
    file = File(name="报告.csv", blob=rig.store.write_now(blobs.put, b"a,b", "t1"))
    await rig.deliver(address, "Here it is.", kind="file", file=file)
    plain, words, sent = feishu.posts()
    assert (plain.type, plain.text, words.text) == ("text", "![chart](chart.png)", "Here it is.")
    assert (sent.content["file_name"], list(sent.files.values())) == ("报告.csv", [b"a,b"])


@pytest.mark.parametrize("direct", [False, True])
async def test_a_lost_response_is_repeated_by_uuid_and_after_its_hour_read_back(
    feishu, rig, ask, monkeypatch, direct
):
    _, address = await ask(feishu.dm_chat(feishu.alice) if direct else feishu.general)
    feishu.drop(*REPLY)
    await rig.deliver(address, "**same**")
    assert len({call.body["uuid"] for call in feishu.calls(*REPLY)}) == 1 and len(feishu.calls(*REPLY)) == 2

    monkeypatch.setattr("gateway.feishu.channel.utcnow", lambda: utcnow() + timedelta(hours=2))
    for arrived in True, False:
        write = Write(id=f"late-{arrived}", kind="reply", address=address, text="**same**")
        feishu.drop(*REPLY, accept=arrived)
        assert not await rig.attempt(write)
        feishu.advance(3601)
        assert await rig.attempt(write)
    assert len(feishu.posts()) == 3


async def test_words_and_their_file_each_appear_once_after_the_uuids_hour(feishu, rig, ask, monkeypatch):
    _, address = await ask(feishu.general)
    file = File(name="a.csv", blob=rig.store.write_now(blobs.put, b"a,b", "t1"))
    write = Write(id="late", kind="file", address=address, text="Here it is.", file=file)
    monkeypatch.setattr("gateway.feishu.channel.utcnow", lambda: utcnow() + timedelta(hours=2))
    feishu.drop(*REPLY, times=2)  # the words, and then the file
    for done in (False, False, True):
        assert await rig.attempt(write) == done
        feishu.advance(3601)
    assert [post.type for post in feishu.posts()] == ["post", "file"]


async def test_rate_limits_ask_temporal_for_a_pause_and_a_refusal_names_its_fix(feishu, rig, ask):
    _, address = await ask(feishu.general)
    write = Write(id="limited", kind="reply", address=address, text="patient")
    feishu.rate_limit(*REPLY, 7)
    assert not await rig.attempt(write) and rig.asked_delay == timedelta(seconds=7)
    feishu.posts_per_second = 0
    assert not await rig.attempt(write) and rig.asked_delay == timedelta(seconds=1)
    feishu.posts_per_second = 5
    feishu.expire_tokens()
    assert await rig.attempt(write) and rig.store.read_now(ledger.get, write.id).status == "delivered"

    feishu.missing_scopes.add("im:message:send_as_bot")
    error = (await rig.deliver(address, "refused")).error
    assert "im:message:send_as_bot" in error and "publish a version" in error
    assert [post.text for post in feishu.posts()] == ["patient"]


async def test_an_unprompted_post_has_a_thread_that_replies_join(feishu, rig):
    await rig.start()
    connector = rig.edges.by_source[rig.source]
    for chat in feishu.general, feishu.dm_chat(feishu.alice):
        address = await connector.address(chat.id, "nightly")
        await rig.deliver(address, "report", ticket_id="t1")
        [post] = feishu.posts(chat)
        feishu.post(feishu.alice, post, f"more in {chat.mode}", in_topic=chat.mode == "group")
        reply = await rig.trigger(f"more in {chat.mode}")
        assert (reply.home, reply.replies_to_ticket, post.parent) == (address.thread, "t1", None)

    feishu.general.members.remove(feishu.bot)
    for channel, words in (feishu.general.id, "add it there"), ("general", "starts with oc_"):
        with pytest.raises(ChannelRefused, match=words):
            await connector.address(channel, "nightly")


@pytest.mark.parametrize("in_topic", [True, False])
async def test_replies_find_their_jobs_among_posts_whose_ids_the_ledger_lacks(feishu, rig, in_topic):
    await rig.start()
    jobs = {name: await rig.connector.address(feishu.general.id, name) for name in ("nightly", "weekly")}
    for name, address in jobs.items():
        feishu.drop("POST", "/im/v1/messages")
        write = Write(id=name, kind="reply", address=address, text=f"**{name}** report", ticket_id=name)
        assert not await rig.attempt(write)
    for name, post in zip(jobs, feishu.posts(), strict=True):
        feishu.post(feishu.alice, post, f"more on {name}", in_topic=in_topic)
        reply = await rig.trigger(f"more on {name}")
        assert (reply.home, reply.replies_to_ticket, reply.addressed) == (jobs[name].thread, name, True)
