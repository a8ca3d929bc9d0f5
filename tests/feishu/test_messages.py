"""What becomes of each kind of message, whether an event or the history brings it."""

import pytest

from schemas.ports import ChannelRefused


@pytest.fixture(params=["live event", "catch-up"])
async def read(request, feishu, rig):
    """Gives the Triggers for what the test has posted, by message id."""
    await rig.start()
    feishu.dm(feishu.alice, "hello")  # a direct chat has a history for us only once we know of it
    await rig.trigger("hello")
    rig.batches.clear()
    if request.param == "catch-up":
        await rig.stop()

    async def read():
        if request.param == "catch-up":
            await rig.start()
        await rig.until(lambda: request.param == "catch-up" or all(it.acknowledged for it in feishu.pushes))
        assert {trigger.via for trigger in rig.triggers} == {request.param}
        found = {trigger.message_id: trigger for trigger in rig.triggers}
        assert len(found) == len(rig.triggers)
        return found

    return read


async def test_what_is_heard_and_in_which_thread(feishu, read):
    alice, bob, general = feishu.alice, feishu.bob, feishu.general
    directs = [feishu.dm(alice, "one"), feishu.dm(alice, "two")]
    chatter = feishu.post(bob, general, "lunch?")
    feishu.post(alice, chatter, "yes", in_topic=True)
    command = feishu.post(alice, general, "/agents")
    request = feishu.mention(alice, general, "fix it")
    follow_up = feishu.post(bob, request, "and the tests", in_topic=True)
    aside = feishu.post(bob, request, "@_user_1 thanks", mentions=[alice], in_topic=True)
    subject = feishu.post(bob, feishu.add_group(alice, bob, mode="topic"), "the build is red")
    late = feishu.mention(alice, subject, "why?")
    by_bot = feishu.post(feishu.add_bot("Alerts"), general, "/stop")
    found = await read()

    heard = [*directs, command, request, follow_up, aside, late]
    assert set(found) == {it.id for it in heard} and by_bot.id not in found
    homes = [directs[0].chat, directs[0].chat, command, request, request, request, subject]
    assert [found[it.id].home for it in heard] == [f"feishu:default:{it.id}" for it in homes]
    assert [it for it in heard if found[it.id].addressed] == [*directs, request, late]
    assert [it for it in heard if found[it.id].direct] == directs
    assert [it for it in heard if found[it.id].aimed_elsewhere] == [aside]
    assert (found[aside.id].text, found[aside.id].actor.name) == ("@Alice thanks", "Bob")
    [opener] = found[late.id].context
    assert (opener.relation, opener.author, opener.text) == ("opener", "Bob", "the build is red")


async def test_mentions_posts_images_files_and_forwards(feishu, rig, read, tmp_path, monkeypatch):
    alice, bob, general, direct = feishu.alice, feishu.bob, feishu.general, feishu.dm_chat(feishu.alice)
    others = [feishu.add_user(f"P{number}") for number in range(2, 11)]
    named = feishu.post(alice, general, "@_user_1 ask @_user_10, @_all", mentions=[feishu.bot, *others])
    paragraphs = [
        [{"tag": "at", "user_id": "@_user_1", "user_name": "Threadwork"}, {"tag": "text", "text": "see "}],
        [
            {"tag": "a", "text": "the log", "href": "https://example.com/log"},
            {"tag": "img", "image_key": "img_1"},
        ],
        [{"tag": "code_block", "language": "PYTHON", "text": "print(1)\n"}],
    ]
    body, own = (
        {"title": "崩溃", "content": paragraphs},
        {"mentions": [feishu.bot], "files": {"img_1": b"PNG"}},
    )
    posts = [feishu.send(alice, general, "post", it, **own) for it in (body, {"zh_cn": body})]
    image = feishu.send(alice, direct, "image", {"image_key": "img_2"}, files={"img_2": b"JPEG"})
    about_file = feishu.mention(alice, feishu.attach(bob, general, "日志.txt", b"log"), "read this")
    forward = feishu.forward(alice, direct, feishu.post(bob, general, "it broke"))
    sticker = feishu.send(alice, direct, "sticker", {"file_key": "sticker"})
    halved = feishu.dm(alice, "half an emoji \ud83d")
    found = await read()

    assert found[named.id].text == "ask @P10, @all"
    words = "崩溃\nsee \n[the log](https://example.com/log)[image1.png]\n```python\nprint(1)\n```"
    assert [(found[it.id].text, found[it.id].addressed) for it in posts] == [(words, True)] * 2
    assert [(it.relation, it.author, it.text) for it in found[forward.id].context] == [
        ("forward", "Bob", "it broke")
    ]
    assert (found[sticker.id].text, found[halved.id].text) == ("[sticker]", "half an emoji ?")

    channel, to = rig.edges.channel(rig.source), tmp_path / "download"
    for message, content in (posts[0], b"PNG"), (image, b"JPEG"), (about_file, b"log"):
        [attachment] = found[message.id].attachments
        await channel.download(attachment, to)
        assert to.read_bytes() == content
    assert attachment.name == "日志.txt"
    monkeypatch.setattr("gateway.feishu.api.MAX_ATTACHMENT_BYTES", 2)
    with pytest.raises(ChannelRefused, match="larger than"):
        await channel.download(attachment, to)
    about_file.parent.deleted = True
    with pytest.raises(ChannelRefused, match="recalled"):
        await channel.download(attachment, to)


