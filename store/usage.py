"""What has been used up: tokens and cost, and each sender's allowance of messages."""

from datetime import datetime, time, timedelta
from typing import Any
from uuid import uuid4

from sqlalchemy import Select, String, Subquery, cast, literal, null, union_all
from sqlalchemy import select as select_columns
from sqlmodel import Session, col, func, select, update

from schemas.base import utcnow
from schemas.report import Usage
from schemas.spend import ASSESSOR, Grouping, Spend, Total
from schemas.trigger import Trigger
from store.db import hold, insert_new, is_sqlite
from store.tables import AssessmentRow, AssignmentRow, TriggerRow


def record(session: Session, assignment_id: str, usage: Usage) -> None:
    """The turn's total so far, whatever has become of the turn."""
    row = session.get_one(AssignmentRow, assignment_id)
    row.input_tokens, row.output_tokens = usage.input_tokens, usage.output_tokens
    row.cost_usd = usage.cost_usd


def note_repo(session: Session, assignment_id: str, repo: str) -> None:
    session.exec(update(AssignmentRow).where(col(AssignmentRow.id) == assignment_id).values(repo=repo))


def record_assessment(session: Session, sender: str, usage: Usage) -> None:
    """One call of the assessor's model, for the sender of the Trigger that its Decision rests on."""
    used = usage.model_dump(by_alias=False)
    insert_new(session, AssessmentRow, id=uuid4().hex, sender=sender, started_at=utcnow(), **used)


def today(session: Session, sender: str | None = None) -> Usage:
    """What counts towards the daily budgets."""
    return between(session, _midnight(0), _midnight(-1), sender)


def between(session: Session, start: datetime, end: datetime, sender: str | None = None) -> Usage:
    """By agents alone."""
    started = col(AssignmentRow.started_at)
    query = select_columns(*_sums(AssignmentRow)).where(started >= start, started < end)
    if sender:
        query = query.where(col(AssignmentRow.sender) == sender)
    return Usage.model_validate(session.connection().execute(query).mappings().one())


def by_day(session: Session, days: int) -> list[Spend]:
    """Today and the days before it, newest first."""
    spent = _spent(session, days)
    day, agent, sender = spent.c.day, spent.c.agent, spent.c.sender
    query = (
        select_columns(day, agent, sender, func.count().label("turns"), *_sums(spent.c))
        .group_by(day, agent, sender)
        .order_by(day.desc(), agent, sender)
    )
    return [Spend.model_validate(row) for row in session.connection().execute(query).mappings()]


def totals(session: Session, days: int, by: Grouping) -> list[Total]:
    """Days come newest first, and the others with the most tokens first."""
    spent = _spent(session, days)
    key, tokens = spent.c[by], spent.c.input_tokens + spent.c.output_tokens
    assessing = spent.c.agent == ASSESSOR
    query = (
        select_columns(
            cast(key, String).label("key"),
            func.count().filter(~assessing).label("turns"),
            func.coalesce(func.sum(tokens).filter(assessing), 0).label("assessor_tokens"),
            *_sums(spent.c),
        )
        .group_by(key)
        .order_by(key.desc() if by == "day" else func.sum(tokens).desc(), key)
    )
    found = [Total.model_validate(row) for row in session.connection().execute(query).mappings()]
    if by != "sender":
        return found
    return [total.model_copy(update={"name": _name_of(session, total.key)}) for total in found]


def _spent(session: Session, days: int) -> Subquery:
    """Each turn and each assessment."""

    def of(table: Any, agent: Any, repo: Any) -> Select[Any]:
        # PostgreSQL would take the day in the connection's time zone; SQLite holds UTC as text.
        in_utc = table.started_at if is_sqlite(session) else func.timezone("UTC", table.started_at)
        about = func.date(in_utc).label("day"), agent.label("agent"), repo.label("repo"), table.sender
        query = select_columns(*about, table.input_tokens, table.output_tokens, table.cost_usd)
        return query.where(table.started_at >= _midnight(days - 1))

    turns = of(AssignmentRow, AssignmentRow.agent, AssignmentRow.repo)
    return union_all(turns, of(AssessmentRow, literal(ASSESSOR), null())).subquery()


def _sums(columns: Any) -> tuple[Any, ...]:
    return (
        func.coalesce(func.sum(columns.input_tokens), 0).label("input_tokens"),
        func.coalesce(func.sum(columns.output_tokens), 0).label("output_tokens"),
        func.sum(columns.cost_usd).label("cost_usd"),
    )


def _name_of(session: Session, sender: str | None) -> str | None:
    query = select(TriggerRow.body).where(TriggerRow.sender == sender)
    body = session.exec(query.order_by(col(TriggerRow.received_at).desc()).limit(1)).first()
    return Trigger.model_validate_json(body).actor.name if body else None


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
