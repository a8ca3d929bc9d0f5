"""A stop waits its turn in a Source's order, but not for long, and in a backlog it can overtake its request."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from gateway.kit.events import TOP_LEVEL
from gateway.kit.retry import is_outage, patiently
from schemas.ports import Inbox
from schemas.trigger import Trigger
from workflows.rules.commands import is_urgent, with_command

STOP_WAITS_SECONDS = 0.5
MAX_PAUSE_SECONDS = 1


async def send_ahead(
    read: Callable[[], Awaitable[Trigger | None]],
    inbox: Inbox,
    passes: Callable[[BaseException], bool] = is_outage,
) -> None:
    """Run this beside a message that may be a stop. Once its turn has come, cancel it or have `read` give None.

    A stop withdraws by time, so it may overtake. When it is sent again in its turn, that is a duplicate.
    """

    async def send() -> None:
        if (trigger := await read()) and is_urgent(with_command(trigger)):
            await inbox.submit([trigger])

    await asyncio.sleep(STOP_WAITS_SECONDS)
    await patiently(send, passes=passes, max_pause_seconds=MAX_PAUSE_SECONDS)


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
            alone = trigger.home == trigger.id
            request = last_request.get((trigger.sender, trigger.place))
            if command.name == "spawn" if command else trigger.addressed:
                last_request[trigger.sender, trigger.place] = trigger
            elif request and alone and command and is_urgent(read) and not command.target:
                reply_to = trigger.reply_to.model_copy(update={"thread": request.home})
                trigger = trigger.model_copy(update={"threads": request.threads, "reply_to": reply_to})
        joined.append(trigger)
    return joined
