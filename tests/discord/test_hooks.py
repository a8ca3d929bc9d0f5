import pytest

from schemas.base import utcnow
from schemas.binding import Binding, BindingTerms
from schemas.hooks import DeliveryTargetEvent, SpawningEvent, Subagent
from schemas.ports import ChannelRefused, ChannelUnavailable
from tests.discord.writing import SOURCE, write_side  # noqa: F401
from tests.loopback.discord.model import PUBLIC_THREAD

ON = BindingTerms(spawn_subagent_sessions=True)


def subagent(at, **fields):
    own = {"ticket_id": "taaaaaaaaaaaa", "session_key": "key", "target_kind": "subagent", "agent_id": "main"}
    return Subagent(**own | {"label": "Fix the\nlogin @everyone", "mode": "session"} | fields, requester=at)


async def spawn(discord, where, thread="required", terms=ON, **fields):
    event = SpawningEvent(subagent=subagent(discord.address(where), **fields), thread=thread, bindings=terms)
    return await discord.connector().hooks().subagent_spawning(event)


@pytest.fixture
def asked(discord):
    return discord.mention(discord.alice, discord.general, "fix the login")


async def test_a_request_gets_a_named_thread_that_outlasts_its_binding(discord, asked):
    place = (await spawn(discord, asked, "if_possible", ON.model_copy(update={"ttl_hours": 2}))).place
    [thread] = discord.threads()
    assert (thread.id, thread.name, thread.auto_archive_minutes) == (
        asked.id,
        "Fix the login @everyone",
        10080,
    )
    assert place.address == discord.address(thread, persona=True)
    assert (place.channel_id, place.thread_id) == (discord.general.id, thread.id)
    assert [place.webhook_id] == list(discord.webhooks)


@pytest.mark.parametrize("origin", ["message", "deleted message", "slash command", "thread", "forum", "post"])
@pytest.mark.parametrize("fault", ["502", "drop"])
async def test_a_thread_made_without_an_answer_is_made_once(discord, asked, origin, fault):
    forum = discord.add_channel("ideas", forum=True, requires_tag=True)
    where, parent = {
        "slash command": (discord.general, discord.general),
        "thread": (
            discord.post(discord.bob, discord.start_thread(discord.bob, discord.general), "go"),
            discord.general,
        ),
        "forum": (forum, forum),
        "post": (discord.start_post(discord.bob, forum, "idea", "go"), forum),
    }.get(origin, (asked, discord.general))
    if origin == "deleted message":
        discord.delete(asked)
    path = "/channels/*/messages/*/threads" if origin == "message" else "/channels/*/threads"
    discord.drop("POST", path) if fault == "drop" else discord.fail("POST", path, 502, accept=True)
    with pytest.raises(ChannelUnavailable):
        await spawn(discord, where)
    place = (await spawn(discord, where)).place
    [thread] = [it for it in discord.threads() if it.owner is discord.bot]
    assert (thread.id, thread.parent, thread.type) == (place.thread_id, parent, PUBLIC_THREAD)
    assert [post.pings for post in discord.posts(thread)] == ([set()] if parent is forum else [])


async def test_threads_of_one_name_are_told_apart_with_no_id_in_it(discord):
    first = (await spawn(discord, discord.general, ticket_id="tbbbbbbbbbbbb")).place
    discord.fail("POST", "/channels/*/threads", 502)
    with pytest.raises(ChannelUnavailable):
        await spawn(discord, discord.general)
    assert (await spawn(discord, discord.general)).place != first
    assert (await spawn(discord, discord.general, ticket_id="tbbbbbbbbbbbb")).place == first
    await spawn(discord, discord.general, ticket_id="tcccccccccccc", label="tcccccccccccc")
    assert [it.name for it in discord.threads()] == ["Fix the login @everyone"] * 2 + ["💬"]


async def test_a_thread_that_the_request_already_has_is_used_but_not_by_children(discord, asked):
    theirs = discord.start_thread(discord.alice, asked)
    assert (await spawn(discord, asked)).place.thread_id == theirs.id
    for child in ("tbbbbbbbbbbbb", "tcccccccccccc"):
        await spawn(discord, asked, ticket_id=child, parent_ticket_id="taaaaaaaaaaaa")
    assert len(discord.threads()) == 3


