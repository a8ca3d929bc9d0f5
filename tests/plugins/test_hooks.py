"""A plugin's hooks, in a real worker."""

import asyncio
from collections import defaultdict

import pytest

from schemas import hooks
from schemas.ids import ticket_id_for, ticket_workflow_id
from store import threads
from tests.agents.scripted_acp import COMMAND, call
from tests.discord.conftest import discord as discord
from tests.harness.waiting import eventually

SHELL = {"executor": "command", "command": ["sh"]}


class Recorder(hooks.Hooks):
    def __init__(self):
        self.events = defaultdict(list)

    async def subagent_spawning(self, event):
        self.events[event.subagent.ticket_id].append(event)

    async def subagent_delivery_target(self, event):
        self.events[event.ticket_id].append(event)

    subagent_spawned = subagent_ended = subagent_spawning

    def endings(self, ticket_id):
        return [event for event in self.events[ticket_id] if isinstance(event, hooks.EndedEvent)]


class Unruly(hooks.Hooks):
    """It does what a Ticket's label says."""

    async def subagent_spawning(self, event):
        match event.subagent.label:
            case "refuse":
                return hooks.SpawningResult(status="error", error="Not on a Friday.")
            case "raise":
                raise RuntimeError("private detail")
            case "misreturn":
                return {"status": "error"}
            case "hang":
                try:
                    await asyncio.Event().wait()
                finally:
                    await asyncio.Event().wait()  # even once it is cancelled

    async def subagent_spawned(self, event):
        await asyncio.Event().wait()

    async def subagent_delivery_target(self, event):
        return hooks.DeliveryTarget(thread="no such form")

    async def subagent_ended(self, event):
        raise RuntimeError


@pytest.fixture
def install(monkeypatch):
    """A Recorder is the last plugin."""

    def install(*plugins):
        recorder = Recorder()
        monkeypatch.setattr("gateway.kinds.plugin_hooks", lambda: [*plugins, recorder])
        return recorder

    return install


async def test_every_ending_is_announced_once(stack, install):
    recorder = install()
    agents = {
        "main": SHELL,
        "hasty": SHELL | {"timeoutSeconds": 0.2},
        "acp": {"executor": "acp", "command": COMMAND},
    }
    s = await stack({"agents": agents, "cleanup": {"idleTicketHours": 0.0001, "checkSeconds": 0.2}})
    requests = {
        "ready": ("echo hello", "completed"),
        "failed": ("exit 1", "failed"),
        "timeout": ("/spawn sleep 600 agent:hasty", "failed"),
        "dropped": (f"/spawn {call('report', kind='dropped', text='no')} agent:acp", "dropped"),
        "idle": ("/spawn silent agent:acp", "idle"),
        "stop": ("sleep 600", "stopped"),
        "terminate": ("sleep 600", "terminated"),
        "cancel": ("sleep 600", "terminated"),
    }
    ids = {
        name: ticket_id_for((await s.post(text, thread=name)).trigger_id)
        for name, (text, _) in requests.items()
    }
    await eventually(
        lambda: all(
            (ticket := s.ticket(ids[name])) and ticket.phase == "working"
            for name in ("stop", "terminate", "cancel")
        )
    )
    await s.post("/stop", thread="stop")
    await s.client.get_workflow_handle(ticket_workflow_id(ids["terminate"])).terminate()
    await s.client.get_workflow_handle(ticket_workflow_id(ids["cancel"])).cancel()
    await eventually(lambda: all(map(recorder.endings, ids.values())), "an ending of each")

    # A revival ends again. By then the periodic check has also seen the cancelled workflow.
    await s.ask("sleep 0.5; echo again", thread="ready")
    await eventually(lambda: len(recorder.endings(ids["ready"])) == 2)
    reasons = {name: [event.reason for event in recorder.endings(id)] for name, id in ids.items()}
    assert reasons == {name: [why] for name, (_, why) in requests.items()} | {"ready": ["completed"] * 2}
    assert len({event.id for event in recorder.endings(ids["ready"])}) == 2

    first = {type(event): event for event in reversed(recorder.events[ids["ready"]])}
    subagent = first[hooks.SpawningEvent].subagent
    assert (subagent.session_key, subagent.mode) == (f"agent:main:subagent:{ids['ready']}", "run")
    assert first[hooks.SpawnedEvent].subagent == first[hooks.EndedEvent].subagent == subagent
    assert first[hooks.DeliveryTargetEvent].requester == subagent.requester
    assert subagent.requester.thread == "http:default:ready"


async def test_a_hook_that_refuses_raises_or_hangs_leaves_nothing_behind(discord, stack, install):
    recorder = install(Unruly())
    errors = {
        "refuse": "Not on a Friday.",
        "raise": "Unruly failed with RuntimeError",
        "misreturn": "Unruly failed with TypeError",
        "hang": "session.hookTimeoutSeconds",
    }
    account = discord.config(allowFrom=[discord.alice.id], threadBindings={"spawnSubagentSessions": True})
    s = await stack({"channels": {"discord": account}, "session": {"hookTimeoutSeconds": 1}})
    await discord.connected()
    asked = [discord.mention(discord.alice, discord.general, text) for text in errors]
    survivor = await s.post("echo unharmed")
    for error in errors.values():
        assert "private" not in (await discord.wait_for_post(discord.general, error)).content
    refused = [ticket_id_for(f"discord:default:{message.id}") for message in asked]
    await eventually(lambda: all(map(recorder.endings, refused)))

    # The other three hooks cannot harm a Ticket, or keep it from the next plugin.
    reply = await s.reply(survivor)
    assert reply.text == "unharmed"
    await eventually(lambda: recorder.endings(reply.ticket_id))
    await eventually(lambda: [ticket.id for ticket in s.tickets()] == [reply.ticket_id])
    assert [[event.reason for event in recorder.endings(id)] for id in refused] == [["spawn_failed"]] * 4
    assert (discord.threads(), s.store.read_now(threads.bindings)) == ([], [])
    await s.stop()  # with the hook that hangs still there


async def test_a_redirect_is_merged_over_the_requesters_address(discord, stack, install):
    redirects = []

    class Redirecting(hooks.Hooks):
        async def subagent_delivery_target(self, event):
            return redirects[-1] if event.kind == "reply" else None

    install(Redirecting())
    alice, general, results = discord.alice, discord.general, discord.add_channel("results")
    await stack({"channels": {"discord": discord.config(allowFrom=[alice.id])}})
    await discord.connected()

    redirects.append(hooks.DeliveryTarget(channel=str(results.id)))
    discord.mention(alice, general, "echo kept > note; echo moved")
    moved = await discord.wait_for_post(results, "moved")
    assert moved.reply_to is None and not discord.posts(general, "moved")

    # The Thread was not replaced, so a reply in the other channel still finds the Ticket.
    redirects.append(hooks.DeliveryTarget(message=str(moved.id)))
    discord.reply(alice, moved, "cat note")
    assert (await discord.wait_for_post(results, "kept")).reply_to == moved
