"""The Thread's rules as one machine: what each signal, result and timer sets off."""

from datetime import datetime, timedelta
from typing import Any

from schemas import calls, signals
from schemas.fingerprint import stable_json
from schemas.ids import digest, ticket_id_for
from schemas.jobs import Effect
from schemas.outbox import SignalTicket
from schemas.phrase import say
from schemas.runs import ThreadRun
from schemas.signals import ThreadSignal
from schemas.thread import ThreadMemory
from schemas.write import Outcome
from workflows.rules import responses
from workflows.rules.machine import ResultRules, Timer, remember
from workflows.rules.thread import bindings, evals, intake, responding, routing, showing
from workflows.rules.thread.core import MAX_RECENT, ThreadCore, is_dead

MAX_UNRECORDED = 50  # below this, the record waits for signals to Tickets to get away first
MAX_RECORDED_AT_ONCE = 100
UNKNOWN_TERMS_IDLE_HOURS = 1


class ThreadMachine(ThreadCore):
    def __init__(self, run: ThreadRun, now: datetime, run_id: str) -> None:
        super().__init__(run, now)
        self._run_id = run_id

    @property
    def finished(self) -> bool:
        return self.run.closing and self._at_rest()

    def _at_rest(self) -> bool:
        run = self.run
        in_hand = run.stops or run.inbox or run.routing or run.waiting or run.postponed
        return run.loaded and not in_hand and not run.outbox.lanes

    def begin(self, rules_version: int) -> None:
        run = self.run
        if run.terms and rules_version > run.rules_version:
            # An older worker dropped the fields that it did not know, so the next admission brings them all.
            run.terms = run.terms.model_copy(update={"digest": ""})
        run.rules_version = rules_version
        postponed, run.postponed = run.postponed, []
        for signal in postponed:
            self.receive(signal)

    def receive(self, signal: ThreadSignal) -> None:
        self.run.closing = False
        if isinstance(signal, signals.Arrivals):
            for trigger in signal.triggers:
                intake.arrive(self, trigger, self._run_id)
        elif not self.run.understands(signal):
            self.run.postponed.append(signal)
        elif self.run.loaded:
            self._handle(signal)
        else:
            self.run.deferred.append(signal)

    def _handle(self, signal: ThreadSignal) -> None:
        match signal:
            case signals.InputAnswer():
                routing.on_answer(self, signal.ticket.id, signal.trigger_id, signal.verdict)
                bindings.hear(self, signal.ticket)
            case signals.TicketNews():
                for trigger_id in signal.taken:
                    routing.on_answer(self, signal.ticket.id, trigger_id, "taken", recorded=True)
                bindings.hear(self, signal.ticket)
                if signal.lost:
                    routing.on_gone(self, signal.ticket.id)
            case signals.Relay():
                routing.begin(self, signal.item, relay_for=signal.item.trigger.home)
            case signals.Relayed():
                routing.on_relayed(self, signal)
            case signals.Bind():
                bindings.bind(self, signal)
            case signals.Unbind():
                bindings.on_unbind(self, signal)
            case signals.Subscribe():
                self.subscribe(signal.ticket, signal.kind)
            case signals.Unsubscribe():
                self.unsubscribe(signal.ticket_id)
            case signals.HandBack():
                intake.hand_back(self, signal)
            case signals.Unreadable():
                intake.on_unreadable(self, signal)
            case signals.Recall():
                remember(self.run.withdrawn, signal.trigger_id, MAX_RECENT)
                child_id = ticket_id_for(signal.trigger_id)
                if self.subscription(child_id) or not any(
                    a.trigger.id == signal.trigger_id for a in self.run.inbox
                ):
                    self.to_ticket(child_id, signals.Stop(by=signal.by, quiet=True), urgent=True)

    def done(self, effect: Effect[Any], result: Any) -> None:
        _RESULTS.apply(self, effect, result)

    def _on_loaded(self, _: calls.LoadThread, memory: ThreadMemory) -> None:
        self.run.memory, self.run.loaded = memory, True
        if self.memory.binding is None:
            self.memory.active_at = self.now  # or it would retire before what woke it is admitted
        self.run.saved_outline = self._outline()
        deferred, self.run.deferred = self.run.deferred, []
        for signal in deferred:
            self._handle(signal)

    def _on_admitted(self, request: calls.Admit, result: calls.Admissions) -> None:
        self.run.terms = result.terms or self.run.terms
        if request.arrivals:
            intake.on_admitted(self, request, result)
        else:
            evals.on_policy_checked(self)

    def _on_signalled(self, effect: SignalTicket, reached: bool) -> None:
        """A Ticket whose workflow was terminated, or that never existed, counts as stopped."""
        if reached:
            return
        bindings.mark_stopped(self, effect.ticket_id)
        routing.on_gone(self, effect.ticket_id)
        signal = effect.signal
        if isinstance(signal, signals.Stop | signals.Order) and signal.trigger:
            outcome: Outcome = "ok" if isinstance(signal, signals.Stop) else "refused"
            self.write(responses.notice(signal.trigger, say("ticket_gone", ticket=effect.ticket_id), outcome))

    def timers(self) -> dict[str, Timer]:
        return routing.timers(self) | (bindings.timers(self) if self.memory.binding else self._retirement())

    def _retirement(self) -> dict[str, Timer]:
        memory, terms = self.memory, self.run.terms
        if self.run.closing or memory.active_at is None or any(s.ticket.open for s in memory.subscriptions):
            return {}
        hours = terms.retire_after_hours if terms else UNKNOWN_TERMS_IDLE_HOURS
        return {"retire": Timer(memory.active_at + timedelta(hours=hours), "Retire if nothing happens")}

    def fire(self, timer: str) -> None:
        if timer == "retire":
            self.run.closing = True
        elif timer == "relay":
            routing.relay_again(self)
        else:
            bindings.unbind(self, "ttl" if timer == "ttl" else "idle")

    def cancel(self) -> None:
        """Finish what is in hand, save, and close. The next Trigger finds the Thread as it was."""
        self.run.closing = True

    def plan(self) -> None:
        run = self.run
        if not run.loaded and not self.outbox.busy("load"):
            self.outbox.add("load", calls.LoadThread(thread=run.key))
        if run.loaded:
            evals.advance(self)
        if run.closing:
            routing.hurry(self)
        intake.plan(self)
        self._record()
        for sender in list(run.stopped)[:-MAX_RECENT]:
            del run.stopped[sender]

    def _outline(self) -> str:
        """Changes whenever the memory is worth saving. Hints change with every turn, so they wait for the close."""
        memory = self.memory
        subscriptions = [
            (s.ticket.id, is_dead(s.ticket), s.kind, str(s.addressed_only_after))
            for s in memory.subscriptions
        ]
        binding = memory.binding and stable_json(memory.binding)
        closing = self.run.closing and str(memory.active_at)
        return digest(repr((subscriptions, binding, [trigger.id for trigger in memory.shelved], closing)))

    def _record(self) -> None:
        run = self.run
        if not run.loaded or self.outbox.busy("record"):
            return
        # Saving holds up this workflow task, and with it whatever a Ticket is waiting for.
        answers_due = any(r.tickets and not r.only_patient for r in run.routing)
        tickets_wait = self.outbox.busy("ticket:") or self.outbox.busy("stops") or answers_due
        if tickets_wait and len(run.dispositions) < MAX_UNRECORDED:
            return
        outline, limit = self._outline(), MAX_RECORDED_AT_ONCE
        if outline != run.saved_outline or run.dispositions:
            self.memory.revision += 1
            request = calls.RecordThread(
                thread=run.key,
                memory=self.memory.snapshot() if outline != run.saved_outline else None,
                unclaimed=tuple(run.unclaimed[:limit]),
                decisions=tuple(run.decisions[:limit]),
                dispositions=tuple(run.dispositions[:limit]),
            )
            self.outbox.add("record", request)
            run.saved_outline = outline
            del run.unclaimed[:limit], run.decisions[:limit], run.dispositions[:limit]


_RESULTS = (
    ResultRules[ThreadMachine]()
    .on(calls.LoadThread, ThreadMachine._on_loaded)
    .on(calls.Admit, ThreadMachine._on_admitted)
    .on(calls.ShowChanges, showing.on_shown)
    .on(calls.Respond, responding.on_responded)
    .on(calls.Assess, evals.on_assessed)
    .on(calls.ExportLog, showing.on_shown)
    .on(SignalTicket, ThreadMachine._on_signalled)
)