async def test_where_no_thread_can_be_had_the_answer_comes_in_place_or_the_error_says_why(discord, asked):
    dm, inside = discord.dm(discord.alice, "go"), discord.start_thread(discord.alice, discord.general)
    disabled = ON.model_copy(update={"enabled": False})
    assert await spawn(discord, asked, "no") is None
    assert await spawn(discord, inside, "if_possible") is None
    for where, terms, why in [
        (asked, BindingTerms(), "set channels.discord.threadBindings.spawnSubagentSessions to true"),
        (asked, disabled, "set channels.discord.threadBindings.enabled to true"),
        (dm, ON, "direct message"),
        (dm, disabled, "direct message"),
    ]:
        assert await spawn(discord, where, "if_possible", terms) is None
        result = await spawn(discord, where, "required", terms)
        assert (result.status, result.place) == ("error", None)
        assert why in result.error
    assert discord.requests == []


async def test_a_request_in_a_voice_channels_chat_is_answered_in_place(discord):
    asked = discord.mention(discord.alice, discord.add_channel("lounge", voice=True), "go")
    assert await spawn(discord, asked, "if_possible") is None
    assert "cannot have threads" in (await spawn(discord, asked)).error


async def test_private_work_gets_no_public_thread(discord):
    private = discord.start_thread(discord.alice, discord.general, private=True)
    assert "private" in (await spawn(discord, private)).error
    assert discord.threads() == [private]


async def test_a_missing_permission_is_named_but_a_webhook_is_optional(discord, asked):
    discord.deny(discord.general, "create_public_threads")
    assert "Create Public Threads" in (await spawn(discord, asked, "if_possible")).error
    assert not discord.threads()
    assert not discord.webhooks
    discord.deny(discord.general, "manage_webhooks")
    place = (await spawn(discord, asked)).place
    assert (place.thread_id, place.webhook_id) == (asked.id, None)


async def test_focus_takes_this_thread_or_makes_one(discord):
    channel, terms = discord.connector().channel(), BindingTerms(ttl_hours=48)

    async def focus(where):
        at = discord.address(where)
        return await channel.prepare_binding(subagent(at), at, terms)

    theirs = discord.start_thread(discord.alice, discord.general)
    for denied, minutes in ((["manage_threads"], 1440), ([], 10080)):
        discord.deny(discord.general, *denied)
        place = await focus(discord.post(discord.alice, theirs, "/focus 1"))
        assert (place.address, theirs.auto_archive_minutes) == (
            discord.address(theirs, persona=True),
            minutes,
        )
    made = await focus(discord.general)
    assert [thread.id for thread in discord.threads()] == [theirs.id, made.thread_id]
    with pytest.raises(ChannelRefused, match="direct message"):
        await focus(discord.dm(discord.alice, "/focus 1"))


async def test_writes_go_to_the_bound_thread_while_bindings_are_on(discord, asked):
    bound = (await spawn(discord, asked)).place.address

    async def target(address, kind="reply", **keys):
        binding = address and Binding(
            **dict.fromkeys(["id", "account_id", "channel_id", "thread_id", "ticket_id", "agent_id"], "x"),
            **dict.fromkeys(["target_session_key", "label", "bound_by"], "x"),
            address=address,
            target_kind="subagent",
            bound_at=utcnow(),
        )
        event = DeliveryTargetEvent(
            ticket_id="x", kind=kind, requester=discord.address(asked), binding=binding
        )
        return await discord.connector(**keys).hooks().subagent_delivery_target(event)

    assert (await target(bound)).model_dump() == bound.model_dump()
    assert await target(None) is None
    assert await target(bound, "receipt") is None
    assert await target(bound, threadBindings={"enabled": False}) is None
    assert (
        await target(bound.model_copy(update={"thread": bound.thread.replace(SOURCE, "discord:work")}))
        is None
    )
