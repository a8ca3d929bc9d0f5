import asyncio
import traceback
from datetime import timedelta
from itertools import count

import pytest

from gateway.kit.buttons import ChoiceButton, StopButton, parse_button
from schemas.base import utcnow
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.trigger import Attachment
from schemas.write import Part, Persona, Status
from tests.discord.writing import write_side  # noqa: F401

CODER = Persona(label="Coder", avatar_url="https://example.com/coder.png")
BOT_POST, WEBHOOK_POST = "/channels/*/messages", "/webhooks/*/*"
KEYS = count()


def part(address, text="done", **fields):
    return Part(
        **{"key": f"key{next(KEYS)}", "index": 0, "persona": CODER} | fields, address=address, text=text
    )


@pytest.fixture
def channel(discord):
    return discord.connector().channel()


@pytest.fixture
def thread(discord):
    return discord.start_thread(discord.alice, discord.general)


async def test_the_first_part_replies_and_a_deleted_request_is_still_answered(discord, channel):
    request = discord.mention(discord.alice, discord.general, "go")
    at = discord.address(request)
    await channel.receipt(at)
    await channel.receipt(at)
    assert request.reactions == {"👀": [discord.bot]}
    ids = [await channel.send(part(at)), await channel.send(part(at, index=1))]
    discord.delete(request)
    await channel.receipt(at)
    ids.append(await channel.send(part(at)))
    assert [(post.id, post.reply_to) for post in discord.posts()] == list(
        zip(ids, [request, None, None], strict=True)
    )
    assert not any(post.webhook_id or post.pings for post in discord.posts())


async def test_an_answer_that_may_not_be_a_reply_is_posted_plainly(discord, channel):
    discord.deny(discord.general, "read_message_history")
    await channel.send(part(discord.address(discord.mention(discord.alice, discord.general, "go"))))
    assert [(post.content, post.reply_to) for post in discord.posts()] == [("done", None)]


async def test_nobody_is_pinged_by_the_bot_a_persona_or_an_edit(discord, channel, thread):
    text = f"@everyone @here {discord.bob.mention} {discord.bot.role_mention}"
    at = discord.address(discord.post(discord.alice, thread, "go"))
    await channel.send(part(at, text))
    await channel.send(part(discord.address(thread, persona=True), text))
    status = Status(key="status", address=at, ticket_id="t1", text=text)
    await channel.show_status(status, await channel.show_status(status, None))
    assert [post.pings for post in discord.posts(thread, text)] == [set()] * 3
    assert discord.posts()[-1].edited_at


@pytest.mark.parametrize("persona", [False, True])
@pytest.mark.parametrize("fault", ["502", "drop"])
async def test_a_post_accepted_without_an_answer_is_made_once_and_found(
    discord, channel, thread, persona, fault
):
    at, path = discord.address(thread, persona=persona), WEBHOOK_POST if persona else BOT_POST
    fields = {"file_name": "my log.txt", "file_content": b"abc", "choices": ("Yes", "No"), "ticket_id": "t1"}
    discord.set_clock(timedelta(minutes=10))
    await channel.send(part(at, "done\n", **fields))  # long before, and unknown to the ledger
    discord.set_clock(timedelta(minutes=20))
    known = [await channel.send(part(at, "done\n", **fields))]
    discord.post(discord.alice, thread, "done")
    await discord.connector(discord.add_bot("Other")).channel().send(part(at, "done\n", **fields))
    this, since = part(at, "done\n", **fields), utcnow()
    assert await channel.find(this, since, known) is None

    discord.drop("POST", path) if fault == "drop" else discord.fail("POST", path, 502, accept=True)
    with pytest.raises(ChannelUnavailable) as caught:
        await channel.send(this)
    assert "webhook-secret" not in "".join(traceback.format_exception(caught.value))
    assert len(discord.calls("POST", path)) == len(discord.posts()) == 4
    discord.forget_nonces()
    discord.delete_webhooks()
    assert await discord.connector().channel().find(this, since, known) == discord.posts()[-1].id


async def test_a_post_is_found_when_our_clock_is_ahead_and_the_channel_is_busy(discord, channel):
    discord.set_clock(timedelta(hours=-1))
    this, since = part(discord.address(discord.general)), utcnow()
    for _ in range(150):
        discord.post(discord.bob, discord.general, "chatter")
    sent = await channel.send(this)
    assert await channel.find(this, since, ()) == sent


