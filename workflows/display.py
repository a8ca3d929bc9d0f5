"""What the Temporal UI shows: summaries, details and search attributes. It reads the first two as Markdown."""

import re

from temporalio.common import SearchAttributeKey, SearchAttributePair

from schemas import calls, ids
from schemas.base import headline
from schemas.outbox import Call
from schemas.phrases.render import render
from schemas.runs import ThreadRun
from schemas.ticket import Ticket
from workflows.rules.story import moment

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&:@]")

_SUMMARIES: dict[type, str] = {
    calls.Assess: "Assess the batch",
    calls.CallEnded: "Hook: subagent ended",
    calls.CallSpawned: "Hook: subagent spawned",
    calls.CallSpawning: "Hook: subagent spawning",
    calls.CheckMandate: "Check the Mandate against the Policy",
    calls.CheckRevivable: "Look for a snapshot to revive",
    calls.CleanTicket: "Remove the directory",
    calls.Forward: "Signal a Thread that is not running",
    calls.LoadThread: "Load the memory",
    calls.LoadTicket: "Load the snapshot",
    calls.PrepareBinding: "Prepare a thread to bind",
    calls.RecordThread: "Record",
    calls.RecordTicket: "Record",
}


def _plain(text: str, limit: int = 60) -> str:
    """People's text, so that it can make no link, image or markup. Summaries are capped at 400 bytes."""
    return _MARKDOWN.sub(r"\\\g<0>", headline(text, limit))


def summary_of(request: Call) -> str:
    match request:
        case calls.Admit():
            return (
                f"Gate {len(request.arrivals)} Trigger(s)" if request.arrivals else "Check the Policy version"
            )
        case calls.RunAssignment():
            asked = next((item.trigger for item in reversed(request.inputs) if item.trigger), None)
            about = f", {_plain(asked.actor.name, 12)}: {_plain(asked.text, 36)}" if asked else ""
            return f"Assignment {request.number} to {_plain(request.agent_id, 20)}{about}"
        case calls.SettleAssignment():
            return f"Kill and settle Assignment {request.number}"
        case calls.Deliver():
            write = request.write
            words = write.text or (render(write.phrase) if write.phrase else "")
            return f"Deliver {write.kind}" + (f": {_plain(words, 40)}" if words else "")
    return _SUMMARIES[type(request)]


def ticket_summary(ticket: Ticket) -> str:
    return f"{_plain(ticket.mandate.sender.name, 20)} asked: {_plain(ticket.label)}"


def mandate_details(ticket: Ticket) -> str:
    mandate = ticket.mandate
    rules = f", rules {_plain(', '.join(mandate.matched_rules))}" if mandate.matched_rules else ""
    return (
        f"**Mandate** granted to {_plain(mandate.sender.name)} ({_plain(mandate.sender_key, 100)})"
        f" at {moment(mandate.granted_at)}\n\n"
        f"- Scope: {_plain(mandate.scope, 400)}\n"
        f"- Strength: {mandate.strength}{rules}\n"
        f"- Policy version: {mandate.policy_version}\n"
        f"- Received by: {_plain(mandate.via)}"
    )


def ticket_details(ticket: Ticket) -> str:
    lines = [
        f"**{ticket.phase.capitalize()}**: {_plain(ticket.label)}\n",
        f"- Agent: {_plain(ticket.agent.id)}, in {ticket.mode} mode, after {ticket.assignments} Assignment(s)",
        f"- Mandate: {ticket.mandate_standing}, of {_plain(ticket.mandate.sender.name)}",
        f"- Inputs waiting: {len(ticket.inputs)}",
    ]
    if ticket.binding:
        lines.append(f"- Bound to {_plain(ticket.binding.thread, 100)}")
    if ticket.attention:
        lines.append(f"- Attention: {_plain(ticket.attention.question, 200)}")
    lines.append(
        f"- Stopped by {_plain(ticket.stopped_by)}"
        if ticket.stopped_by
        else "- To stop it, cancel it or send the signal `stop`"
    )
    return "\n".join(lines)


def ticket_attributes(ticket: Ticket) -> list[SearchAttributePair[str]]:
    values = {
        ids.AGENT_ATTRIBUTE: ticket.agent.id,
        ids.PHASE_ATTRIBUTE: ticket.phase,
        ids.POLICY_ATTRIBUTE: ticket.mandate.policy_version,
        ids.SENDER_ATTRIBUTE: ticket.mandate.sender_key[:255],
        ids.THREAD_ATTRIBUTE: ticket.request.home[:255],
    }
    return [
        SearchAttributePair(SearchAttributeKey.for_keyword(name), value) for name, value in values.items()
    ]


def thread_details(run: ThreadRun) -> str:
    memory = run.memory
    lines = [f"**Thread** with {len(run.inbox) + len(run.routing) + len(run.waiting)} Trigger(s) in hand\n"]
    if binding := memory.binding:
        lines.append(
            f"- Bound to {binding.ticket_id}"
            + (f" until {moment(binding.expires_at)}" if binding.expires_at else "")
        )
    lines += [
        f"- {s.ticket.id} ({s.kind}, {s.ticket.phase}): {_plain(s.ticket.label)}"
        for s in memory.subscriptions[-10:]
    ]
    if memory.decisions:
        lines.append(
            f"- Last Decision: {memory.decisions[-1].kind}. {_plain(render(memory.decisions[-1].reason), 200)}"
        )
    return "\n".join(lines)
