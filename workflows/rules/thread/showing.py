"""`/diff` and `/log`. The store answers them, so they wake no Ticket, and work on one that is stopped or closed."""

from schemas.calls import ExportLog, ShowChanges, Shown
from schemas.phrase import say
from schemas.thread import Admitted
from schemas.trigger import Command
from workflows.rules import responses
from workflows.rules.thread.core import ThreadCore
from workflows.rules.thread.targets import Refused, implied, named, only_one, require_authority

LANE = "changes"
MAX_WAITING = 10


def diff(t: ThreadCore, item: Admitted, command: Command) -> None:
    t.outbox.add(LANE, ShowChanges(ticket_id=_accept(t, item, command, secret=False), trigger=item.trigger))


def log(t: ThreadCore, item: Admitted, command: Command) -> None:
    """It has whatever the agent's commands printed, which is not for strangers."""
    ticket_id = _accept(t, item, command, secret=item.trigger.public)
    t.outbox.add(LANE, ExportLog(ticket_id=ticket_id, trigger=item.trigger))


def _accept(t: ThreadCore, item: Admitted, command: Command, *, secret: bool) -> str:
    if command.target:
        card = named(t, item, command.target)
    else:
        card = only_one(item, implied(t, item), say("target_needed", name=command.name))
    require_authority(item, card)
    if secret or card.id in item.admission.unseen:
        raise Refused(say(f"{command.name}_not_here", ticket=card.id))
    if len(t.outbox.lanes.get(LANE, ())) >= MAX_WAITING:
        raise Refused(say(f"{command.name}_busy"))
    t.dispose(item, "command", say("command_done", name=command.name), ticket_id=card.id)
    return card.id


def on_shown(t: ThreadCore, request: ShowChanges | ExportLog, shown: Shown) -> None:
    write = responses.notice(request.trigger, shown.lines[0], shown.outcome, shown.lines[1:])
    # A Source that shows a response itself can show only words, so one with a file is posted.
    t.write(write.model_copy(update={"file": shown.file, "held_until": None}) if shown.file else write)
