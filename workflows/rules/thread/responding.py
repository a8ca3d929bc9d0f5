"""Commands that concern no Ticket, and the word to an unlisted person. An activity makes the response."""

from schemas.calls import Deliver, Respond, Responded
from schemas.phrase import Phrase, say
from schemas.thread import Admitted
from schemas.trigger import Command, CommandName
from schemas.versions import SECOND_RULES
from workflows.rules import responses
from workflows.rules.thread.core import MAX_QUEUED_WRITES, ThreadCore
from workflows.rules.thread.targets import Refused, implied

COMMANDS: tuple[CommandName, ...] = (
    "accept",
    "decline",
    "forget",
    "help",
    "jobs",
    "memory",
    "remember",
    "usage",
)
LANE = "responses"
MAX_RESPONSES = 20  # that wait to be made


def respond(t: ThreadCore, item: Admitted, command: Command) -> None:
    if not _has_room(t, item):
        raise Refused(say("too_many_commands"))
    meant = [card.id for card in reversed(implied(t, item))]
    others = [it.ticket.id for it in reversed(t.memory.subscriptions) if it.kind != "followed"]
    t.dispose(item, "command", say("command_answered", name=command.name))
    ticket_ids = tuple(dict.fromkeys([*meant, *others]))
    t.outbox.add(LANE, Respond(trigger=item.trigger, standing=item.standing, ticket_ids=ticket_ids))


def turn_away(t: ThreadCore, item: Admitted, reason: Phrase) -> None:
    """The gate has refused it, and no Ticket has heard it."""
    t.filter(item, reason)
    if item.admission.tell_unlisted and t.run.rules_version >= SECOND_RULES and _has_room(t, item):
        t.outbox.add(LANE, Respond(trigger=item.trigger, standing=item.standing, turn_away=True))


def on_responded(t: ThreadCore, _: Respond, result: Responded) -> None:
    if result.write:  # the ledger has it already, so it must not be dropped
        t.outbox.add(responses.lane_of(result.write), Deliver(write=result.write))


def _has_room(t: ThreadCore, item: Admitted) -> bool:
    lanes, writes = t.outbox.lanes, responses.lane_of(responses.notice(item.trigger, say("received")))
    return len(lanes.get(LANE, ())) < MAX_RESPONSES and len(lanes.get(writes, ())) < MAX_QUEUED_WRITES
