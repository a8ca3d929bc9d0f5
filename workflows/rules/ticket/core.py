"""A Ticket's state, with the small moves that all of its rules use."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from schemas.address import Address
from schemas.calls import CallEnded, Deliver, SettleAssignment
from schemas.decision import Disposition, DispositionKind
from schemas.hooks import EndedEvent, Subagent
from schemas.ids import ThreadKey, digest
from schemas.outbox import Outbox, SignalThread, SignalTicket
from schemas.phrase import Phrase, say
from schemas.report import Report
from schemas.runs import TicketRun
from schemas.signals import ChildNews, ThreadSignal
from schemas.ticket import DEAD_PHASES, Input, Ticket
from schemas.trigger import Trigger
from schemas.versions import SECOND_RULES
from schemas.write import Outcome, Write
from workflows.rules import responses, sight
from workflows.rules.lifecycles import TicketEvent, ends, ticket_after

ASSIGNMENT_LANE = "assignment"
MAX_INPUTS = 100  # people's messages, waiting or running
MAX_CONTEXT_INPUTS = 50  # context, bots and CI; past this the oldest is dropped; `read_thread` still has it
MAX_SEEN = 200
MAX_QUEUED_WRITES = 100  # no turn starts while this many wait

_ENDED_BECAUSE: dict[TicketEvent, str] = {
    "ready": "completed",
    "dependents_done": "completed",
    "failed_in_run": "failed",
    "dropped": "dropped",
    "idle": "idle",
    "spawn_failed": "spawn_failed",
    "stop": "stopped",
}


class TicketCore:
    def __init__(self, run: TicketRun, now: datetime) -> None:
        self.run = run
        self.now = now

    @property
    def outbox(self) -> Outbox:
        return self.run.outbox

    @property
    def ticket(self) -> Ticket:
        assert self.run.ticket is not None, "signals are deferred until the snapshot is loaded"
        return self.run.ticket

    @property
    def dead(self) -> bool:
        return self.ticket.phase in DEAD_PHASES

    @property
    def subagent(self) -> Subagent:
        ticket = self.ticket
        return Subagent(
            ticket_id=ticket.id,
            session_key=ticket.session_key,
            target_kind=ticket.agent.target_kind,
            agent_id=ticket.agent.id,
            label=ticket.label,
            mode=ticket.mode,
            requester=ticket.requester,
            parent_ticket_id=ticket.request.parent.ticket_id if ticket.request.parent else None,
        )

    def changed(self) -> None:
        self.ticket.revision += 1

    def move(self, event: TicketEvent) -> None:
        """Every change of phase goes through here, so every ending fires its hook, once."""
        ticket, before = self.ticket, self.ticket.phase
        ticket.phase, ticket.changed_at = ticket_after(before, event), self.now
        if before == "ended" and event == "stop" and self.run.rules_version >= SECOND_RULES:
            ticket.stopped_after_end = True
        self.changed()
        if ends(before, ticket.phase) or event == "stop":
            ticket.endings += 1
            ticket.attention = None
            if "subagent_ended" in ticket.terms.hooks:
                reason = "terminated" if self.run.lost or self.run.cancelled else _ENDED_BECAUSE[event]
                ended = {"id": f"{ticket.id}/{ticket.endings}", "subagent": self.subagent, "reason": reason}
                self.outbox.add("hooks", CallEnded(event=EndedEvent.model_validate(ended)))

    def bars(self, trigger: Trigger, barred_repos: Sequence[str]) -> bool:
        """Whether its repository is closed to this sender. A Thread cannot tell, as it hears of the choice late."""
        mandate = self.ticket.mandate
        return mandate.repo in barred_repos and trigger.sender != mandate.sender_key

    def add_input(self, item: Input) -> None:
        self.ticket.inputs.append(item)
        self.trim_context()

    def trim_context(self) -> None:
        inputs = self.ticket.inputs
        minor = [other for other in inputs if not other.wakes or (other.trigger and not other.by_person)]
        for old in [other for other in minor if other.id != self.ticket.request.id][:-MAX_CONTEXT_INPUTS]:
            inputs.remove(old)
        self.changed()

    def hold(self, held: Sequence[Input], *, unread: bool) -> None:
        """Keep Inputs for `/retry`, after an interrupt."""
        self.ticket.retryable += [item.model_copy(update={"unread": unread}) for item in held]
        del self.ticket.retryable[: -MAX_INPUTS - MAX_CONTEXT_INPUTS]
        if write := self.unanswered(held, say("interrupted", label=self.ticket.label), "stopped"):
            self.run.after_kill.append(write)

    def before_interrupt(self, trigger: Trigger | None) -> bool:
        """An interrupt overtakes what was written before it."""
        since = self.ticket.interrupted_at
        return since is not None and trigger is not None and trigger.at <= since

    def kill(self) -> None:
        """Cancel the Assignment, and kill whatever the agent has running, a warm process too."""
        self.outbox.clear(ASSIGNMENT_LANE)
        if (ticket := self.ticket).assignments:
            settle = SettleAssignment(ticket_id=ticket.id, host=ticket.host, number=ticket.assignments)
            self.outbox.add(ASSIGNMENT_LANE, settle)

    def dispose(self, trigger: Trigger, kind: DispositionKind, reason: Phrase) -> None:
        self.run.dispositions.append(
            Disposition(
                id=digest(trigger.id, self.ticket.id, reason.key, length=20),
                trigger_id=trigger.id,
                thread=trigger.home,
                kind=kind,
                reason=reason,
                at=self.now,
                ticket_id=self.ticket.id,
            )
        )
        self.changed()

    # Signals.

    def to_thread(self, thread: ThreadKey, signal: ThreadSignal, *, early: bool = False) -> None:
        self.outbox.add(f"thread:{thread}", SignalThread(thread=thread, signal=signal, early=early))

    def tell_parent(self, note: Phrase, report: Report | None = None, *, started: bool = True) -> None:
        """A parent waits for one result, so it is told once."""
        ticket = self.ticket
        if ticket.request.parent and not ticket.parent_told:
            ticket.parent_told = True
            news = ChildNews(child_id=ticket.id, note=note, report=report, started=started)
            self.outbox.add("parent", SignalTicket(ticket_id=ticket.request.parent.ticket_id, signal=news))

    # Writes.

    def compose(self, address: Address, **fields: Any) -> Write:
        """A write of the Ticket's own, which follows its binding and falls back on its requester."""
        ticket = self.ticket
        ticket.writes += 1
        self.changed()
        own = {
            # A wind-up starts from an older snapshot, whose count would give ids that are taken.
            "id": responses.write_id(ticket.id, ticket.writes, self.run.lost),
            "kind": "notice",
            "address": address,
            "ticket_id": ticket.id,
            "binding": ticket.binding,
            "fallback": ticket.requester,
        }
        return Write.model_validate(own | fields)

    def response(
        self, trigger: Trigger, phrase: Phrase, outcome: Outcome = "ok", lines: Sequence[Phrase] = ()
    ) -> Write:
        """The answer to a command, given where the command was."""
        if not sight.may_label(trigger, self.ticket):
            phrase = sight.labelled(phrase, self.ticket.id)
        write = responses.notice(trigger, phrase, outcome, lines)
        return write.model_copy(
            update={"id": responses.write_id(write.id, self.ticket.id), "ticket_id": self.ticket.id}
        )

    def write(self, write: Write) -> None:
        self.outbox.add(responses.lane_of(write), Deliver(write=write))

    def queued_writes(self) -> int:
        return sum(len(jobs) for lane, jobs in self.outbox.lanes.items() if lane.startswith("write:"))

    def unanswered(self, inputs: Iterable[Input], phrase: Phrase, outcome: Outcome) -> Write | None:
        """For Sources that wait on these Inputs: there will be no answer, and this is why. Nothing is posted."""
        waiting = tuple(item.id for item in inputs if item.trigger and item.trigger.held_until)
        return (
            self.compose(
                self.ticket.requester, kind="silence", phrase=phrase, answers=waiting, outcome=outcome
            )
            if waiting
            else None
        )

    def destinations(self, inputs: Sequence[Input]) -> list[Address]:
        """Where a turn is answered: wherever a person asked for it, or else where the Ticket was asked for."""
        found = {
            sight.destination_of(item.trigger.reply_to, self.ticket.binding): item.trigger.reply_to
            for item in inputs
            if item.by_person and item.wakes and item.trigger
        }
        return list(found.values()) or [self.ticket.requester]
