"""The panel's actions as Triggers. All come from the `http` Source's operator, and pass its gate."""

from datetime import timedelta

from schemas.address import Address
from schemas.base import utcnow
from schemas.binding import Binding
from schemas.fingerprint import stable_json
from schemas.ids import ThreadKey, digest, scoped, source_id
from schemas.mandate import Actor
from schemas.report import Attention
from schemas.settings.http import OPERATOR
from schemas.ticket import Ticket
from schemas.trigger import Command, Quote, Trigger

SOURCE = source_id("http", None)
API_PLACE = "api"  # the same as the API's, so that one route governs both
HELD_FOR = timedelta(days=1)


def trigger_id(key: str) -> str:
    return scoped(SOURCE, _name(key))


def question_id(attention: Attention) -> str:
    return digest(stable_json(attention))


def command(key: str, text: str, order: Command) -> Trigger:
    """In a Thread of its own."""
    home = scoped(SOURCE, _name(key))
    return _trigger(key, text, home, Address(thread=home, channel=_name(key)), order)


def answer(key: str, text: str, ticket_id: str, home: ThreadKey, reply_to: Address) -> Trigger:
    """In a Thread of the Ticket's, whichever Source has it, so that the next reply stays where people are."""
    aim = {"replies_to_ticket": ticket_id, "only_a_reply": True}
    return _trigger(key, text, home, reply_to).model_copy(update=aim)


def echo_of(text: str) -> str:
    """As a quotation, so that people can tell the operator's words from the agent's."""
    return "\n".join(f"> {line}" for line in text.strip().splitlines())


def recap_of(ticket: Ticket) -> tuple[Quote, ...]:
    """For a new Ticket that follows one which can go on no more."""
    asked = Quote(relation="opener", author=ticket.mandate.sender.name, text=ticket.request.text)
    report = ticket.last_report
    return (asked, Quote(relation="reply", author=ticket.agent.id, text=report.text)) if report else (asked,)


def unbind(key: str, binding: Binding) -> Trigger:
    """In the bound Thread, which alone owns its binding."""
    order = Command(name="unfocus", binding_id=binding.id)
    return _trigger(key, "/unfocus", binding.thread, binding.address, order)


def _name(key: str) -> str:
    return f"panel-{key}"


def _trigger(
    key: str, text: str, home: ThreadKey, reply_to: Address, order: Command | None = None
) -> Trigger:
    now = utcnow()
    return Trigger(
        id=trigger_id(key),
        threads=(home,),
        places=(_name(key), API_PLACE),
        actor=Actor(id=OPERATOR, name=OPERATOR),
        text=text,
        at=now,
        via="panel",
        reply_to=reply_to,
        message_id=_name(key),
        addressed=True,
        command=order,
        held_until=now + HELD_FOR,  # the panel shows a refusal, which is thus not posted in the Thread
    )
