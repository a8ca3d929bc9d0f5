"""Tokens and cost by day, by sender and by repository, for the panel's charts."""

from collections import Counter, defaultdict
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from sqlalchemy import null
from sqlalchemy import select as select_columns
from sqlmodel import Session, func

from schemas.base import utcnow
from schemas.mandate import NO_REPO
from store.tables import AssessmentRow, AssignmentRow


class Used(NamedTuple):
    turns: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def plus(self, other: "Used") -> "Used":
        return Used._make(map(sum, zip(self, other, strict=True)))


class Spent(NamedTuple):
    """The assessor's tokens are included, with no turn and no repository. No repository is the key ""."""

    days: dict[date, Used]  # oldest first
    totals: dict[str, dict[str, Used]]  # by "sender" and by "repo"
    daily: dict[str, dict[date, Counter[str]]]  # likewise, in tokens


def of_days(session: Session, count: int) -> Spent:
    now, day = utcnow(), timedelta(days=1)
    starts = [datetime.combine(now.date(), time(), now.tzinfo) - ago * day for ago in reversed(range(count))]
    found = Spent(
        {start.date(): Used() for start in starts},
        {by: defaultdict(Used) for by in ("sender", "repo")},
        {by: {start.date(): Counter() for start in starts} for by in ("sender", "repo")},
    )
    for start in starts:  # a day at a time, so that each database's own idea of a date plays no part
        rows = _grouped(session, AssignmentRow, AssignmentRow.repo, 1, start, start + day)
        for sender, repo, *sums in (*rows, *_grouped(session, AssessmentRow, None, 0, start, start + day)):
            used = Used(int(sums[0]), int(sums[1]), int(sums[2]), sums[3] or 0)
            found.days[start.date()] = found.days[start.date()].plus(used)
            for by, key in (("sender", sender or ""), ("repo", "" if repo == NO_REPO else repo or "")):
                found.totals[by][key] = found.totals[by][key].plus(used)
                found.daily[by][start.date()][key] += used.tokens
    return found


def _grouped(
    session: Session, table: Any, repo: Any, turns: int, start: datetime, end: datetime
) -> list[Any]:
    sums = map(func.sum, (table.input_tokens, table.output_tokens, table.cost_usd))
    query = select_columns(table.sender, null() if repo is None else repo, func.count() * turns, *sums)
    query = query.where(table.started_at >= start, table.started_at < end)
    return list(session.connection().execute(query.group_by(table.sender, *([] if repo is None else [repo]))))
