"""The record of Triggers, their Dispositions and the Decisions that rest on them."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, bindparam
from sqlmodel import Session, col, delete, select, update

from schemas.base import utcnow
from schemas.decision import Decision, Disposition
from schemas.ids import SourceId, ThreadKey, digest
from schemas.trigger import Trigger
from store.db import dump, insert_new
from store.tables import DecisionRow, DispositionRow, PrunedRow, SearchRow, TicketRow, TriggerRow

LONGEST_EVAL = timedelta(hours=3)
MAX_UNDECIDED = 20

_PRUNED_AT = select(PrunedRow.pruned_at).where(PrunedRow.digest == bindparam("digest"))


def keep(session: Session, trigger: Trigger, claim: str | None = None) -> bool:
    """Store a Trigger unless it is or was there. Without a claim this does not mark it as seen."""
    new = insert_new(
        session,
        TriggerRow,
        id=trigger.id,
        source=trigger.source,
        thread=trigger.home,
        place=trigger.place,
        sender=trigger.sender,
        message_id=trigger.message_id,
        link=trigger.link,
        refers_to=trigger.refers_to,
        at=trigger.at,
        received_at=utcnow(),
        claim=claim,
        deleted=False,
        charged=False,
        body=dump(trigger),
    )
    # Only after the insert, which waits for a pruning of this row that is under way.
    if new and pruned_at(session, trigger.id):
        session.exec(delete(TriggerRow).where(col(TriggerRow.id) == trigger.id))
        return False
    return new


def tombstone_of(trigger_id: str) -> str:
    return digest(trigger_id, length=24)


def pruned_at(session: Session, trigger_id: str) -> datetime | None:
    return session.connection().scalar(_PRUNED_AT, {"digest": tombstone_of(trigger_id)})


def claim(session: Session, trigger: Trigger, token: str) -> bool:
    """False for a duplicate. A retry with the same token succeeds again."""
    if keep(session, trigger, token):
        return True
    ours = col(TriggerRow.claim).is_(None) | (col(TriggerRow.claim) == token)
    changed = session.exec(
        update(TriggerRow).where(col(TriggerRow.id) == trigger.id, ours).values(claim=token)
    )
    return bool(changed.rowcount)


def blank(session: Session, trigger_id: str) -> None:
    """Forget what a deleted message and its edits said."""
    for row in session.exec(select(TriggerRow).where(_is_form_of(trigger_id))):
        emptied = {"text": "", "context": (), "attachments": ()}
        row.body = dump(Trigger.model_validate_json(row.body).model_copy(update=emptied))
        row.deleted = True
    forms = forms_of(session, trigger_id)
    reached = select(DispositionRow.ticket_id).where(col(DispositionRow.trigger_id).in_(forms))
    subjects = [*forms, *filter(None, session.exec(reached))]
    for table in (TriggerRow, TicketRow):
        session.exec(update(table).where(col(table.id).in_(subjects)).values(is_indexed=None))
    session.exec(delete(SearchRow).where(col(SearchRow.subject).in_(subjects)))


def deleted(session: Session, trigger_ids: Sequence[str]) -> set[str]:
    """Those of these that their authors have deleted."""
    query = select(TriggerRow.id).where(col(TriggerRow.id).in_(trigger_ids), col(TriggerRow.deleted))
    return set(session.exec(query))


def get(session: Session, trigger_id: str) -> Trigger | None:
    row = session.get(TriggerRow, trigger_id)
    return Trigger.model_validate_json(row.body) if row else None


def is_claimed(session: Session, trigger_id: str) -> bool:
    """Whether a Thread has taken it, or an edit of it. One that is only kept may never have reached Temporal."""
    query = select(TriggerRow.id).where(_is_form_of(trigger_id), col(TriggerRow.claim).is_not(None))
    return session.exec(query).first() is not None


def latest_form(session: Session, trigger_id: str) -> Trigger | None:
    """A message, or its last edit, or its deletion. One that an edit first addressed to the agent is only that."""
    query = select(TriggerRow.body).where(_is_form_of(trigger_id))
    body = session.exec(query.order_by(col(TriggerRow.at).desc(), col(TriggerRow.id).desc())).first()
    return Trigger.model_validate_json(body) if body else None


def _is_form_of(trigger_id: str) -> ColumnElement[bool]:
    return (col(TriggerRow.id) == trigger_id) | (col(TriggerRow.refers_to) == trigger_id)


def by_message(session: Session, source: SourceId, message_id: str) -> Trigger | None:
    """The Trigger that a message first became, where its id is unique in the whole account. Else use `get`."""
    query = select(TriggerRow.body).where(
        TriggerRow.message_id == message_id, TriggerRow.source == source, col(TriggerRow.refers_to).is_(None)
    )
    body = session.exec(query).first()
    return Trigger.model_validate_json(body) if body else None


def latest_in(session: Session, thread: ThreadKey, limit: int) -> list[Trigger]:
    """A Thread's last Triggers, oldest first, without the deleted ones."""
    query = select(TriggerRow.body).where(TriggerRow.thread == thread, col(TriggerRow.deleted).is_(False))
    bodies = session.exec(query.order_by(col(TriggerRow.at).desc()).limit(limit)).all()
    return [Trigger.model_validate_json(body) for body in reversed(bodies)]


