"""Turns the API's requests into Triggers."""

from datetime import timedelta

from gateway.http.wire import Message, new_id
from schemas.address import Address
from schemas.base import utcnow
from schemas.ids import digest, scoped, source_id
from schemas.mandate import Actor
from schemas.settings.http import OPERATOR
from schemas.trigger import Command, Trigger

SOURCE = source_id("http", None)
PLACE = "api"
HELD_FOR = timedelta(days=1)


def trigger_for(message: Message, command: Command | None = None) -> Trigger:
    own_id = message.id or new_id()
    name = message.thread or f"ask-{digest(own_id)}"
    home, now = scoped(SOURCE, name), utcnow()
    return Trigger(
        id=scoped(SOURCE, own_id),
        threads=(home,),
        places=(name, PLACE),
        actor=Actor(id=OPERATOR, name=OPERATOR),
        text=message.text,
        at=now,
        via="HTTP API",
        reply_to=Address(thread=home, channel=name),
        message_id=own_id,
        addressed=True,
        command=command,
        held_until=now + HELD_FOR,  # the caller is waiting, so even a refusal gets a response
    )
