"""A chore: work that a process repeats beside its main job."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import datetime

from schemas.base import Value


@dataclass(frozen=True)
class Chore:
    name: str  # it begins a sentence of `doctor`'s
    do: Callable[[], Awaitable[object]]  # one round, which raises if it fails
    every_seconds: float | None  # None: once it has worked, it is done
    first_seconds: float | None = None  # before the first round; by default as between rounds


class ChoreTrouble(Value):
    chore: str
    process: str
    failures: int  # in a row
    error: str
    at: datetime  # of the last
