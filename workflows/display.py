"""What the Temporal UI shows: summaries, details and search attributes. It reads the first two as Markdown."""

from temporalio.common import SearchAttributeKey, SearchAttributePair

from schemas import ids
from schemas.base import clip_bytes, plain
from schemas.phrases.render import render
from schemas.runs import ThreadRun
from schemas.ticket import Ticket
from workflows.rules.story import moment

MAX_SUMMARY_BYTES = 270  # Temporal allows 400, with the payload's metadata and what encryption adds


def fitted(summary: str) -> str:
    return clip_bytes(summary, MAX_SUMMARY_BYTES)


def ticket_summary(ticket: Ticket) -> str:
    return fitted(f"{plain(ticket.mandate.sender.name, 20)} asked: {plain(ticket.label)}")


def mandate_details(ticket: Ticket) -> str:
    mandate = ticket.mandate
    rules = f", rules {plain(', '.join(mandate.matched_rules))}" if mandate.matched_rules else ""
    return (
        f"**Mandate** granted to {plain(mandate.sender.name)} ({plain(mandate.sender_key, 100)})"
        f" at {moment(mandate.granted_at)}\n\n"
        f"- Scope: {plain(mandate.scope, 400)}\n"
        f"- Strength: {mandate.strength}{rules}\n"
        f"- Policy version: {mandate.policy_version}\n"
        f"- Received by: {plain(mandate.via)}"
    )


def ticket_details(ticket: Ticket) -> str:
    lines = [
        f"**{ticket.phase.capitalize()}**: {plain(ticket.label)}\n",
        f"- Agent: {plain(ticket.agent.id)}, in {ticket.mode} mode, after {ticket.assignments} Assignment(s)",
        f"- Mandate: {ticket.mandate_standing}, of {plain(ticket.mandate.sender.name)}",
        f"- Inputs waiting: {len(ticket.inputs)}",
    ]
    if ticket.binding:
        lines.append(f"- Bound to {plain(ticket.binding.thread, 100)}")
    if ticket.attention:
        lines.append(f"- Attention: {plain(ticket.attention.question, 200)}")
    lines.append(
        f"- Stopped by {plain(ticket.stopped_by)}"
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
        f"- {s.ticket.id} ({s.kind}, {s.ticket.phase}): {plain(s.ticket.label)}"
        for s in memory.subscriptions[-10:]
    ]
    if memory.decisions:
        lines.append(
            f"- Last Decision: {memory.decisions[-1].kind}. {plain(render(memory.decisions[-1].reason), 200)}"
        )
    return "\n".join(lines)
