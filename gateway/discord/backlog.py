"""Triggers that have gathered in one lane, and go to Temporal together."""

from collections.abc import Iterable

from gateway.backlog import with_stops_joined
from schemas.trigger import Trigger


def in_order(triggers: Iterable[Trigger]) -> list[Trigger]:
    return with_stops_joined(sorted(triggers, key=lambda it: (it.at, int(it.message_id or 0))))
