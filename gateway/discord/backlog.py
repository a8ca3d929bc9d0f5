"""Triggers that have gathered in one lane, and go to Temporal together."""

from collections.abc import Iterable

from schemas.ids import scoped
from schemas.trigger import Trigger
from workflows.rules.commands import URGENT, with_command


def in_order(triggers: Iterable[Trigger]) -> list[Trigger]:
    """By time. At a channel's top level a stop has a Thread of its own, from which it could overtake nothing,
    so one that names no target joins the Thread of its sender's last request here.
    """
    ordered: list[Trigger] = []
    last_request: dict[str, Trigger] = {}
    for trigger in sorted(triggers, key=lambda it: (it.at, int(it.message_id or 0))):
        command = with_command(trigger).command
        if trigger.reply_to.extra.get("place") == "text" and trigger.kind == "message":
            alone = trigger.home == scoped(trigger.source, trigger.message_id or "")
            request = last_request.get(trigger.sender)
            if command.name == "spawn" if command else trigger.addressed:
                last_request[trigger.sender] = trigger
            elif request and alone and command and command.name in URGENT and not command.target:
                reply_to = trigger.reply_to.model_copy(update={"thread": request.home})
                trigger = trigger.model_copy(update={"threads": request.threads, "reply_to": reply_to})
        ordered.append(trigger)
    return ordered
