"""What an agent can read of a conversation on Discord."""

from datetime import timedelta

import pytest

from schemas.base import utcnow
from schemas.conversation import ThreadTitle
from schemas.mandate import Actor
from schemas.ports import ChannelRefused
from tests.discord.test_channel import part
from tests.discord.writing import SOURCE, write_side  # noqa: F401

HISTORY = "/channels/*/messages"


@pytest.fixture
def connector(discord):
    return discord.connector()


@pytest.fixture
def scrollback(connector):
    return connector.scrollback()


def places(channel):
    return (channel.id, channel.parent.id) if channel.parent else (channel.id,)


def link(discord, *things):
    return "/".join([f"https://discord.com/channels/{discord.guild_id}", *(it.id for it in things)])


def earlier(scrollback, channel):
    return scrollback.earlier(places(channel), utcnow() + timedelta(seconds=1))


async def test_history_comes_newest_first_and_a_page_at_a_time(discord, scrollback):
    posts = [discord.post(discord.bob, discord.general, str(number)) for number in range(230)]
    discord.start_thread(discord.bob, discord.general)  # which Discord announces
    reading = earlier(scrollback, discord.general)
    newest = await anext(reading)
    assert len(discord.calls("GET", HISTORY)) == 1
    assert (newest.id, newest.message_id) == (f"{SOURCE}:{posts[-1].id}", posts[-1].id)
    assert (newest.sender.name, newest.link) == ("bob", link(discord, discord.general, posts[-1]))
    assert [it.text async for it in reading] == [str(number) for number in reversed(range(229))]
    assert newest in [it async for it in scrollback.earlier(places(discord.general), newest.at)]


async def test_alerts_files_and_our_own_posts_are_all_there(discord, connector, scrollback, tmp_path):
    discord.bob.nick = "Bobby"
    thread = discord.start_thread(discord.bob, discord.general)
    discord.post(discord.bob, thread, "the log", files={"app.log": b"boom"})
    embed = {"title": "Checkout is down", "fields": [{"name": "Errors", "value": "412"}]}
    discord.alert(thread, "Pager", embeds=[embed])
    discord.alert(thread, "Monitor", components=[{"type": 10, "content": "Disk at 97%"}])
    discord.sticker(discord.alice, thread, "Sad")
    for persona in (False, True):
        await connector.channel().send(part(discord.address(thread, persona=persona), "on it"))
    found = [it async for it in earlier(scrollback, thread)][::-1]
    assert [(it.sender.name, it.sender.kind, it.own, it.text) for it in found] == [
        ("Bobby", "person", False, "the log"),
        ("Pager", "bot", False, "Checkout is down\nErrors: 412"),
        ("Monitor", "bot", False, "Disk at 97%"),
        ("alice", "person", False, "[sticker: Sad]"),
        ("Threadwork", "bot", True, "on it"),
        ("Coder", "bot", True, "on it"),
    ]
    await connector.channel().download(found[0].attachments[0], tmp_path / "log")
    assert (tmp_path / "log").read_bytes() == b"boom"


async def test_each_kind_of_place_has_its_opener_and_title(discord, scrollback):
    bob, forum = discord.bob, discord.add_channel("help", forum=True)
    report = discord.post(bob, discord.general, "it crashes")
    hung, post = (
        discord.start_thread(bob, report, "Crash"),
        discord.start_post(bob, forum, "Hang", "it hangs"),
    )
    alone, dm = discord.start_thread(bob, discord.general, "Ideas"), discord.dm_channel(bob)
    everywhere = (hung, post, alone, discord.general, dm)
    openers = [await scrollback.opener(places(it)) for it in everywhere]
    assert [it and it.text for it in openers] == ["it crashes", "it hangs", None, None, None]
    assert openers[0].link == link(discord, discord.general, report)
    assert [await scrollback.title((it.id,)) for it in everywhere] == [
        ThreadTitle(name="Crash", channel="#general", link=link(discord, hung)),
        ThreadTitle(name="Hang", channel="#help", link=link(discord, post)),
        ThreadTitle(name="Ideas", channel="#general", link=link(discord, alone)),
        ThreadTitle(channel="#general", link=link(discord, discord.general)),
        ThreadTitle(channel="@bob", link=f"https://discord.com/channels/@me/{dm.id}"),
    ]
    for empty in (forum, alone, dm):
        assert [it async for it in earlier(scrollback, empty)] == []


@pytest.mark.parametrize(
    ("denied", "named"),
    [("read_message_history", "Read Message History in #general"), ("view_channel", "View Channel")],
)
async def test_a_missing_permission_is_named(discord, scrollback, denied, named):
    thread = discord.start_thread(discord.bob, discord.post(discord.bob, discord.general, "it crashes"))
    discord.deny(discord.general, denied)
    for place in (discord.general, thread):
        with pytest.raises(ChannelRefused, match=named):
            await anext(earlier(scrollback, place))


async def test_a_missing_intent_is_named_until_it_is_turned_on(discord, scrollback):
    discord.post(discord.bob, discord.general, "it crashes")
    discord.bot.message_content = False
    with pytest.raises(ChannelRefused, match="Message Content Intent"):
        await anext(earlier(scrollback, discord.general))
    discord.bot.message_content = True
    assert (await anext(earlier(scrollback, discord.general))).text == "it crashes"


async def test_a_link_leads_to_its_message_or_to_a_threads_start(discord, scrollback):
    for other in ("https://example.com/channels/1/2/3", "https://discord.com.example.com/channels/1/2/3"):
        assert await scrollback.linked(other) is None
    assert discord.requests == []
    thread = discord.start_thread(discord.bob, discord.general, private=True)
    first, second = (discord.post(discord.bob, thread, text) for text in ("first", "second"))
    for url, text in (link(discord, thread, second), "second"), (link(discord, thread), "first"):
        found = await scrollback.linked(url.replace("//", "//ptb."))
        assert (found.thread, found.places) == (f"{SOURCE}:{thread.id}", places(thread))
        assert found.message.text == text
    discord.delete(first)
    assert await scrollback.linked(link(discord, thread, first)) is None
    assert await scrollback.linked(link(discord, discord.general)) is None


async def test_markup_becomes_what_people_see(discord, scrollback):
    here, role, left = places(discord.general), discord.add_role("oncall"), discord.add_user("left")
    secret = discord.start_thread(discord.bob, discord.general, "Layoffs", private=True)
    discord.bob.nick, left.in_guild = "Bobby", False
    assert await scrollback.with_names("a <b> c", here) == "a <b> c" and discord.requests == []
    kept = f"`{discord.bob.mention}` <#{secret.id}> <@123> <#123>"
    text = (
        f"> {discord.bob.mention} <@!{left.id}>\n<@&{role}> <#{discord.general.id}> <a:wave:1> <t:0:R> {kept}"
    )
    expected = f"> @Bobby @left\n@oncall #general :wave: 1970-01-01 00:00 UTC {kept}"
    assert await scrollback.with_names(text, here) == expected
    discord.requests.clear()
    assert await scrollback.with_names(text, here) == expected and discord.requests == []


async def test_a_sender_has_the_roles_that_a_trigger_would_give(discord, scrollback):
    role = discord.add_role("team")
    carol = Actor(id=discord.add_user("carol", roles=[role]).id, name="carol")
    found = await scrollback.with_roles(carol, places(discord.general))
    assert found.roles == (f"role:{discord.guild_id}", f"role:{role}")
    direct = discord.dm_channel(discord.users[carol.id])
    assert await scrollback.with_roles(carol, (direct.id,)) == found
