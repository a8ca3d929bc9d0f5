"""Ties each declared job to the one method that performs it."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from temporalio import activity

import schemas.calls  # noqa: F401  (it declares the jobs)
from schemas.jobs import Call, declared_calls

R = TypeVar("R")
S = TypeVar("S")

_METHODS: dict[type[Call[Any]], Callable[..., Any]] = {}


def performs(
    job: type[Call[R]],
) -> Callable[[Callable[[S, Any], Awaitable[R]]], Callable[[S, Any], Awaitable[R]]]:
    """Makes a method the job's activity. mypy checks that it returns the declared result."""

    def register(method: Callable[[S, Any], Awaitable[R]]) -> Callable[[S, Any], Awaitable[R]]:
        _METHODS[job] = activity.defn(name=job.activity_name())(method)
        return method

    return register


def require_activities() -> None:
    """Call it once the activities' modules are imported. A job with no activity would be retried for ever."""
    if missing := [job.__name__ for job in declared_calls() if job not in _METHODS]:
        raise ImportError(f"No method has `@performs(...)` for {', '.join(missing)}.")


def activities_of(*owners: object) -> dict[type[Call[Any]], Callable[..., Any]]:
    """Every job's activity, bound to the one of these objects that has it."""
    bound = {
        job: getattr(owner, method.__name__)
        for job, method in _METHODS.items()
        for owner in owners
        if getattr(type(owner), method.__name__, None) is method
    }
    if missing := [method.__qualname__ for job, method in _METHODS.items() if job not in bound]:
        raise TypeError(f"The worker was given no object for {', '.join(missing)}.")
    return bound
