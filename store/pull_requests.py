"""The pull requests that Tickets were asked on, opened or pushed to. Their account's gateway is the one writer."""

from sqlmodel import Session, col, select

from schemas.pull_request import CheckResult, PullRecord
from store import threads
from store.db import dump
from store.tables import PullRequestRow, SubscriptionRow


def of_ticket(session: Session, ticket_id: str) -> list[PullRecord]:
    query = select(PullRequestRow.body).where(
        SubscriptionRow.ticket_id == ticket_id, SubscriptionRow.thread == PullRequestRow.thread
    )
    return [
        PullRecord.model_validate_json(it) for it in session.exec(query.order_by(col(PullRequestRow.thread)))
    ]


def save(session: Session, record: PullRecord, is_asked_on: bool) -> None:
    """Its checks stay as they are. One that no Ticket has to do with is not kept."""
    if known := _get(session, record.thread):
        _put(session, record.model_copy(update={"checks": known.checks}))
    elif is_asked_on or threads.subscribed(session, [record.thread]):
        _put(session, record)


def save_checks(session: Session, record: PullRecord, checks: tuple[CheckResult, ...]) -> None:
    """`record` may be older than the one that is kept."""
    _put(session, (_get(session, record.thread) or record).model_copy(update={"checks": checks}))


def _get(session: Session, thread: str) -> PullRecord | None:
    row = session.get(PullRequestRow, thread, with_for_update=True)
    return PullRecord.model_validate_json(row.body) if row else None


def _put(session: Session, record: PullRecord) -> None:
    session.merge(PullRequestRow(thread=record.thread, body=dump(record)))
