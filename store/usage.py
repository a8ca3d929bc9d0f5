"""What has been used up: the tokens and cost of Assignments, and each sender's allowance of messages."""

from datetime import datetime, time, timedelta

from sqlalchemy import select as select_columns
from sqlmodel import Session, col, func, select

from schemas.base import utcnow
from schemas.report import Usage
from schemas.spend import Spend
from schemas.trigger import Trigger
from store.db import hold, is_sqlite
from store.tables import AssignmentRow, TriggerRow

_SUMS = (
    func.coalesce(func.sum(AssignmentRow.input_tokens), 0).label("input_tokens"),
    func.coalesce(func.sum(AssignmentRow.output_tokens), 0).label("output_tokens"),
    func.sum(AssignmentRow.cost_usd).label("cost_usd"),
)


def record(session: Session, assignment_id: str, usage: Usage) -> None:
    """The turn's total so far, whatever has become of the turn."""
    row = session.get_one(AssignmentRow, assignment_id)
    row.input_tokens, row.output_tokens = usage.input_tokens, usage.output_tokens
    row.cost_usd = usage.cost_usd


def today(session: Session) -> Usage:
    return between(session, _midnight(0), _midnight(-1))


def between(session: Session, start: datetime, end: datetime) -> Usage:
    started = col(AssignmentRow.started_at)
    query = select_columns(*_SUMS).where(started >= start, started < end)
    return Usage.model_validate(session.connection().execute(query).mappings().one())


def by_day(session: Session, days: int) -> list[Spend]:
    """Today and the days before it, newest first."""
    started = col(AssignmentRow.started_at)
    # PostgreSQL would take the day in the connection's time zone; SQLite holds UTC as text.
    in_utc = started if is_sqlite(session) else func.timezone("UTC", started)
    day, agent, sender = func.date(in_utc).label("day"), col(AssignmentRow.agent), col(AssignmentRow.sender)
    query = (
        select_columns(day, agent, sender, func.count().label("turns"), *_SUMS)
        .where(started >= _midnight(days - 1))
        .group_by(day, agent, sender)
        .order_by(day.desc(), agent, sender)
    )
    return [Spend.model_validate(row) for row in session.connection().execute(query).mappings()]


def charge(session: Session, trigger: Trigger, allowance: int, window: timedelta) -> bool:
    """Count a stored Trigger against its sender's allowance. False: it is used up. A retry counts once."""
    hold(session, "allowance", trigger.sender)
    row, since = session.get_one(TriggerRow, trigger.id), trigger.at - window
    if not row.charged:
        # By when they were written, so that a backlog after downtime does not pass for a burst.
        used = select(func.count()).where(
            TriggerRow.sender == trigger.sender,
            TriggerRow.received_at > since,
            TriggerRow.at > since,
            col(TriggerRow.charged),
        )
        row.charged = session.exec(used).one() < allowance
    return row.charged


def _midnight(days_ago: int) -> datetime:
    now = utcnow()
    return datetime.combine(now.date() - timedelta(days=days_ago), time(), now.tzinfo)