def readable_in(session: Session, thread: ThreadKey, limit: int, requester: str) -> list[Trigger]:
    """Those of `latest_in` that an agent may see: no commands, and no guests where they are kept quiet."""
    return readable_of(session, latest_in(session, thread, limit), requester)


def readable_of(session: Session, triggers: Iterable[Trigger], requester: str) -> list[Trigger]:
    found = [t for t in triggers if t.command is None and t.kind != "deletion"]
    standings = {
        d.trigger_id: d.standing for d in dispositions_of(session, [t.id for t in found]) if d.standing
    }

    def readable(trigger: Trigger) -> bool:
        if not trigger.by_person or trigger.sender == requester:
            return True
        standing = standings.get(trigger.id)
        return standing is not None and (standing.listed or standing.guests == "wake")

    return [trigger for trigger in found if readable(trigger)]


def undecided_before(session: Session, stop: Trigger) -> list[Trigger]:
    """Its sender's recent requests in its place, in other Threads, that have no Disposition yet."""
    judged = select(DispositionRow.id).where(DispositionRow.trigger_id == TriggerRow.id).exists()
    recent = (col(TriggerRow.sender) == stop.sender) & (col(TriggerRow.received_at) > utcnow() - LONGEST_EVAL)
    elsewhere = (col(TriggerRow.place) == stop.place) & (col(TriggerRow.thread) != stop.home)
    query = (
        select(TriggerRow.body)
        .where(recent, elsewhere, TriggerRow.at <= stop.at, ~judged)
        .limit(MAX_UNDECIDED)
    )
    found = [Trigger.model_validate_json(body) for body in session.exec(query)]
    return [other for other in found if other.addressed and other.command is None]


def forms_of(session: Session, trigger_id: str) -> list[str]:
    """The ids of a message and of its edits."""
    return [trigger_id, *session.exec(select(TriggerRow.id).where(TriggerRow.refers_to == trigger_id))]


def add_dispositions(session: Session, dispositions: Iterable[Disposition]) -> None:
    for item in dispositions:
        insert_new(
            session,
            DispositionRow,
            id=item.id,
            trigger_id=item.trigger_id,
            kind=item.kind,
            reason=item.reason.key,
            ticket_id=item.ticket_id,
            at=item.at,
            body=dump(item),
        )


def has_disposition(session: Session, disposition_id: str) -> bool:
    return session.get(DispositionRow, disposition_id) is not None


def dispositions_of(session: Session, trigger_ids: Sequence[str]) -> list[Disposition]:
    query = select(DispositionRow.body).where(col(DispositionRow.trigger_id).in_(trigger_ids))
    bodies = session.exec(query.order_by(col(DispositionRow.at), col(DispositionRow.id)))
    return [Disposition.model_validate_json(body) for body in bodies]


def add_decisions(session: Session, decisions: Iterable[Decision]) -> None:
    for item in decisions:
        insert_new(
            session,
            DecisionRow,
            id=item.id,
            trigger_id=item.trigger_id,
            kind=item.kind,
            ticket_id=item.ticket_id,
            would_accept=item.would_accept,
            at=item.at,
            body=dump(item),
        )


def decisions_on(session: Session, trigger_id: str) -> list[Decision]:
    query = select(DecisionRow.body).where(DecisionRow.trigger_id == trigger_id).order_by(col(DecisionRow.at))
    return [Decision.model_validate_json(body) for body in session.exec(query)]
