"""Threadwork's direct responses to a Trigger, which Threads and Tickets both make."""

from collections.abc import Sequence

from schemas.fingerprint import stable_json
from schemas.ids import digest
from schemas.phrase import Phrase, say
from schemas.trigger import Trigger
from schemas.write import Outcome, Write


def write_id(*parts: object) -> str:
    return "w" + digest(*map(str, parts), length=15)


def notice(trigger: Trigger, phrase: Phrase, outcome: Outcome = "ok", lines: Sequence[Phrase] = ()) -> Write:
    """The same notice for the same Trigger is one write, however often it is decided."""
    return Write(
        id=write_id(trigger.id, stable_json(phrase)),
        kind="notice",
        address=trigger.reply_to,
        phrase=phrase,
        lines=tuple(lines),
        answers=(trigger.id,),
        outcome=outcome,
        held_until=trigger.held_until,
        muted=trigger.muted,
        trace=trigger.trace,
    )


def receipt(trigger: Trigger) -> Write | None:
    """A reaction on the message. A slash command or a button has none, so its Source is given words."""
    on_message = trigger.reply_to.message is not None
    if not on_message and not (trigger.held_until and (trigger.command or trigger.replies_to_ticket)):
        return None
    return Write(
        id=write_id(trigger.id, "receipt"),
        kind="receipt",
        address=trigger.reply_to,
        phrase=None if on_message else say("received"),
        answers=() if on_message else (trigger.id,),
        trace=trigger.trace,
    )


def lane_of(write: Write) -> str:
    """Receipts have a lane apart, so that a reaction which fails holds up no words."""
    if write.kind == "receipt":
        return "write:receipts"
    bound = write.binding and write.binding.address.source == write.address.source
    return f"write:{(write.binding.address if write.binding and bound else write.address).destination}"
