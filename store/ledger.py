"""The delivery ledger: every write, and each post that was begun or made for it."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlmodel import Session, col, delete, select, update

from schemas.address import Address
from schemas.base import utcnow
from schemas.ids import SourceId
from schemas.phrase import say
from schemas.phrases.render import render
from schemas.write import Part, Reply, Write, WriteStatus
from store import restores, triggers
from store.db import dump, insert_new, locked
from store.tables import AnswerRow, PostRow, WriteRow

MAX_KNOWN_POSTS = 500
MAX_UNCONFIRMED = 50


def get(session: Session, write_id: str) -> WriteRow | None:
    return session.get(WriteRow, write_id)


def enter(session: Session, write: Write, address: Address, text: str, *, held: bool, done: bool) -> WriteRow:
    """The first entry fixes a write's address and words, so that every retry sends the same parts."""
    now = utcnow()
    insert_new(
        session,
        WriteRow,
        id=write.id,
        ticket_id=write.ticket_id,
        kind=write.kind,
        status="delivered" if done else "pending",
        held=held,
        address=dump(address),
        text=text,
        created_at=now,
        finished_at=now if done else None,
        body=dump(write),
    )
    for trigger_id in write.answers:
        insert_new(session, AnswerRow, trigger_id=trigger_id, write_id=write.id)
    return session.get_one(WriteRow, write.id)


def begin_post(session: Session, write_id: str, part: Part) -> tuple[PostRow, bool] | None:
    """The part's entry, and whether it is new. None: the write is no longer to be made."""
    if (row := locked(session, WriteRow, write_id)).status != "pending":
        return None
    doubt = restores.may_be_posted_since(session, row.body)  # then it is read back, as after a crash
    new = insert_new(
        session,
        PostRow,
        key=part.key,
        write_id=write_id,
        source=part.address.source,
        lane=part.address.destination,
        thread=part.address.thread,
        ticket_id=part.ticket_id,
        begun_at=doubt or utcnow(),
    )
    return session.get_one(PostRow, part.key), new and not doubt


def posted(session: Session, key: str, message_id: str) -> None:
    session.exec(update(PostRow).where(col(PostRow.key) == key).values(message_id=message_id))


def forget_post(session: Session, key: str) -> None:
    """The service refused it, so there is nothing to read back."""
    session.exec(delete(PostRow).where(col(PostRow.key) == key, col(PostRow.message_id).is_(None)))


def known_posts(session: Session, destination: str, since: datetime) -> list[str]:
    query = select(PostRow.message_id).where(PostRow.lane == destination, PostRow.begun_at >= since)
    return [
        found for found in session.exec(query.order_by(col(PostRow.begun_at)).limit(MAX_KNOWN_POSTS)) if found
    ]


def unconfirmed(session: Session, destination: str) -> list[tuple[PostRow, WriteRow]]:
    """Posts that were begun and whose ids are not known yet, newest first."""
    query = (
        select(PostRow, WriteRow)
        .join(WriteRow, col(WriteRow.id) == PostRow.write_id)
        .where(PostRow.lane == destination, col(PostRow.message_id).is_(None))
    )
    return list(session.exec(query.order_by(col(PostRow.begun_at).desc()).limit(MAX_UNCONFIRMED)))


def post_in(session: Session, destination: str, message_id: str) -> PostRow | None:
    """Which Thread and Ticket one of our own messages belongs to."""
    query = select(PostRow).where(PostRow.message_id == message_id, PostRow.lane == destination)
    return session.exec(query).first()


def find_post(session: Session, source: SourceId, message_id: str) -> PostRow | None:
    """Only for a service whose ids are unique in the whole account. `post_in` is right for any."""
    return session.exec(
        select(PostRow).where(PostRow.message_id == message_id, PostRow.source == source)
    ).first()


def count_failure(session: Session, write_id: str, error: str) -> int:
    row = locked(session, WriteRow, write_id)
    row.attempts, row.error = row.attempts + 1, error
    return row.attempts


def redirect(session: Session, write_id: str, address: Address, text: str, error: str) -> WriteRow:
    row = locked(session, WriteRow, write_id)
    row.address, row.text, row.attempts, row.error = dump(address), text, 0, error
    return row


def finish(session: Session, write_id: str, status: WriteStatus, error: str | None = None) -> WriteRow:
    row = locked(session, WriteRow, write_id)
    if row.status == "pending":  # a stop may have dropped it meanwhile
        row.status, row.error, row.finished_at = status, error or row.error, utcnow()
    return row


def drop(session: Session, write_ids: Iterable[str]) -> None:
    wanted = col(WriteRow.id).in_(list(write_ids)) & (col(WriteRow.status) == "pending")
    session.exec(update(WriteRow).where(wanted).values(status="dropped", finished_at=utcnow()))


def reopen(session: Session, write_id: str) -> Write | None:
    """Make an undelivered write pending again. Parts that were posted stay posted."""
    row = session.get(WriteRow, write_id, with_for_update=True, populate_existing=True)
    if row is None or row.status != "undelivered":
        return None
    row.status, row.attempts, row.finished_at = "pending", 0, None
    return Write.model_validate_json(row.body)


def undelivered(session: Session, limit: int) -> Sequence[WriteRow]:
    query = select(WriteRow).where(WriteRow.status == "undelivered").order_by(col(WriteRow.created_at).desc())
    return session.exec(query.limit(limit)).all()


def answers_to(session: Session, trigger_id: str) -> list[Reply]:
    """The responses to a Trigger, oldest first. A receipt is among them only where it is in words."""
    query = select(WriteRow).join(AnswerRow, col(AnswerRow.write_id) == WriteRow.id)
    query = query.where(AnswerRow.trigger_id == trigger_id).order_by(col(WriteRow.created_at))
    return [reply_of(row) for row in session.exec(query)] or _in_place_of_pruned(session, trigger_id)


def _in_place_of_pruned(session: Session, trigger_id: str) -> list[Reply]:
    """Whoever sends it again would otherwise wait for ever."""
    if (at := triggers.pruned_at(session, trigger_id)) is None:
        return []
    text = render(say("record_pruned"))
    return [Reply(write_id="pruned", kind="notice", text=text, outcome="refused", status="delivered", at=at)]


def of_ticket(session: Session, ticket_id: str, limit: int) -> list[Reply]:
    """Its last writes, oldest first."""
    query = select(WriteRow).where(WriteRow.ticket_id == ticket_id).order_by(col(WriteRow.created_at).desc())
    return [reply_of(row) for row in session.exec(query.limit(limit))][::-1]


def reply_of(row: WriteRow) -> Reply:
    write = Write.model_validate_json(row.body)
    return Reply.model_validate(
        {
            "write_id": row.id,
            "kind": row.kind,
            "text": row.text,
            "outcome": write.outcome,
            "status": row.status,
            "ticket_id": row.ticket_id,
            "choices": write.choices,
            "file": write.file,
            "held": row.held,
            "at": row.created_at,
        }
    )
