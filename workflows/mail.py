"""Reads signals. Raising would wedge the workflow, so what cannot be read is answered for, or else logged."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, get_args

from temporalio import workflow
from temporalio.common import RawValue

from schemas.base import Value
from schemas.signals import Stop, ThreadSignal, TicketSignal, Unreadable
from schemas.versions import SECOND_RULES, rules_needed
from workflows.rules.salvage import salvage
from workflows.versions import RulesVersion

Kinds = dict[str, type[Value]]


def _by_name(union: Any) -> Kinds:
    sent = (model for model in get_args(get_args(union)[0]) if model is not Unreadable)
    return {model.model_fields["type"].default: model for model in sent}


THREAD_SIGNALS = _by_name(ThreadSignal)
TICKET_SIGNALS = _by_name(TicketSignal)


def read(kinds: Kinds, name: str, args: Sequence[RawValue], rules: RulesVersion) -> list[Value]:
    """Each argument is a signal of its own. A stop counts whatever came with it."""
    kind = kinds.get(name)
    at_least: list[Value] = [Stop()] if kind is Stop else []
    whole = [_whole(kind, arg, rules) for arg in args]
    if all(whole):
        return [signal for signal in whole if signal] or at_least
    workflow.logger.warning("The signal %r is unknown, or some of its input cannot be read", name)
    signals = [
        signal
        for arg, readable in zip(args, whole, strict=True)
        for signal in ([readable] if readable else salvage(kind, _decoded(arg, None), rules.own))
    ]
    if signals and not rules.insist_on(SECOND_RULES):
        signals = []  # 0.1.0 dropped them all
    return signals or at_least


def _whole(kind: type[Value] | None, arg: RawValue, rules: RulesVersion) -> Value | None:
    signal: Value | None = _decoded(arg, kind) if kind else None
    return signal if signal and (rules.newest or rules.insist_on(rules_needed(signal))) else None


def _decoded(arg: RawValue, kind: type[Value] | None) -> Any:
    with suppress(KeyError, RuntimeError, TypeError, ValueError):
        return workflow.payload_converter().from_payloads([arg.payload], [kind] if kind else None)[0]
    return None