async def test_the_nonce_stops_a_repeat_even_of_a_deleted_post(discord, channel):
    this = part(discord.address(discord.general))
    assert await channel.send(this) == await discord.connector().channel().send(this)
    [post] = discord.posts()
    discord.delete(post)
    await channel.send(this)
    assert discord.posts() == []


async def test_unreadable_history_is_not_taken_for_a_lost_persona_post(discord, channel, thread):
    this, since = part(discord.address(thread, persona=True)), utcnow()
    assert await channel.find(this, since, ()) is None
    await channel.send(this)
    discord.deny(discord.general, "read_message_history")
    with pytest.raises(ChannelRefused, match="Read Message History"):
        await channel.find(this, since, ())


async def test_a_call_that_is_cancelled_twice_does_not_block_its_route(discord, channel):
    at, held = discord.address(discord.general), discord.hold("POST", BOT_POST)
    sending = asyncio.create_task(channel.send(part(at, "cut off")))
    await discord.until(lambda: held.hits)
    while sending.cancel():  # noqa: ASYNC110
        await asyncio.sleep(0)
    await channel.send(part(at, "next"))
    assert [post.content for post in discord.posts()] == ["next"]


async def test_workers_that_make_a_webhook_at_once_keep_one(discord, thread):
    at, held = discord.address(thread, persona=True), discord.hold("POST", "/channels/*/webhooks", times=2)
    sending = asyncio.gather(*(discord.connector().channel().send(part(at)) for _ in range(2)))
    await discord.until(lambda: held.hits == 2)
    held.release()
    await sending
    assert [post.webhook_id for post in discord.posts(thread)] == 2 * list(discord.webhooks)


async def test_one_webhook_is_reused_found_again_and_remade(discord, channel, thread):
    foreign = discord.add_webhook(discord.general, discord.alice, "Threadwork")
    at = discord.address(thread, persona=True)
    await asyncio.gather(channel.send(part(at)), channel.send(part(at)))
    await discord.connector().channel().send(part(at))
    [webhook_id] = {post.webhook_id for post in discord.posts(thread)}
    assert set(discord.webhooks) == {foreign.id, webhook_id}

    discord.delete_webhooks()
    discord.archive(thread)
    await channel.send(part(at))
    assert [discord.posts()[-1].webhook_id] == list(discord.webhooks)
    assert {(post.author.name, post.avatar_url) for post in discord.posts()} == {("Coder", CODER.avatar_url)}


@pytest.mark.parametrize("obstacle", ["permission", "cap", "locked", "dm"])
async def test_the_bot_speaks_where_a_webhook_cannot(discord, channel, thread, obstacle):
    if obstacle == "permission":
        discord.deny(discord.general, "manage_webhooks")
    for _ in range(15 if obstacle == "cap" else 0):
        discord.add_webhook(discord.general, discord.alice, "theirs")
    if obstacle == "locked":
        discord.archive(thread, locked=True)
    at = discord.address(discord.dm_channel(discord.alice) if obstacle == "dm" else thread, persona=True)
    first, since = part(at, "one", file_name="a.txt", file_content=b"a"), utcnow()
    assert await channel.send(first) == await channel.find(first, since, ())
    await channel.send(part(at, "two"))
    assert [post.author for post in discord.posts()] == [discord.bot] * 2
    assert discord.posts()[0].attachments[0].content == b"a"
    assert len(discord.calls("GET", "/channels/*/webhooks")) <= 1 + (obstacle == "locked")  # which makes one


async def test_names_that_discord_forbids_are_mended(discord, channel, thread):
    labels = ["Discord helper", "CLYDE", "everyone", "x" * 200, " ", "a`````b", "clydediscordiscord"]
    for label in labels:
        await channel.send(part(discord.address(thread, persona=True), persona=Persona(label=label)))
    assert [bool(post.webhook_id) for post in discord.posts()] == [True] * len(labels)
    assert discord.posts()[0].author.name == "D·iscord helper"


@pytest.mark.parametrize(
    ("denied", "fix"),
    [
        ("view_channel", "View Channel"),
        ("send_messages_in_threads", "Send Messages in Threads"),
        ("attach_files", "Attach Files"),
    ],
)
async def test_a_missing_permission_is_named_and_not_retried(discord, channel, thread, denied, fix):
    discord.deny(discord.general, denied)
    with pytest.raises(ChannelRefused, match=fix):
        await channel.send(part(discord.address(thread), file_name="a.txt", file_content=b"a"))
    assert len(discord.calls("POST")) == 1


