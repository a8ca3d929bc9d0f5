"""A stop waits its turn in a Source's order, but not for long."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from schemas.ports import ChannelUnavailable, Inbox, InboxUnavailable
from schemas.trigger import Trigger
from store.db import StoreUnavailable
from workflows.rules.commands import is_urgent, with_command

STOP_WAITS_SECONDS = 0.5
RETRY_SECONDS = 1


async def send_ahead(
    read: Callable[[], Awaitable[Trigger | None]], inbox: Inbox, outages: Sequence[type[Exception]] = ()
) -> None:
    """Run this beside a message that may be a stop. Once its turn has come, cancel it or have `read` give None.

    A stop withdraws by time, so it may overtake. When it is sent again in its turn, that is a duplicate.
    """
    passing: tuple[type[Exception], ...] = (ChannelUnavailable, InboxUnavailable, StoreUnavailable, *outages)
    pause = STOP_WAITS_SECONDS
    while True:
        await asyncio.sleep(pause)
        try:
            if (trigger := await read()) and is_urgent(with_command(trigger)):
                await inbox.submit([trigger])
            return
        except passing as error:
            asked = error.retry_after_seconds if isinstance(error, ChannelUnavailable) else None
            pause = asked or RETRY_SECONDS
