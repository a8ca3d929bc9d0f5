"""What metrics and progress displays read."""

from collections.abc import Sequence
from datetime import datetime

from sqlmodel import Session, col, func, select

from schemas.progress import Progress
from schemas.write import Write
from store import assignments, ledger
from store.tables import AssignmentRow, DispositionRow, TriggerRow, WriteRow


def queue_depths(session: Session) -> dict[str, int]:
    count = select(func.count())
    return {
        "assignments_waiting": session.exec(count.where(AssignmentRow.state == "pending")).one(),
        "assignments_running": session.exec(count.where(AssignmentRow.state == "running")).one(),
        "writes_pending": session.exec(count.where(WriteRow.status == "pending")).one(),
    }


def asked_at(session: Session, write: Write) -> Sequence[datetime]:
    """When the Triggers happened that a write answers, or is the receipt for."""
    query, address = select(TriggerRow.at), write.address
    if write.kind == "receipt" and address.message:
        query = query.where(TriggerRow.message_id == address.message, TriggerRow.source == address.source)
        return session.exec(query.order_by(col(TriggerRow.at).desc()).limit(1)).all()  # its last edit
    return session.exec(query.where(col(TriggerRow.id).in_(write.answers))).all()


def progress_of(session: Session, trigger_id: str) -> Progress:
    query = select(DispositionRow.ticket_id).where(DispositionRow.trigger_id == trigger_id)
    ticket_id = next(filter(None, session.exec(query.order_by(col(DispositionRow.at).desc()))), None)
    if any(reply.kind != "receipt" for reply in ledger.answers_to(session, trigger_id)):
        return Progress(stage="answered", ticket_id=ticket_id)
    if ticket_id is None:
        claim = session.exec(select(TriggerRow.claim).where(TriggerRow.id == trigger_id)).first()
        return Progress(stage="deciding" if claim else "unseen")
    if any(row.state == "running" for row in assignments.of_ticket(session, ticket_id, 1)):
        return Progress(stage="working", ticket_id=ticket_id)
    return Progress(stage="queued", ticket_id=ticket_id, notice=_disk_notice(session, ticket_id))


def _disk_notice(session: Session, ticket_id: str) -> str | None:
    """It answers nothing, so a caller who waits for a reply would not see it."""
    query = select(WriteRow).where(WriteRow.ticket_id == ticket_id).order_by(col(WriteRow.created_at).desc())
    last = session.exec(query.limit(1)).first()
    phrase = Write.model_validate_json(last.body).phrase if last else None
    return last.text if last and phrase and phrase.key == "waits_for_disk" else None
