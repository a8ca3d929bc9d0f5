"""The geometry of a stacked bar plot, in per cent of its height. A template draws it as SVG."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import count
from typing import NamedTuple

MAX_SERIES = 5
OTHER = "(other)"

_ROUND_TOPS = (2, 3, 4, 5, 6, 8, 10, 12, 16)  # their halves are round too


class Piece(NamedTuple):
    series: str
    value: int
    top: float
    height: float


class Plot(NamedTuple):
    bars: dict[date, list[Piece]]
    totals: dict[str, int]  # by series
    ceiling: int


def stacked(days: Mapping[date, Mapping[str, int]], series: Sequence[str]) -> Plot:
    highest = max(sum(values.values()) for values in days.values())
    tops = (top * 10**power for power in count() for top in _ROUND_TOPS)
    ceiling = next(top for top in tops if top >= highest and top % 2 == 0)
    bars: dict[date, list[Piece]] = {}
    for day, values in days.items():
        top, bars[day] = 100.0, []
        for name in series:
            height = 100 * values.get(name, 0) / ceiling
            top -= height
            bars[day].append(Piece(name, values.get(name, 0), round(top, 2), round(height, 2)))
    totals = {name: sum(values.get(name, 0) for values in days.values()) for name in series}
    return Plot(bars, totals, ceiling)


def largest(days: Mapping[date, Counter[str]]) -> Plot:
    """The largest series, and all the rest as one."""
    series = [name for name, _ in sum(days.values(), Counter[str]()).most_common(MAX_SERIES)]
    kept = {day: {name: values[name] for name in series} for day, values in days.items()}
    whole = {
        day: kept[day] | {OTHER: values.total() - sum(kept[day].values())} for day, values in days.items()
    }
    return stacked(whole, [*series, OTHER])
