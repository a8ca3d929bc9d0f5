"""From a signal to routing: duplicates, the gate, and Triggers that are too old."""

from itertools import accumulate, takewhile

from schemas.calls import Admissions, Admit, Arrival
from schemas.decision import Disposition
from schemas.ids import digest, ticket_id_for, ticket_id_in
from schemas.phrase import Phrase, say
from schemas.signals import HandBack, Relayed, Unreadable
from schemas.thread import Admitted
from schemas.trigger import Trigger
from workflows.rules import responses
from workflows.rules.commands import is_urgent
from workflows.rules.machine import remember
from workflows.rules.thread import bindings, changes, commands, evals, routing
from workflows.rules.thread.core import MAX_RECENT, ThreadCore
from workflows.rules.thread.targets import NeedsStore

MAX_INBOX = 2_000
MAX_STOPS = 50  # more than this wait their turn in the inbox
MAX_ADMITTED_AT_ONCE = 100
MAX_COMMANDS_AT_ONCE = 10  # each brings look-ups, which must all fit in one payload
MAX_ROUTING = 100  # the inbox waits while this many Triggers are with Tickets


def arrive(t: ThreadCore, trigger: Trigger, run_id: str) -> None:
    run = t.run
    if trigger.id in run.recent:
        return
    remember(run.recent, trigger.id, MAX_RECENT)
    seq = t.next_seq()
    arrival = Arrival(seq=seq, trigger=trigger, claim=f"{run_id}/{seq}")
    if is_urgent(trigger) and len(run.stops) < MAX_STOPS and run.understands(trigger):
        run.stops.append(arrival)
    elif len(run.inbox) < MAX_INBOX:
        run.inbox.append(arrival)
    else:
        run.unclaimed.append(arrival)
        _turn_away(t, trigger, "full", say("inbox_full", limit=MAX_INBOX), tell=trigger.addressed)


def on_unreadable(t: ThreadCore, signal: Unreadable) -> None:
    trigger, home = signal.trigger, signal.awaited_by
    _turn_away(t, trigger, t.run.key, say("unreadable"), tell=home is None and trigger.addressed)
    if home:  # which goes on with it
        t.to_thread(home, Relayed(trigger_id=trigger.id, thread=t.run.key, kept=False))


def _turn_away(t: ThreadCore, trigger: Trigger, occasion: str, reason: Phrase, *, tell: bool) -> None:
    """For a Trigger that the gate has not judged here."""
    t.run.dispositions.append(
        Disposition(
            id=digest(trigger.id, occasion, length=20),
            trigger_id=trigger.id,
            thread=t.run.key,
            kind="filtered",
            reason=reason,
            at=t.now,
        )
    )
    if tell:
        t.write(responses.notice(trigger, reason, "refused"))


def hand_back(t: ThreadCore, signal: HandBack) -> None:
    """Once, though several Tickets may have had the message."""
    trigger, mark = signal.trigger, f"handed back {signal.trigger.original_id}"
    if mark not in t.run.recent and not t.subscription(ticket_id_for(trigger.original_id)):
        remember(t.run.recent, mark, MAX_RECENT)
        t.enqueue(
            Arrival(
                seq=t.next_seq(),
                trigger=trigger,
                handed_back_by=signal.ticket_id,
                acknowledged=True,
                any_age=True,
            )
        )


def plan(t: ThreadCore) -> None:
    """Stops go first and apart, so that they overtake their own backlog and wait for no claim."""
    run, known = t.run, t.run.terms.digest if t.run.terms else None
    stops = [arrival for arrival in run.stops if run.loaded or _names_its_ticket(arrival)]
    if stops and not t.outbox.busy("stops"):
        t.outbox.add("stops", Admit(thread=run.key, arrivals=_batch(stops), known_terms=known, urgent=True))
    ready = run.loaded and run.inbox and not run.stops and len(run.routing) < MAX_ROUTING
    # What needs newer rules waits for the handover, and keeps its place.
    if ready and not t.outbox.busy("inbox") and (due := tuple(takewhile(run.understands, _batch(run.inbox)))):
        t.outbox.add("inbox", Admit(thread=run.key, arrivals=due, known_terms=known))


