"""Five-field cron lines. They are read here, so that a bad one is a config error and needs no server."""

import calendar
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from itertools import islice, product
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
_TERM = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>[1-9]\d?))?", re.ASCII)
_LEAP_YEAR = 2000
_LOOK_AHEAD_DAYS = 41 * 366  # a 29 February on a given weekday can be that far off


class Cron(NamedTuple):
    minutes: frozenset[int]
    hours: frozenset[int]
    days: frozenset[int]
    months: frozenset[int]
    weekdays: frozenset[int]  # 0 is Sunday
    either_day: bool  # both day fields are restricted, so a day that matches one of them counts


def parse_cron(line: str) -> Cron:
    """Raises ValueError, whose message names the fix."""
    fields = _SHORTHANDS.get(line.strip(), line).lower().split()
    if len(fields) != 5:
        raise ValueError('give five fields (minute, hour, day, month, weekday), such as "0 9 * * mon-fri"')
    minute, hour, day, month, weekday = fields
    cron = Cron(
        _values(minute, "minute", 0, 59),
        _values(hour, "hour", 0, 23),
        _values(day, "day", 1, 31),
        _values(month, "month", 1, 12, _MONTHS),
        frozenset(value % 7 for value in _values(weekday, "weekday", 0, 7, _WEEKDAYS)),
        not day.startswith("*") and not weekday.startswith("*"),
    )
    longest = max(calendar.monthrange(_LEAP_YEAR, month)[1] for month in cron.months)
    if min(cron.days) > longest and not cron.either_day:
        raise ValueError(f"none of its months has a day {min(cron.days)}; choose an earlier day")
    return cron


def checked_cron(line: str) -> str:
    parse_cron(line)
    return line


def checked_zone(zone: str) -> str:
    if zone not in available_timezones() - {"localtime"}:
        raise ValueError(f"{zone!r} is not a time zone; use an IANA name, such as Europe/Berlin")
    return zone


def next_times(line: str, zone: str, after: datetime, limit: int) -> list[datetime]:
    """For people to check a schedule before Temporal has it. A time that the clocks jump over is left out."""
    cron, tz = parse_cron(line), ZoneInfo(zone)
    first = after.astimezone(tz).date()

    def times() -> Iterator[datetime]:
        for day in (first + timedelta(days=offset) for offset in range(_LOOK_AHEAD_DAYS)):
            for hour, minute in (
                product(sorted(cron.hours), sorted(cron.minutes)) if _is_due(cron, day) else ()
            ):
                at = datetime.combine(day, time(hour, minute), tz)
                if at > after and at.astimezone(UTC).astimezone(tz).time() == at.time():
                    yield at

    return list(islice(times(), limit))


def _is_due(cron: Cron, day: date) -> bool:
    matches = day.day in cron.days, day.isoweekday() % 7 in cron.weekdays
    return day.month in cron.months and (any(matches) if cron.either_day else all(matches))


def _values(field: str, what: str, low: int, high: int, names: tuple[str, ...] = ()) -> frozenset[int]:
    known = {name: low + index for index, name in enumerate(names)}
    known |= {text: value for value in range(low, high + 1) for text in (f"{value}", f"{value:02}")}
    found: set[int] = set()
    for term in field.split(","):
        match = _TERM.fullmatch(term)
        if not match or any(end and end not in known for end in match.group("first", "last")):
            raise ValueError(f"cannot read {term!r} as the {what}; use {low} to {high}, a range, * or */N")
        first = known.get(match["first"], low)
        last = known.get(match["last"], first if match["first"] and not match["step"] else high)
        if match["last"] == "sun" and first > 0:
            last = high
        if last < first:
            raise ValueError(f"the {what} range {term!r} runs backwards; write it as two, with a comma")
        found.update(range(first, last + 1, int(match["step"] or 1)))
    return frozenset(found)
