"""Removes what is older than a cutoff and that nothing needs. Each step looks at one batch, and says where to go on."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import tuple_
from sqlalchemy.orm import aliased
from sqlmodel import Session, col, delete, select, update

from schemas.base import utcnow
from schemas.ids import ThreadKey
from schemas.thread import ThreadMemory
from schemas.ticket import OPEN_PHASES
from store import titles
from store.db import hold, insert_new
from store.tables import (
    AnswerRow,
    AssessmentRow,
    AssignmentRow,
    BindingRow,
    BlobRow,
    CheckpointRow,
    DecisionRow,
    DismissalRow,
    DispositionRow,
    PlaceRow,
    PostRow,
    ProposalRow,
    PrunedRow,
    PullRequestRow,
    SearchRow,
    SubscriptionRow,
    ThreadRow,
    TicketLinkRow,
    TicketRow,
    TranscriptRow,
    TriggerRow,
    WriteRow,
)
from store.triggers import tombstone_of

BATCH = 100
REVIVAL_TAKES = timedelta(minutes=10)  # a Trigger this new may be on its way to a closed Ticket

_OWED = col(WriteRow.status).in_(("pending", "undelivered"))


class Cursor(NamedTuple):
    at: datetime
    id: str


def prune_tickets(session: Session, before: datetime, after: Cursor | None) -> Cursor | None:
    batch, cursor = _batch(session, TicketRow.created_at, TicketRow.id, before, after)
    for ticket_id in batch:
        hold(session, "ticket", ticket_id)
    kin = aliased(TicketRow)
    lately = select(TriggerRow.id).where(
        SubscriptionRow.ticket_id == TicketRow.id,
        TriggerRow.thread == SubscriptionRow.thread,
        TriggerRow.received_at > utcnow() - REVIVAL_TAKES,
    )
    query = select(TicketRow.id, TicketRow.place, TicketRow.number).where(
        col(TicketRow.id).in_(batch),
        col(TicketRow.closed),
        TicketRow.changed_at < before,
        ~select(BindingRow.thread).where(BindingRow.ticket_id == TicketRow.id).exists(),
        ~select(WriteRow.id).where(WriteRow.ticket_id == TicketRow.id, _OWED).exists(),
        # A parent may yet read its child's Report, and a stop of the parent must reach an open child.
        ~select(kin.id).where(kin.id == TicketRow.parent_id).exists(),
        ~select(kin.id).where(kin.parent_id == TicketRow.id, col(kin.phase).in_(OPEN_PHASES)).exists(),
        ~lately.exists(),
    )
    rows = session.exec(query).all()
    for _, place, number in rows:
        if not insert_new(session, PlaceRow, place=place, number=number):
            lower = (col(PlaceRow.place) == place) & (col(PlaceRow.number) < number)
            session.exec(update(PlaceRow).where(lower).values(number=number))
    ids = [ticket_id for ticket_id, _, _ in rows]
    threads = session.exec(
        select(SubscriptionRow.thread).where(col(SubscriptionRow.ticket_id).in_(ids))
    ).all()
    _delete(session, ids, TicketRow.id, AssignmentRow.ticket_id, BlobRow.ticket_id, SubscriptionRow.ticket_id)
    _delete(
        session,
        ids,
        SearchRow.subject,
        DismissalRow.subject,
        TicketLinkRow.ticket_id,
        CheckpointRow.ticket_id,
    )
    _delete(session, ids, TranscriptRow.ticket_id, ProposalRow.ticket_id)
    _prune_threads(session, threads)
    return cursor


def prune_triggers(session: Session, before: datetime, after: Cursor | None) -> Cursor | None:
    batch, cursor = _batch(session, TriggerRow.received_at, TriggerRow.id, before, after)
    judged = select(DispositionRow.id).where(DispositionRow.trigger_id == TriggerRow.id)
    answers = select(AnswerRow.write_id).where(AnswerRow.trigger_id == TriggerRow.id)
    query = select(TriggerRow.id, TriggerRow.thread).where(
        col(TriggerRow.id).in_(batch),
        judged.exists(),
        ~judged.where(DispositionRow.at >= before).exists(),
        ~judged.where(DispositionRow.ticket_id == TicketRow.id).exists(),
        ~answers.where(WriteRow.id == AnswerRow.write_id, _OWED).exists(),
    )
    homes = dict(session.exec(query).all())
    memories = session.exec(select(ThreadRow.body).where(col(ThreadRow.key).in_(set(homes.values()))))
    shelved = {it.id for body in memories for it in ThreadMemory.model_validate_json(body).shelved}
    ids, now = sorted(homes.keys() - shelved), utcnow()
    for trigger_id in ids:
        insert_new(session, PrunedRow, digest=tombstone_of(trigger_id), pruned_at=now)
    _delete(session, ids, TriggerRow.id, DispositionRow.trigger_id, DecisionRow.trigger_id, SearchRow.subject)
    _prune_threads(session, set(homes.values()))
    return cursor


def prune_writes(session: Session, before: datetime, after: Cursor | None) -> Cursor | None:
    batch, cursor = _batch(session, WriteRow.created_at, WriteRow.id, before, after)
    answered = select(AnswerRow.trigger_id).where(
        AnswerRow.write_id == WriteRow.id, TriggerRow.id == AnswerRow.trigger_id
    )
    query = select(WriteRow.id).where(
        col(WriteRow.id).in_(batch),
        ~_OWED,
        ~select(TicketRow.id).where(TicketRow.id == WriteRow.ticket_id).exists(),
        ~answered.exists(),
    )
    _delete(
        session,
        session.exec(query).all(),
        WriteRow.id,
        PostRow.write_id,
        AnswerRow.write_id,
        DismissalRow.subject,
    )
    return cursor


def prune_blobs(session: Session, before: datetime, _after: Cursor | None) -> Cursor | None:
    """Those of no Ticket, such as the files of a request that was refused."""
    owned = select(TicketRow.id).where(TicketRow.id == BlobRow.ticket_id).exists()
    ids = session.exec(select(BlobRow.id).where(~owned, BlobRow.created_at < before).limit(BATCH)).all()
    _delete(session, ids, BlobRow.id)
    return Cursor(before, "") if len(ids) == BATCH else None


def prune_assessments(session: Session, before: datetime, after: Cursor | None) -> Cursor | None:
    batch, cursor = _batch(session, AssessmentRow.started_at, AssessmentRow.id, before, after)
    _delete(session, batch, AssessmentRow.id)
    return cursor


STEPS = (
    prune_tickets,
    prune_triggers,
    prune_writes,
    prune_assessments,
    prune_blobs,
)  # each frees rows for the next


def _prune_threads(session: Session, keys: Collection[ThreadKey]) -> None:
    """Those of these of which nothing else is left."""
    query = select(ThreadRow.key).where(
        col(ThreadRow.key).in_(keys),
        ~select(TriggerRow.id).where(TriggerRow.thread == ThreadRow.key).exists(),
        ~select(BindingRow.thread).where(BindingRow.thread == ThreadRow.key).exists(),
        ~select(TicketRow.id)
        .where(SubscriptionRow.thread == ThreadRow.key, TicketRow.id == SubscriptionRow.ticket_id)
        .exists(),
    )
    gone = session.exec(query).all()
    _delete(session, gone, ThreadRow.key, SubscriptionRow.thread, PullRequestRow.thread)
    titles.forget(session, gone)


def _batch(
    session: Session, at: Any, key: Any, before: datetime, after: Cursor | None
) -> tuple[list[str], Cursor | None]:
    hold(session, "prune")  # two workers take turns
    query = select(at, key).where(at < before).order_by(at, key).limit(BATCH)
    rows = session.exec(query.where(at >= after.at, tuple_(at, key) > after) if after else query).all()
    return [row[1] for row in rows], Cursor(*rows[-1]) if len(rows) == BATCH else None


def _delete(session: Session, keys: Collection[str], *columns: Any) -> None:
    for column in columns if keys else ():
        session.connection().execute(delete(column.class_).where(column.in_(keys)))