async def test_listen_all_widens_one_group_and_a_recall_is_a_deletion(feishu, rig):
    wide = feishu.add_group(feishu.bob)
    await rig.start(routes=[{"channel": wide.id, "listen": "all"}], pollSeconds=0.05)
    feishu.recall(feishu.post(feishu.bob, feishu.general, "unheard"))
    message = feishu.post(feishu.bob, wide, "heard")
    heard = await rig.trigger("heard")
    feishu.post(feishu.add_bot("Alerts"), wide, "disk full")  # no event tells of a bot's message
    assert (await rig.trigger("disk full")).actor.kind == "bot" and not heard.addressed

    feishu.recall(message)
    await rig.until(lambda: len(rig.triggers) == 3)
    deletion = rig.triggers[-1]
    assert (deletion.kind, deletion.refers_to, deletion.home) == ("deletion", heard.id, heard.home)


async def test_a_poll_finds_edits_and_the_recalls_that_no_event_brought(feishu, rig):
    alice, general, bot = feishu.alice, feishu.general, [feishu.bot]
    await rig.start(pollSeconds=0.05)
    chatter, request = feishu.post(alice, general, "chatter"), feishu.mention(alice, general, "one")
    first = await rig.trigger("one")
    feishu.advance(3600)
    await feishu.polled()

    feishu.edit(request, "@_user_1 two", mentions=bot)
    edit = await rig.trigger("two")
    assert (edit.kind, edit.refers_to, edit.home, edit.addressed) == ("edit", first.id, first.home, True)
    feishu.edit(chatter, "@_user_1 on second thoughts", mentions=bot)
    assert (await rig.trigger("second thoughts")).addressed

    await rig.stop()
    feishu.recall(request)
    await rig.start(pollSeconds=0.05)
    await feishu.polled()
    assert [(it.kind, it.refers_to) for it in rig.triggers[3:]] == [("deletion", first.id)]


async def test_a_listed_group_is_read_through_its_pages_and_an_outage_makes_nobody_a_stranger(feishu, rig):
    feishu.page_size = 2
    team = feishu.add_group(*(feishu.add_user(f"P{number}") for number in range(4)), feishu.bob)
    role = f"group:{team.id}"
    await rig.start(allowFrom=[role], membersSeconds=1e-6)
    outage = feishu.fail("GET", f"/im/v1/chats/{team.id}/members", 503)
    feishu.dm(feishu.bob, "a member")
    assert (await rig.trigger("a member")).actor.roles == (role,) and outage.hits == 1

    team.members.remove(feishu.bob)
    feishu.dm(feishu.bob, "no longer")
    assert (await rig.trigger("no longer")).actor.roles == ()


async def test_an_agent_follows_only_the_groups_of_its_sender(feishu, rig):
    alice, bob, group = feishu.alice, feishu.bob, feishu.add_group(feishu.alice)
    await rig.start()
    feishu.mention(alice, group, "private")
    for thread in (await rig.trigger("private")).threads:
        assert await rig.may_follow(thread, alice.id)
        assert not await rig.may_follow(thread, bob.id, feishu.general.id)
        assert not await rig.may_follow(thread, alice.id, source="http:default")


async def test_a_mentioned_persons_name_is_one_harmless_word(feishu, rig):
    await rig.start()
    guest = feishu.add_user("张三 $(touch x)")
    feishu.post(feishu.alice, feishu.general, "@_user_1 echo @_user_2", mentions=[feishu.bot, guest])
    assert (await rig.trigger("echo")).text == "echo @张三_touch_x"
