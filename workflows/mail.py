"""Reads signals. One that cannot be read is logged and dropped, since raising would wedge the workflow."""

from collections.abc import Sequence
from typing import Any, get_args

from temporalio import workflow
from temporalio.common import RawValue

from schemas.signals import ThreadSignal, TicketSignal


def _by_name(union: Any) -> dict[str, type]:
    return {model.model_fields["type"].default: model for model in get_args(get_args(union)[0])}


THREAD_SIGNALS = _by_name(ThreadSignal)
TICKET_SIGNALS = _by_name(TicketSignal)


def read(known: dict[str, type], name: str, args: Sequence[RawValue]) -> list[Any]:
    """Each argument is a signal of its own."""
    try:
        return [workflow.payload_converter().from_payload(arg.payload, known[name]) for arg in args]
    except (KeyError, RuntimeError, TypeError, ValueError):
        workflow.logger.warning("The signal %r is unknown, or its input is malformed", name)
        return []
