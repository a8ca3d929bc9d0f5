"""Slack's write side, through the real delivery activity and ledger."""

import json

import pytest

from schemas.phrase import say
from schemas.ports import ChannelRefused
from schemas.write import File, Status, Write
from store import blobs
from tests.loopback.slack.server import LoopbackSlack

POSTING, SHARING = ("POST", "/chat.postMessage"), ("POST", "/files.completeUploadExternal")


@pytest.fixture
async def asked(slack, rig):
    """A request, and where to answer it."""
    await rig.start()
    request = slack.mention(slack.alice, slack.general, "request", files={"log.txt": b"out of memory"})
    return request, (await rig.trigger("request")).reply_to


async def test_an_answer_is_markdown_in_the_requests_thread_and_a_dms_is_in_place(slack, rig, asked):
    request, address = asked
    text = "# Done\n**a** & [b](https://example.com)\n```\n<!DOCTYPE html>\n@property\n```"
    await rig.deliver(address, text)
    top = slack.dm(slack.alice, "direct")
    await rig.deliver((await rig.trigger("direct")).reply_to, "in place")
    slack.post(slack.alice, top, "aside")
    await rig.deliver((await rig.trigger("aside")).reply_to, "in its thread")

    assert [it.root for it in slack.posts()] == [request, None, top]
    assert slack.posts()[0].blocks == [{"type": "markdown", "text": text}] and not slack.posts()[0].unfurls


async def test_formatting_that_is_refused_goes_as_plain_text_with_its_buttons(slack, rig, asked):
    slack.fail(*POSTING, error="msg_blocks_too_long")
    await rig.deliver(asked[1], "**Which**, <!channel>?", choices=("x" * 100, " "), ticket_id="t1")
    [post] = slack.posts()
    assert (post.text, post.pings, list(post.buttons)) == (
        "**Which**, <!channel>?",
        [],
        ["x" * 74 + "…", "2"],
    )


async def test_a_notice_that_offers_a_command_says_how_to_send_one(slack, rig, asked):
    await rig.deliver(asked[1], kind="notice", phrase=say("failed"), lines=(say("blocked"),))
    assert slack.posts()[0].text.count("Mention me before a command") == 1


async def test_a_lost_response_is_settled_by_our_own_metadata_only(slack, rig, asked):
    request, address = asked
    write = Write(id="once", kind="reply", address=address, text="the answer")
    slack.drop(*POSTING, accept=False)
    assert not await rig.attempt(write)
    copied = json.loads(slack.calls(*POSTING)[0].body["metadata"])
    slack.send(slack.add_bot("another app"), request, "the answer", metadata=copied)
    slack.fail(*POSTING, error="fatal_error", accept=True)
    assert not await rig.attempt(write)

    assert await rig.attempt(write)
    assert len(slack.posts()) == 1 and len(slack.calls(*POSTING)) == 2


async def test_the_answer_to_a_deleted_request_appears_once_in_the_channel(slack, rig, asked):
    slack.delete(asked[0])
    slack.drop(*POSTING)
    await rig.deliver(asked[1], "the answer")
    assert [it.root for it in slack.posts()] == [None]


async def test_a_rate_limit_is_waited_for_as_long_as_slack_asks(slack, rig, asked):
    slack.rate_limit(*POSTING, 17)
    assert not await rig.attempt(Write(id="limited", kind="reply", address=asked[1], text="later"))
    assert rig.asked_delay.total_seconds() == 17


@pytest.mark.parametrize(("route", "accept"), [(POSTING, True), (SHARING, True), (SHARING, False)])
async def test_a_file_and_its_words_each_appear_once(slack, rig, asked, monkeypatch, route, accept):
    monkeypatch.setattr("gateway.slack.channel.SHARING_SECONDS", 2 * slack.sharing_seconds)
    file = File(name="out.txt", blob=rig.store.write_now(blobs.put, b"content", "t1"))
    for sent in (1, 2):  # the second must not be taken for the first
        slack.drop(*route, accept=accept)
        assert (await rig.deliver(asked[1], "here", kind="file", file=file)).status == "delivered"
        await slack.until(lambda: len(slack.posts()) >= 2 * sent)  # noqa: B023
    shown = [it.text or it.files[0].content for it in slack.posts(asked[0])]
    assert shown == ["here", b"content"] * 2


async def test_an_attachment_is_fetched_from_slack_alone(slack, rig, asked, tmp_path):
    request, channel = asked[0], rig.connector.channel()
    [attachment] = rig.triggers[0].attachments
    await channel.download(attachment, tmp_path / "got")
    assert (attachment.name, (tmp_path / "got").read_bytes()) == ("log.txt", b"out of memory")

    async with LoopbackSlack() as elsewhere:
        request.files[0].base_url = elsewhere.url
        with pytest.raises(ChannelRefused, match="not in Slack"):
            await channel.download(attachment, tmp_path / "other")
        assert not elsewhere.requests
    slack.missing_scopes.add("files:read")
    with pytest.raises(ChannelRefused, match="files:read"):
        await channel.download(attachment, tmp_path / "other")


async def test_the_status_is_edited_in_place_found_and_cleared(slack, rig, asked):
    channel, status = (
        rig.connector.channel(),
        Status(key="k", address=asked[1], ticket_id="t1", text="Working"),
    )
    shown = await channel.show_status(status, None)
    await channel.show_status(status.model_copy(update={"text": "Testing"}), shown)
    assert [(it.text, list(it.buttons)) for it in slack.posts(asked[0])] == [("Testing", ["Stop"])]
    assert [await channel.find_status(asked[1], ticket) for ticket in ("t1", "t2")] == [shown, None]

    for _ in range(2):
        await channel.clear_status(asked[1], shown)
    assert await channel.show_status(status, shown) == shown and not slack.posts()


async def test_a_waiting_message_has_an_hourglass_and_the_status_a_button_for_it(slack, rig, asked):
    channel, (request, address) = rig.connector.channel(), asked
    status = Status(key="k", address=address, ticket_id="t1", text="Working", now_label="Read now")
    await channel.sign(address, "waiting")
    await channel.show_status(status, None)
    assert request.reactions == {"hourglass_flowing_sand"}
    slack.press(slack.alice, slack.posts(request)[0], "Read now")
    assert (await rig.trigger("/now t1")).command.name == "now"
    await channel.sign(address, "taken")
    assert request.reactions == {"eyes"}


async def test_a_place_that_takes_no_post_is_refused_with_its_fix(slack, rig, asked):
    slack.general.members.remove(slack.bot)
    assert "/invite" in (await rig.deliver(asked[1], "the answer")).error