def _batch(queue: list[Arrival]) -> tuple[Arrival, ...]:
    commands_so_far = accumulate(
        arrival.trigger.command is not None for arrival in queue[:MAX_ADMITTED_AT_ONCE]
    )
    return tuple(queue[: sum(count <= MAX_COMMANDS_AT_ONCE for count in commands_so_far)])


def _names_its_ticket(arrival: Arrival) -> bool:
    command = arrival.trigger.command
    return bool(command and command.name == "stop" and ticket_id_in(command.target or ""))


def on_admitted(t: ThreadCore, request: Admit, result: Admissions) -> None:
    run, too_old = t.run, []
    for arrival, admission in zip(request.arrivals, result.items, strict=True):
        queue = run.stops if request.urgent else run.inbox
        queue[:] = [other for other in queue if other.seq != arrival.seq]
        if admission.duplicate:
            continue
        item = Admitted(admission=admission, **{name: getattr(arrival, name) for name in _CARRIED})
        item = bindings.with_guest_reason(t, item)
        if admission.stale_hours is not None and not request.urgent and _is_request(item):
            too_old.append(item)
            continue
        try:
            _route(t, item)
        except NeedsStore:
            t.enqueue(arrival)
        else:
            if admission.offline:
                run.unclaimed.append(arrival)
    _shelve(t, too_old)


_CARRIED = ("seq", "trigger", "offered", "handed_back_by", "attempts", "acknowledged")


def _is_request(item: Admitted) -> bool:
    """Whether it could start a turn. Facts such as a merge still reach their Tickets, however old."""
    trigger = item.trigger
    if trigger.parent:
        return False  # its parent is waiting, and nobody else could ask for it again
    return not is_urgent(trigger) if trigger.command else trigger.kind in ("message", "edit")


def _is_wanted(t: ThreadCore, item: Admitted) -> bool:
    """Whether its sender expects work of it, and so is owed a word if there is none."""
    standing = item.standing
    return standing.strength == "explicit" or (standing.listed and bool(routing.recipients(t, item)))


def _shelve(t: ThreadCore, too_old: list[Admitted]) -> None:
    offered = []
    for item in too_old:
        trigger = item.trigger
        t.dispose(
            item,
            "filtered",
            say("withdrawn")
            if t.is_withdrawn(item)
            else say("too_old", hours=f"{item.admission.stale_hours:g}"),
        )
        if (
            _is_wanted(t, item)
            and not t.is_withdrawn(item)
            and (trigger.command is None or trigger.command.name == "spawn")
        ):
            offered.append(item)
    if offered:
        evals.shelve(t, offered, say("too_old_notice", count=len(offered)), "refused")


def _route(t: ThreadCore, item: Admitted) -> None:
    trigger = item.trigger
    t.touch()
    if trigger.kind == "deletion":
        changes.delete(t, item)
    elif trigger.original_id in t.run.withdrawn and not trigger.parent:
        t.filter(item, say("deleted"), "stopped")
    elif trigger.skipped:
        t.filter(item, trigger.skipped)
        refused = _is_wanted(t, item) and trigger.by_person and trigger.kind == "message"
        if (refused and not trigger.held_until) or trigger.skipped.key == "job_ended":
            t.write(responses.notice(trigger, trigger.skipped, "refused"))
    elif trigger.command and not item.admission.over_limit:
        if not is_urgent(trigger):
            evals.advance(t)  # what came before it in this batch goes first
        commands.run(t, item, trigger.command)
    elif item.admission.over_limit:
        t.dispose(item, "filtered", item.admission.over_limit)
        if _is_wanted(t, item):
            t.write(responses.notice(trigger, item.admission.over_limit, "refused"))
    elif item.handed_back_by:
        evals.await_decision(t, item)
    elif trigger.kind == "edit":
        changes.edit(t, item)
    else:
        routing.begin(t, item)
