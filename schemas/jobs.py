"""What every job declares. A declaration that lacks a part fails as it is imported."""

import builtins
from abc import abstractmethod
from dataclasses import dataclass
from functools import cache
from inspect import isabstract
from types import NoneType
from typing import Any, ClassVar, Generic, TypeVar, get_args

from schemas.base import Value

R_co = TypeVar("R_co", covariant=True)


@dataclass(frozen=True)
class Retry:
    first_seconds: float = 1
    longest_seconds: float | None = None
    attempts: int = 0  # 0: until it works


ONCE = Retry(attempts=1)
A_FEW_TIMES = Retry(0.5, attempts=6)
# Our own crashes use up attempts too, and a request must outlast those and its service's outage.
FOR_HOURS = Retry(0.5, 60, attempts=300)
UNTIL_IT_WORKS = Retry(0.2, 10)


@dataclass(frozen=True)
class Timing:
    seconds: float  # for one attempt
    retry: Retry = UNTIL_IT_WORKS
    heartbeats: bool = False
    local_first: bool = False  # one short try inside the workflow task, which saves a round trip
    awaits_cancellation: bool = False  # its lane waits until a cancelled attempt has really ended


class Failed(Value):
    """The result of an activity that has run out of attempts."""

    error: str
    unclaimed: bool = False  # no worker took it up in time


class Effect(Value, Generic[R_co]):
    """What a job does, and in brackets the result that the rules get for it."""

    type: str

    long: ClassVar[bool] = False  # it may take long and cannot be handed over, so a handover waits for it
    resumable: ClassVar[bool] = False  # a handover cancels it, and the next run takes it up

    @property
    def is_stop(self) -> bool:
        """A stop does not wait for a handover."""
        return False

    @property
    def batch_key(self) -> str | None:
        """Jobs that share this and follow each other in a lane are done together."""
        return None

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if isinstance(name := cls.model_fields["type"].default, str):
            if problem := f"a `type` of its own, not {name!r}" if name in EFFECTS else cls._missing_part():
                raise TypeError(f"The job {cls.__name__} needs {problem}.")
            EFFECTS[name] = cls

    @classmethod
    def _missing_part(cls) -> str | None:
        return None if _results(cls) else "its result type in brackets after its base class"


class Call(Effect[R_co], Generic[R_co]):
    """A job that an activity does. Its `type` is the activity's name."""

    timing: ClassVar[Timing]

    @abstractmethod
    def summary(self) -> str:
        """For the Temporal UI, which reads it as Markdown."""

    @classmethod
    def activity_name(cls) -> str:
        return str(cls.model_fields["type"].default)

    @classmethod
    def result_type(cls) -> builtins.type[Any] | None:
        """What its activity returns."""
        return next((it for it in _results(cls) if it not in (Failed, NoneType)), None)

    @classmethod
    def _missing_part(cls) -> str | None:
        if not hasattr(cls, "timing"):
            return "a `timing`"
        if isabstract(cls):
            return "a `summary`"
        if cls.timing.retry.attempts and cls.result_type() and Failed not in _results(cls):
            return "`| Failed` in its result type, since its attempts can run out"
        return super()._missing_part()


EFFECTS: dict[str, type[Effect[Any]]] = {}  # by `type`


def declared_calls() -> list[type[Call[Any]]]:
    return [effect for effect in EFFECTS.values() if issubclass(effect, Call)]


@cache
def _results(effect: type[Effect[Any]]) -> tuple[type, ...]:
    for base in effect.__mro__:
        if issubclass(base, Effect) and (arguments := base.__pydantic_generic_metadata__["args"]):
            given = arguments[0] or NoneType
            return () if isinstance(given, TypeVar) else get_args(given) or (given,)
    return ()
