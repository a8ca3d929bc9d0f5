"""What a worker cannot read, as from a later release, costs only itself."""

from gateway.http.triggers import trigger_for
from gateway.http.wire import Message
from schemas.ids import THREAD_WORKFLOW, thread_workflow_id
from store import triggers
from tests.core.probes import AGENTS, assert_sound, in_phase, thread_state, ticket_workflow, tree_in
from tests.executors.rig import living
from tests.harness.waiting import eventually

HOME = "http:default:mixed"


def raw(own_id, text, **changes):
    trigger = trigger_for(Message(id=own_id, text=text, thread="mixed"))
    return trigger.model_dump(mode="json", exclude_none=True) | changes


async def send(s, *batch):
    await s.client.start_workflow(
        THREAD_WORKFLOW,
        {"key": HOME},
        id=thread_workflow_id(HOME),
        task_queue=s.deployment.settings.temporal.task_queue,
        start_signal="trigger",
        start_signal_args=[{"triggers": batch}],
    )


async def assert_told(s, trigger):
    reply = await s.reply(trigger["messageId"])
    assert reply.outcome == "refused" and "could not read" in reply.text

    def reasons():
        return [it.reason.key for it in s.store.read_now(triggers.dispositions_of, [trigger["id"]])]

    await eventually(lambda: "unreadable" in reasons())


async def test_an_unknown_command_takes_neither_a_message_nor_a_stop_with_it(stack, tmp_path):
    s = await stack({"agents": AGENTS})
    unknown = raw("unknown", "/teleport", command={"name": "teleport"})
    await send(s, unknown, {"id": "nonsense"}, raw("request", f"spawn {tmp_path}/tree; wait never"))
    tree = await tree_in(tmp_path / "tree")
    await assert_told(s, unknown)

    reaction = raw("reaction", "say never", kind="reaction")
    strange_quote = [{"relation": "dream", "author": "a", "text": "b"}]
    await send(s, reaction, raw("stop", "/stop", command={"name": "stop"}, context=strange_quote))
    await in_phase(s, (await eventually(s.tickets))[0].id, "stopped")
    await eventually(lambda: not living(tree))
    await assert_told(s, reaction)
    assert len(s.tickets()) == 1
    await assert_sound(s)


async def test_a_ticket_answers_for_what_it_cannot_read_and_takes_the_rest(stack):
    s = await stack({"agents": AGENTS})
    ticket = ticket_workflow(s, (await s.ask("say first", thread="mixed")).ticket_id)
    common = {"policyVersion": "v", "thread": HOME, "revive": True}

    def offer(trigger, **changes):
        return {"input": {"id": trigger["id"], "trigger": trigger, "authority": True, **changes}, **common}

    lost, order = raw("lost", "say never"), raw("order", "/teleport")
    await ticket.signal("input", args=[offer(lost, kind="dream"), offer(raw("kept", "say second"))])
    await ticket.signal("order", {"name": "teleport", "trigger": order, "policyVersion": "v"})
    assert (await s.reply("kept")).text == "second"
    await assert_told(s, lost)
    await assert_told(s, order)
    assert not (await thread_state(s, HOME)).routing
    await assert_sound(s)
