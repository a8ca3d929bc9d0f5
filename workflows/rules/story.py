"""Tells a Story in plain words, one phrase to a line."""

from datetime import UTC, datetime

from schemas.base import headline
from schemas.phrase import Phrase, say
from schemas.story import Story


def moment(at: datetime) -> str:
    return at.astimezone(UTC).strftime("%Y-%m-%d %H:%M UTC")


def tell(story: Story, *, quote: bool = True) -> list[Phrase]:
    """Without `quote` it leaves out what people and agents wrote, for a reader who may not have seen it."""
    trigger = story.trigger
    lines = [say("why_received", sender=trigger.actor.name, at=moment(trigger.at), via=trigger.via)]
    if story.deleted:
        lines.append(say("why_deleted"))
    elif quote and trigger.text:
        lines.append(say("why_text", text=headline(trigger.text, 120)))
    if not story.dispositions:
        lines.append(say("why_pending"))
    standing = None
    for disposition in story.dispositions:
        if disposition.standing and disposition.standing != standing:
            standing = disposition.standing
            lines += [
                say(f"why_{standing.strength or 'not_admitted'}", version=standing.policy_version),
                standing.reason,
            ]
        if standing is None or disposition.reason != standing.reason:
            lines.append(disposition.reason)
    for ticket in story.tickets:
        mandate = ticket.mandate
        lines += [
            say("why_ticket", ticket=ticket.id, agent=ticket.agent.id, phase=ticket.phase),
            say(
                "why_mandate",
                sender=mandate.sender.name,
                strength=mandate.strength,
                version=mandate.policy_version,
                standing=ticket.mandate_standing,
            ),
        ]
    for turn in story.assignments:
        key = "why_turn_reported" if turn.report else f"why_turn_{turn.ending or turn.state}"
        lines.append(say(key, number=turn.number, report=turn.report or ""))
    for write in story.writes:
        if write.kind not in ("silence", "receipt"):
            text = headline(write.text or (write.file.name if write.file else ""), 80) if quote else "…"
            key = "why_pending_write" if write.status == "pending" else f"why_{write.status}"
            lines.append(say(key, text=text, at=moment(write.at), write=write.write_id))
    return lines
