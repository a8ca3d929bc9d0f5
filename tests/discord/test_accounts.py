"""Several bots in one gateway, each with its own settings."""

from datetime import timedelta

import pytest

from schemas.settings.root import Settings
from tests.discord.team import (
    BOUND,
    answer_to,
    binding_of,
    by_slash,
    by_typing,
    shown,
    start_session,
    unbound,
)
from tests.harness.waiting import eventually


@pytest.mark.parametrize(
    ("key", "default", "values"),
    [
        ("enabled", True, (False, True, False)),
        ("ttlHours", 24, (1, 0, 0.5)),
        ("idleHours", 0, (1, 0, 0.5)),
        ("spawnSubagentSessions", False, (True, False, True)),
    ],
)
def test_each_key_resolves_by_account_then_channel_then_session(key, default, values):
    for levels, expected in enumerate((default, *values)):
        # The levels that leave this key alone set another, which must not hide it.
        other = {"idleHours" if key == "ttlHours" else "ttlHours": 7}
        session, channel, account = (
            {"threadBindings": {key: value} if level < levels else other}
            for level, value in enumerate(values)
        )
        discord = channel | {"accounts": {"work": account | {"token": "t"}}}
        settings = Settings.model_validate({"session": session, "channels": {"discord": discord}})
        assert settings.binding_terms("discord:work").model_dump(by_alias=True)[key] == expected


async def test_an_account_has_one_id_everywhere_and_outlives_one_that_fails(discord, deploy):
    alice, work = discord.alice, discord.add_bot("Work")
    accounts = {
        " My Work! ": {"token": work.token, "threadBindings": {"ttlHours": 2}},
        "broken": {"token": "not-the-token"},
    }
    session = {"session": {"threadBindings": {"idleHours": 5, "ttlHours": 9}}}
    s = await deploy(session, threadBindings=BOUND | {"ttlHours": 3}, accounts=accounts)
    await discord.connected(work)
    default, thread = await start_session(discord, s), await start_session(discord, s, bot=work)

    # Routing, and the binding's look-up.
    binding = binding_of(s, thread)
    assert (binding.account_id, binding.thread) == ("my-work", f"discord:my-work:{thread.id}")
    for each, hours in (binding, 2), (binding_of(s, default), 3):
        assert (each.expires_at - each.bound_at, each.idle_hours) == (timedelta(hours=hours), 5)
    # Delivery.
    answer = await answer_to(discord, discord.post(alice, thread, "turns"), "turn 2")
    assert answer.application_id == work.application_id
    assert discord.posts(thread, "is listening")[0].author is work
    # Commands.
    refused = await discord.slash(discord.bob, thread, "unfocus", bot=work)
    await shown(refused, "channels.discord.accounts.my-work.allowFrom")
    await by_slash(discord, thread, "unfocus", "not a bound thread")
    await by_slash(discord, thread, "session ttl", "stays bound for 2h", bot=work)
    await by_slash(discord, thread, "unfocus", "no longer bound", bot=work)
    await unbound(s, thread)
    assert len(s.tickets()) == 2 and binding_of(s, default)


async def test_the_kill_switch_turns_off_redirects_commands_and_new_threads(discord, deploy):
    s, alice, general = await deploy(threadBindings=BOUND), discord.alice, discord.general
    thread = await start_session(discord, s)
    s.configure({"session": {"threadBindings": {"enabled": False}}})
    await s.worker.restart()

    key = "channels.discord.threadBindings.enabled"
    for command, options in ("focus", {"target": "1"}), ("unfocus", {}), ("session ttl", {}):
        assert key in await by_typing(discord, thread, command, "unavailable", **options)
    await by_slash(discord, general, "spawn", key, task="turns", thread=True)
    assert (await answer_to(discord, discord.mention(alice, thread, "turns"), "turn 2")).author is discord.bot
    await answer_to(discord, discord.mention(alice, general, "say in place"), "in place")
    assert discord.threads() == [thread]
    await eventually(lambda: len(s.tickets()) == 2)
