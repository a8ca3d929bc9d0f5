import asyncio

import aiohttp
import pytest

from schemas.binding import BindingTerms
from schemas.hooks import SpawningEvent
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.write import Status
from tests.discord.test_channel import part
from tests.discord.test_hooks import ON, spawn, subagent
from tests.discord.writing import write_side  # noqa: F401


def refused(discord):
    return [call for call in discord.requests if call.status == 429]


async def test_the_stand_in_sends_its_headers_on_successes_and_enforces_both_kinds_of_limit(discord):
    discord.limits.set("messages", 2, 300)
    discord.limits.set("global", 4, 300)
    other = discord.add_channel("other")
    seen = []
    async with aiohttp.ClientSession(headers={"Authorization": f"Bot {discord.bot.token}"}) as http:
        for channel in (*[discord.general] * 3, other, other):
            url = f"{discord.url}/api/v10/channels/{channel.id}/messages"
            async with http.post(url, json={"content": "hello"}) as response:
                told = [response.headers.get(f"X-RateLimit-{name}") for name in ("Remaining", "Scope")]
                seen.append((response.status, *told))
    assert seen == [
        (200, "1", None),
        (200, "0", None),
        (429, "0", "user"),
        (200, "1", None),
        (429, None, "global"),
    ]
    assert len(discord.posts()) == 3


async def test_threads_are_made_while_their_bucket_has_room_however_late_it_resets(discord):
    discord.limits.set("threads", 3, 300)
    hooks, results = discord.connector().hooks(), []
    for _ in range(4):
        at = discord.address(discord.mention(discord.alice, discord.general, "go"))
        event = SpawningEvent(subagent=subagent(at), thread="if_possible", bindings=ON)
        results.append(await hooks.subagent_spawning(event))
    assert [bool(result.place) for result in results] == [True, True, True, False]
    assert results[-1].status == "ok" and 200 < results[-1].no_thread_for_seconds <= 300
    assert not refused(discord)


async def test_a_short_pause_that_no_header_foretold_does_not_last_until_the_bucket_resets(discord):
    hooks = discord.connector().hooks()
    for _ in range(2):
        at = discord.address(discord.mention(discord.alice, discord.general, "go"))
        event = SpawningEvent(subagent=subagent(at), thread="if_possible", bindings=ON)
        assert (await hooks.subagent_spawning(event)).place
        discord.rate_limit("POST", "/channels/**/threads", 0.05)
    assert len(refused(discord)) == 1


async def test_an_empty_bucket_hides_no_thread_that_was_made_and_focus_says_when_to_try(discord):
    discord.limits.set("threads", 1, 300)
    asked = discord.mention(discord.alice, discord.general, "go")
    discord.drop("POST", "/channels/**/threads")
    with pytest.raises(ChannelUnavailable):
        await spawn(discord, asked)
    assert (await spawn(discord, asked)).place.thread_id == asked.id
    at = discord.address(discord.general)
    with pytest.raises(ChannelRefused, match=r"no new thread here for \d+ s"):
        await discord.connector().channel().prepare_binding(subagent(at), at, BindingTerms())


@pytest.mark.parametrize("bucket", ["new webhooks", "channel edits"])
async def test_a_thread_does_not_wait_for_its_trimmings(discord, bucket):
    discord.limits.set(bucket, 0, 300)
    asked = discord.mention(discord.alice, discord.general, "go")
    discord.start_thread(discord.alice, asked)
    assert (await spawn(discord, asked)).place.thread_id == asked.id
    assert refused(discord)


@pytest.mark.parametrize("persona", [False, True])
async def test_the_post_that_empties_a_bucket_returns_and_the_next_is_handed_back(discord, persona):
    discord.limits.set("webhook posts" if persona else "messages", 2, 300)
    channel = discord.connector().channel()
    at = discord.address(discord.start_thread(discord.alice, discord.general), persona=persona)
    for _ in range(2):
        await channel.send(part(at))
    with pytest.raises(ChannelUnavailable) as caught:
        await channel.send(part(at))
    assert caught.value.retry_after_seconds > 200
    assert len(discord.posts()) == 2 and not refused(discord)


async def test_a_burst_is_posted_whole_with_no_429(discord):
    channel, at = discord.connector().channel(), discord.address(discord.general)
    await asyncio.gather(*(channel.send(part(at, str(number))) for number in range(12)))
    assert len(discord.posts()) == 12 and not refused(discord)


async def test_a_burst_over_many_channels_keeps_to_the_global_limit(discord):
    channel = discord.connector().channel()
    places = [discord.address(discord.add_channel(f"c{number}")) for number in range(60)]
    await asyncio.gather(*(channel.send(part(at)) for at in places))
    assert len(discord.posts()) == 60 and not refused(discord)


async def test_statuses_leave_room_for_a_stops_notice(discord):
    discord.limits.set("messages", 5, 300)
    channel, at = discord.connector().channel(), discord.address(discord.general)
    status = Status(key="status", address=at, ticket_id="t1", text="Working")
    shown = await channel.show_status(status, None)
    for _ in range(2):
        await channel.show_status(status, shown)
    with pytest.raises(ChannelUnavailable):
        await channel.show_status(status, shown)
    await channel.send(part(at, "Stopped"))
    assert discord.posts(containing="Stopped") and not refused(discord)
