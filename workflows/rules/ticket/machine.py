"""The Ticket's rules as one machine: what each signal, result and timer sets off."""

from datetime import timedelta
from typing import Any

from schemas import calls, signals
from schemas.jobs import Effect
from schemas.outbox import SignalThread
from schemas.phrase import say
from schemas.signals import TicketSignal
from schemas.ticket import BUSY_PHASES
from schemas.turn import Cleanup
from schemas.versions import SECOND_RULES
from workflows.rules.machine import ResultRules, Timer
from workflows.rules.ticket import (
    bindings,
    children,
    inputs,
    news,
    orders,
    repository,
    requests,
    steering,
    turns,
)
from workflows.rules.ticket.core import ASSIGNMENT_LANE, TicketCore

LINGER = timedelta(seconds=10)  # a revived run waits this long for the signal that it was started for


class TicketMachine(TicketCore):
    @property
    def finished(self) -> bool:
        run = self.run
        if run.ticket is None or run.outbox.lanes:
            return run.begun and not run.outbox.lanes
        saved = run.saved_closed and run.saved_revision == run.ticket.revision
        return run.cancelled or (saved and not run.postponed)

    def begin(self, rules_version: int) -> None:
        self.run.rules_version = rules_version
        postponed, self.run.postponed = self.run.postponed, []
        for signal in postponed:
            self.receive(signal)

    def receive(self, signal: TicketSignal) -> None:
        run = self.run
        run.linger_until = None
        if isinstance(signal, signals.Stop) and run.ticket:
            orders.stop(self, signal)
            self._resume()
        elif not run.understands(signal):
            run.postponed.append(signal)
        elif run.ticket is None or self.outbox.busy(inputs.MANDATE_LANE):
            run.deferred.insert(0 if isinstance(signal, signals.Stop) else len(run.deferred), signal)
        elif isinstance(signal, signals.Offer | signals.Order) and inputs.must_check_mandate(self, signal):
            run.deferred.append(signal)
        else:
            self._handle(signal)

    def _resume(self) -> None:
        deferred, self.run.deferred = self.run.deferred, []
        for signal in deferred:
            self.receive(signal)

    def _handle(self, signal: TicketSignal) -> None:
        match signal:
            case signals.Offer():
                inputs.on_offer(self, signal)
            case signals.Hurry():
                news.on_hurry(self, signal)
            case signals.Order():
                orders.on_order(self, signal)
            case signals.BindingNews():
                bindings.on_news(self, signal)
            case signals.Unsubscribed():
                self.ticket.subscriptions.pop(signal.thread, None)
                self.ticket.awaited = [thread for thread in self.ticket.awaited if thread != signal.thread]
                self.changed()
            case signals.Withdraw():
                inputs.on_withdraw(self, signal)
            case signals.ChildStarted():
                children.on_started(self, signal)
            case signals.ChildNews():
                children.on_news(self, signal)
            case signals.Unreadable():
                inputs.on_unreadable(self, signal)
            case signals.PolicyNews():
                inputs.on_policy_news(self, signal)
            case signals.AgentRequest():
                requests.on_request(self, signal)

    def done(self, effect: Effect[Any], result: Any) -> None:
        _RESULTS.apply(self, effect, result)

    def _on_mandate_checked(self, request: calls.CheckMandate, result: calls.MandateCheck) -> None:
        # The check was of the Policy in force, whichever version the first signal had heard of.
        signal = self.run.deferred.pop(0)
        if inputs.on_mandate_checked(self, signal, request, result):
            self._handle(signal)
        self._resume()

    def _on_loaded(self, _: calls.LoadTicket, snapshot: calls.Snapshot) -> None:
        run = self.run
        run.ticket, run.begun = snapshot.ticket, True
        if run.ticket is None:
            return
        if run.lost:
            orders.stop(self, signals.Stop())
        else:
            run.told = dict.fromkeys(run.ticket.subscriptions, run.ticket.phase)
            run.linger_until = self.now + LINGER
        self._resume()

    def _on_cleaned(self, _: calls.CleanTicket, result: Cleanup) -> None:
        ticket = self.ticket
        ticket.cleaned = True
        self.changed()
        if result.kept:
            self.write(
                self.compose(
                    ticket.requester, phrase=say("directory_kept", label=ticket.label), text=result.kept
                )
            )
        else:
            turns.forget_directory(self)

    def timers(self) -> dict[str, Timer]:
        ticket = self.run.ticket
        if ticket is None or ticket.phase in BUSY_PHASES or self.outbox.busy(ASSIGNMENT_LANE):
            return {}
        if ticket.state == "open":
            hours = ticket.terms.idle_end_hours
            return (
                {"idle": Timer(ticket.changed_at + timedelta(hours=hours), "End if still idle")}
                if hours
                else {}
            )
        if not ticket.cleaned and ticket.phase != "discarded":
            at = ticket.changed_at + timedelta(hours=ticket.terms.cleanup_after_hours)
            return {"cleanup": Timer(at, "Remove the directory and close")}
        return {"linger": Timer(self.run.linger_until, "Close again")} if self.run.linger_until else {}

    def fire(self, timer: str) -> None:
        if timer == "idle":
            turns.end_idle(self)
        elif timer == "cleanup":
            ticket = self.ticket
            patience = ticket.terms.host_patience_seconds
            request = calls.CleanTicket(ticket_id=ticket.id, host=ticket.host, patience_seconds=patience)
            self.outbox.add(ASSIGNMENT_LANE, request)
        else:
            self.run.linger_until = None

    def cancel(self) -> None:
        self.run.cancelled = True
        self.receive(signals.Stop())

    def plan(self) -> None:
        run = self.run
        if run.ticket is None:
            if not run.begun and not self.outbox.busy("load"):
                self.outbox.add("load", calls.LoadTicket(ticket_id=run.id))
            return
        if not run.begun:
            run.begun = True
            run.told = dict.fromkeys(run.ticket.subscriptions, "starting")
            if run.ticket.phase == "starting":
                bindings.begin(self)
        turns.plan(self)
        steering.plan(self)
        news.plan(self)
        if not self._killing():
            self._record()
            for write in run.after_kill:
                self.write(write)
            run.after_kill = []

    def _killing(self) -> bool:
        job = self.outbox.head(ASSIGNMENT_LANE)
        return job is not None and isinstance(job.effect, calls.SettleAssignment)

    def _record(self) -> None:
        """The last record before the workflow closes is the snapshot that may revive it."""
        run, ticket = self.run, self.ticket
        heads = [jobs[0].effect for jobs in self.outbox.lanes.values()]
        # Saving holds up this workflow task, and with it the next step towards an Assignment.
        answering = any(
            isinstance(e, SignalThread) and isinstance(e.signal, signals.InputAnswer) for e in heads
        )
        choosing = any(isinstance(effect, calls.ChooseRepo) for effect in heads)
        proposing = run.proposals and run.rules_version >= SECOND_RULES
        if self.outbox.busy("record") or answering or choosing or (proposing and ticket.phase == "starting"):
            return
        over = ticket.phase == "discarded" or (
            ticket.state == "ended" and ticket.cleaned and not run.linger_until
        )
        # A snapshot keeps no proposal, so the workflow stays for its Thread's answer.
        closed = over and not (heads or proposing or run.after_kill or run.cancelled)
        if run.saved_revision != ticket.revision or (closed and not run.saved_closed):
            request = calls.RecordTicket(
                ticket=ticket.snapshot(),
                closed=closed,
                dropped_writes=tuple(run.dropped_writes),
                dispositions=tuple(run.dispositions),
            )
            self.outbox.add("record", request)
            run.saved_revision, run.saved_closed = ticket.revision, closed
            run.dropped_writes, run.dispositions = [], []


_RESULTS = (
    ResultRules[TicketMachine]()
    .on(calls.LoadTicket, TicketMachine._on_loaded)
    .on(calls.CheckMandate, TicketMachine._on_mandate_checked)
    .on(calls.CallSpawning, bindings.on_spawning)
    .on(calls.PrepareBinding, bindings.on_prepared)
    .on(calls.ChooseRepo, turns.on_repo_choice)
    .on(calls.RunAssignment, turns.on_assignment)
    .on(calls.SettleAssignment, turns.on_assignment)
    .on(calls.SaveCheckpoint, repository.on_saved)
    .on(calls.CleanTicket, TicketMachine._on_cleaned)
)
