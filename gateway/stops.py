"""For plugins that were written before the kit."""

from collections.abc import Awaitable, Callable, Sequence

from gateway.kit import stops
from gateway.kit.retry import is_outage
from schemas.ports import Inbox
from schemas.trigger import Trigger


async def send_ahead(
    read: Callable[[], Awaitable[Trigger | None]], inbox: Inbox, outages: Sequence[type[Exception]] = ()
) -> None:
    await stops.send_ahead(read, inbox, lambda error: is_outage(error) or isinstance(error, tuple(outages)))
