"""Tells a Story in plain words, one phrase to a line."""

from collections.abc import Iterator
from datetime import UTC, datetime

from schemas.base import headline, last_line
from schemas.decision import Disposition
from schemas.phrase import Phrase, say
from schemas.story import Story, WriteRecord
from schemas.ticket import Ticket
from workflows.rules.sight import labelled


def moment(at: datetime, *, in_utc: bool = True) -> str:
    local = at.astimezone(UTC) if in_utc else at
    return f"{local:%Y-%m-%d %H:%M} UTC" + (local.isoformat()[-6:] if local.utcoffset() else "")


def read_moment(text: str) -> datetime:
    """Of what `moment` wrote. Raises ValueError."""
    local, _, offset = text.partition(" UTC")
    return datetime.fromisoformat(local + (offset or "Z"))


def tell(story: Story, *, quote: bool = True) -> list[Phrase]:
    """Without `quote` it leaves out what people and agents wrote, for a reader who may not have seen it."""
    trigger = story.trigger
    lines = [say("why_received", sender=trigger.actor.name, at=moment(trigger.at), via=trigger.via)]
    if story.deleted:
        lines.append(say("why_deleted"))
    elif quote and trigger.text:
        lines.append(say("why_text", text=headline(trigger.text, 120)))
    retell = quote and not story.deleted  # a scope or a model's reason may repeat the message
    lines += _dispositions(story, retell) if story.dispositions else [say("why_pending")]
    for ticket in story.tickets:
        lines += _ticket(story, ticket, retell)
    for write in story.writes:
        lines += _write(write, quote)
    return lines


def _dispositions(story: Story, retell: bool) -> Iterator[Phrase]:
    decisions = {decision.id: decision.kind for decision in story.decisions}
    standing, form = None, story.trigger.id
    for disposition in story.dispositions:
        reason = disposition.reason
        if reason.key == "deletion" and story.deleted:
            continue
        if disposition.trigger_id != form:
            form = disposition.trigger_id
            yield say("why_edited")
        if disposition.standing and _only_needed_listing(story, disposition):
            yield say("why_command_listed")
        elif disposition.standing and disposition.standing != standing:
            standing = disposition.standing
            yield say(f"why_{standing.strength or 'not_admitted'}", version=standing.policy_version)
            yield standing.reason
        if disposition.decision_id in decisions:
            yield say("why_decision", decision=decisions[disposition.decision_id])
        elif disposition.decision_id:
            yield say("why_in_batch")
        if standing is None or reason != standing.reason:
            yield reason if retell else labelled(say(reason.key, **(reason.params | {"because": ""})), "…")


def _only_needed_listing(story: Story, disposition: Disposition) -> bool:
    """The gate's verdict is about starting work with the place's agent, which no other command does."""
    command, standing = story.trigger.command, disposition.standing
    return bool(command and command.name != "spawn" and standing and standing.listed)


def _ticket(story: Story, ticket: Ticket, retell: bool) -> Iterator[Phrase]:
    mandate = ticket.mandate
    yield say("why_ticket", ticket=ticket.id, agent=ticket.agent.id, phase=ticket.phase)
    if ticket.stopped_by:
        yield say("why_stopped_by", by=ticket.stopped_by)
    yield say(
        "why_mandate",
        sender=mandate.sender.name,
        strength=mandate.strength,
        version=mandate.policy_version,
        standing=ticket.mandate_standing,
    )
    if retell and mandate.trigger_id == story.trigger.id and mandate.scope != story.trigger.text:
        yield say("why_scope", text=headline(mandate.scope, 120))
    for turn in story.assignments:
        if turn.ticket_id == ticket.id:
            key = "why_turn_reported" if turn.report else f"why_turn_{turn.ending or turn.state}"
            yield say(key, number=turn.number, report=turn.report or "")


def _write(write: WriteRecord, quote: bool) -> Iterator[Phrase]:
    if write.kind == "receipt" and not write.text:
        refused = say("why_no_receipt", error=write.error).because(write.cause)
        yield refused if write.error else say("why_receipt")
    elif write.kind not in ("silence", "receipt"):
        summary = last_line if write.outcome == "failed" else headline
        text = summary(write.text or (write.file.name if write.file else ""), 80) if quote else "…"
        key = "why_pending_write" if write.status == "pending" else f"why_{write.status}"
        yield say(key, text=text, at=moment(write.finished_at or write.at), write=write.write_id)
        if write.error and write.status in ("pending", "undelivered"):
            yield say("why_write_error", error=write.error).because(write.cause)