async def test_a_bad_token_names_its_key_at_login_and_later(discord, channel):
    this = part(discord.address(discord.general))
    await channel.send(this)
    starting = discord.connector().channel()
    discord.bot.token = "reset"
    for each in (channel, starting):
        with pytest.raises(ChannelRefused, match=r"channels\.discord\.token"):
            await each.send(this)
    assert [call.status for call in discord.requests].count(401) == 2


async def test_a_failed_login_is_made_again(discord, channel):
    discord.fail("GET", "/users/@me", 503)
    with pytest.raises(ChannelUnavailable):
        await channel.send(part(discord.address(discord.general)))
    assert await channel.send(part(discord.address(discord.general))) == discord.posts()[0].id


@pytest.mark.parametrize("path", [BOT_POST, WEBHOOK_POST])
async def test_a_short_rate_limit_is_waited_out_and_a_long_one_handed_back(discord, channel, thread, path):
    at = discord.address(thread, persona=path == WEBHOOK_POST)
    discord.rate_limit("POST", path, 0.01)
    await channel.send(part(at))
    discord.rate_limit("POST", path, 90.5)
    with pytest.raises(ChannelUnavailable) as caught:
        await channel.send(part(at))
    assert caught.value.retry_after_seconds == 90.5
    assert len(discord.posts()) == 1


async def test_a_global_rate_limit_pauses_every_call_and_then_ends(discord, channel):
    at = discord.address(discord.general)
    discord.rate_limit("POST", BOT_POST, 0, is_global=True)
    with pytest.raises(ChannelUnavailable):  # so no call is left asleep, where a cancel would block the rest
        await channel.send(part(at))
    await channel.send(part(at))
    discord.rate_limit("POST", BOT_POST, 600, is_global=True)
    for call in (channel.send(part(at)), channel.find(part(at), utcnow(), ())):
        with pytest.raises(ChannelUnavailable):
            await call
    assert discord.requests[-1].status == 429


async def test_a_cancelled_send_does_not_block_the_next(discord, channel):
    at, held = discord.address(discord.general), discord.hold("POST", BOT_POST)
    sending = asyncio.create_task(channel.send(part(at, "first")))
    await discord.until(lambda: held.hits)
    sending.cancel()
    await channel.send(part(at, "second"))
    assert [post.content for post in discord.posts()] == ["second"]


async def test_a_status_has_a_stop_button_and_is_edited_then_removed(discord, channel, thread):
    discord.limits.set("messages", 50, 5)  # a status gives way to other posts
    status = Status(key="status", address=discord.address(thread), ticket_id="t1", text="Working")
    shown = await channel.show_status(status, None)
    assert await channel.show_status(status, None) == shown
    assert await channel.show_status(status.model_copy(update={"text": "x" * 3000}), shown) == shown
    [post] = discord.posts(thread, "xxx")
    assert post.buttons == {"Stop": "stop:t1"}
    assert parse_button("stop:t1") == StopButton("t1")
    assert await channel.find_status(status.address, "t1") == shown
    assert await channel.find_status(status.address, "t2") is None
    discord.archive(thread)
    await channel.show_status(status, shown)
    assert thread.archived
    for _ in range(2):
        await channel.clear_status(status.address, shown)
    assert discord.posts() == []


async def test_choices_are_buttons(discord, channel, thread):
    choices = ("Yes", "y" * 200, *map(str, range(30)))
    await channel.send(part(discord.address(thread, persona=True), choices=choices, ticket_id="t1"))
    [post] = discord.posts()
    assert post.webhook_id
    assert [parse_button(it) for it in post.buttons.values()] == [ChoiceButton("t1", n) for n in range(25)]
    assert post.buttons["Yes"] == "choice:t1:0"
    assert parse_button("choice:t1:x") is None


async def test_an_attachment_is_downloaded_after_its_link_expired(discord, channel, tmp_path):
    original = discord.post(discord.bob, discord.general, "see", files={"a.bin": b"\0\1" * 99_999})
    for message in (original, discord.forward(discord.alice, original, discord.general)):
        ref = {"channel": discord.general.id, "message": message.id, "id": original.attachments[0].id}
        discord.expire_links()
        await channel.download(Attachment(name="a.bin", ref=ref), tmp_path / message.id)
        assert (tmp_path / message.id).read_bytes() == b"\0\1" * 99_999
    discord.delete(message)
    with pytest.raises(ChannelRefused, match="deleted"):
        await channel.download(Attachment(name="a.bin", ref=ref), tmp_path / "gone")
