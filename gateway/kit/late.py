"""An event that a service sends again, minutes later, may be of a message that has been deleted since."""

from typing import Any

from gateway.kit.events import Message
from gateway.kit.service import ChatService
from schemas.ports import ChannelRefused


async def is_deleted(service: ChatService[Any], message: Message[Any]) -> bool:
    """Whether the history says so, or goes on without it. In doubt it is not, so that nothing is lost."""
    try:
        message = await service.located(message)
        async for listed in service.messages_after(message.place, message.position - 1):
            if listed.id == message.id:
                return listed.deleted
            if listed.position > message.position:
                return service.gapless or message.at < await service.now() - service.history_lag
    except Exception as error:
        if not (isinstance(error, ChannelRefused) or service.is_outage(error)):
            raise
    return False
