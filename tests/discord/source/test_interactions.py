"""Slash commands and buttons."""

from datetime import timedelta
from typing import get_args

from gateway.discord import interactions, slash
from gateway.kit import buttons
from schemas.trigger import Command, CommandName
from schemas.write import Write
from store import ledger
from tests.discord.source.listening import key


def respond(listener, trigger, text):
    write = Write(id=text, kind="notice", address=trigger.reply_to, answers=(trigger.id,))
    listener.store.write_now(ledger.enter, write, write.address, text, held=True, done=True)


async def test_commands_are_registered_only_when_they_differ(discord, listener):
    def count(method):
        return sum(call.status == 200 for call in discord.calls(method, "/applications/*/commands"))

    await listener.start()
    await listener.until(lambda: count("PUT") == 1)
    registered = discord.bot.commands[None]
    assert len(registered) == len(slash.COMMANDS) == len(get_args(CommandName))
    await listener.stop()
    await listener.start()
    await listener.until(lambda: count("GET") == 2)
    await listener.trigger(await discord.slash(discord.alice, discord.general, "agents"))
    assert (count("GET"), count("PUT")) == (2, 1)

    await listener.stop()
    next(it for it in registered if it["name"] == "focus")["options"][0]["required"] = False
    await listener.start()
    await listener.until(lambda: count("PUT") == 2)


async def test_a_command_is_submitted_and_its_response_shown_privately(discord, listener):
    alice, general = discord.alice, discord.general
    thread = discord.start_thread(alice, general)
    await listener.start()

    asked = await discord.slash(alice, thread, "session ttl", duration="2h")
    trigger = await listener.trigger(asked)
    assert (trigger.command, trigger.via) == (Command(name="session_ttl", duration="2h"), "slash command")
    assert (trigger.home, trigger.reply_to.message) == (key(thread), None)
    respond(listener, trigger, "@everyone two hours")
    await discord.until(lambda: asked.answers == ["@everyone two hours"])
    assert asked.original.ephemeral and not asked.original.pings
    lines = [f"line {number}" for number in range(500)]
    respond(listener, trigger, "\n".join(lines))
    await discord.until(lambda: "\n".join(asked.answers).splitlines()[1:] == lines)
    assert len(asked.followups) == 2 and all(message.ephemeral for message in asked.followups)
    await listener.trigger(discord.post(alice, thread, "the thread is heard from now on"))

    asked = await discord.slash(alice, general, "spawn", task="/stop the  bleeding", thread=True, mode="run")
    spawn = await listener.trigger(asked)
    assert (spawn.command, spawn.text) == (
        Command(name="spawn", thread=True, mode="run"),
        "/stop the  bleeding",
    )
    assert spawn.threads == (key(asked), key(general))
    assert asked.token not in spawn.model_dump_json()
    assert (await listener.trigger(await discord.slash(alice, discord.dm_channel(alice), "why"))).direct


async def test_the_sender_learns_when_temporal_or_the_worker_is_away(discord, listener, monkeypatch):
    monkeypatch.setattr(interactions, "HOLD", timedelta(0))
    monkeypatch.setattr(buttons, "GRACE", timedelta(seconds=0.1))
    await listener.start()
    queued = await discord.slash(discord.alice, discord.general, "agents")
    assert "queued" in (await discord.until(lambda: queued.answers))[0]
    listener.available = False
    lost = await discord.slash(discord.alice, discord.general, "agents")
    assert "nothing was done" in (await discord.until(lambda: lost.answers))[0]


async def test_only_a_stop_goes_ahead_when_discord_refuses_the_acknowledgement(
    discord, listener, monkeypatch
):
    monkeypatch.setattr("gateway.kit.stops.STOP_WAITS_SECONDS", 3600)
    await listener.start()
    fault = discord.fail("POST", "/interactions/**", 404, code=10062, times=None)
    await discord.slash(discord.alice, discord.general, "spawn", task="work")
    await discord.until(lambda: fault.hits)
    stop = await listener.trigger(await discord.slash(discord.alice, discord.general, "stop"))
    assert listener.triggers == [stop] and stop.held_until is None


async def test_a_private_response_does_not_turn_its_thread_into_a_dm(discord, listener):
    alice = discord.alice
    thread = discord.start_thread(alice, discord.general)
    await listener.start()
    discord.post(alice, thread, "we should drop the database")
    asked = await discord.slash(alice, thread, "agents")
    respond(listener, await listener.trigger(asked), "none")
    await discord.until(lambda: asked.answers)
    await listener.trigger(discord.post(alice, thread, "later"))
    dm = await listener.trigger(discord.dm(alice, "a real one"))
    assert [it for it in listener.triggers if it.direct] == [dm]
    assert not discord.calls("GET", f"/channels/{thread.id}/messages")


async def test_a_stop_does_not_wait_for_a_slow_acknowledgement(discord, listener, monkeypatch):
    monkeypatch.setattr("gateway.kit.stops.STOP_WAITS_SECONDS", 0)
    await listener.start()
    slow = discord.hold("POST", "/interactions/**", times=None)
    spawn = await discord.slash(discord.alice, discord.general, "spawn", task="work")
    asked = await discord.slash(discord.alice, discord.general, "stop")
    stop = await listener.trigger(asked)
    assert listener.triggers == [stop]

    slow.release()
    respond(listener, stop, "Stopped")
    await discord.until(lambda: asked.answers == ["Stopped"])
    await listener.trigger(spawn)
