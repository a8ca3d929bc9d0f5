"""A chat's backlog, in which a stop must be able to overtake its request."""

from collections.abc import Iterable

from schemas.ids import scoped
from schemas.trigger import Trigger
from workflows.rules.commands import is_urgent, with_command

TOP_LEVEL = "text"  # the `place` in an Address's `extra` where each message starts a Thread


def with_stops_joined(in_order: Iterable[Trigger]) -> list[Trigger]:
    """At a channel's top level a stop has a Thread of its own, from which it could overtake nothing,
    so one that names no target joins the Thread of its sender's last request there.
    """
    joined: list[Trigger] = []
    last_request: dict[tuple[str, str], Trigger] = {}
    for trigger in in_order:
        read = with_command(trigger)
        command = read.command
        if trigger.reply_to.extra.get("place") == TOP_LEVEL and trigger.kind == "message":
            alone = trigger.home == scoped(trigger.source, trigger.message_id or "")
            request = last_request.get((trigger.sender, trigger.place))
            if command.name == "spawn" if command else trigger.addressed:
                last_request[trigger.sender, trigger.place] = trigger
            elif request and alone and command and is_urgent(read) and not command.target:
                reply_to = trigger.reply_to.model_copy(update={"thread": request.home})
                trigger = trigger.model_copy(update={"threads": request.threads, "reply_to": reply_to})
        joined.append(trigger)
    return joined
