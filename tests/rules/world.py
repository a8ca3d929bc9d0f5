"""Threads and Tickets on their real rules, with Temporal, the store and the agents played in memory.

Nothing happens by itself. `settle()` does every job that can be done, and `do(job)` does one, so a test or a
seeded search decides the order. Assignments and assessments wait until `finish` or `assess` is called.
"""

from datetime import UTC, datetime, timedelta
from itertools import count

from activities.admission import is_to_be_told, terms_of
from activities.repositories import decide
from schemas import calls
from schemas.address import Address
from schemas.binding import BindingPlace
from schemas.checkpoint import Changes
from schemas.hooks import HOOK_NAMES, SpawningResult
from schemas.ids import own_id_of
from schemas.jobs import Failed
from schemas.mandate import Actor
from schemas.outbox import SignalThread, SignalTicket, StartTicket
from schemas.phrase import say
from schemas.report import AssignmentResult, Report
from schemas.runs import ThreadRun, TicketRun
from schemas.settings.root import Settings
from schemas.signals import Arrivals
from schemas.thread import Admission, ThreadMemory
from schemas.trigger import Trigger
from schemas.turn import Cleanup
from schemas.versions import NEWEST_RULES
from tests.harness.stack import merged
from workflows.rules import responses
from workflows.rules.changes import summary
from workflows.rules.commands import with_command
from workflows.rules.gate import mandate_holds, standing_of
from workflows.rules.thread.machine import ThreadMachine
from workflows.rules.ticket.machine import TicketMachine

SOURCE = "discord:default"
CONFIG = {
    "agents": {
        "main": {"executor": "acp", "command": ["agent"]},
        "shell": {"executor": "command", "command": ["sh"]},
    },
    "channels": {"discord": {"token": "t", "allowFrom": ["ann", "bob"]}},
}
BINDING = {"channels": {"discord": {"threadBindings": {"spawnSubagentSessions": True}}}}
KINDS = {"bot": "bot", "other-bot": "bot", "ci": "ci"}


def key(name):
    return f"{SOURCE}:{name}"


class World:
    def __init__(self, config=None, *, model=False, rules=NEWEST_RULES):
        self.rules = rules  # that new runs get
        self.now = datetime(2030, 1, 1, tzinfo=UTC)
        self.model = model
        self.config = CONFIG
        self.configure(config or {})
        self.threads, self.tickets = {}, {}  # the running workflows
        self.memories, self.snapshots, self.closed = {}, {}, set()  # the store
        self.claims, self.triggers = {}, {}
        self.dispositions, self.decisions = {}, {}
        self.started, self.turns, self.writes, self.hooks = [], [], [], []  # what has happened, in order
        self.terminated, self.waited = set(), set()
        self.signals = []  # between workflows
        self.judged_under = {}  # by Trigger, the Policy versions
        self.spawning_error = None
        self.store_away = False
        self._ids = count(1)

    def configure(self, changes):
        self.config = merged(self.config, changes)
        self.settings = Settings.model_validate(self.config)
        self.policy = self.settings.current_policy
        terms = terms_of(self.settings, self.policy, HOOK_NAMES[1::2])
        self.terms = terms.model_copy(update={"assess_seconds": 30 if self.model else None})

    # What people do.

    def trigger(self, text, by="ann", thread="t", *, addressed=True, also=(), **fields):
        self.now += timedelta(seconds=1)
        own_id = f"m{next(self._ids)}"
        kind = KINDS.get(by, "person")
        defaults = {
            "id": key(own_id),
            "kind": "event" if kind == "ci" else "message",
            "threads": (key(thread), *map(key, also)),
            "places": (thread, "general"),
            "actor": Actor(id=by, name=by, kind=kind),
            "text": text,
            "at": self.now,
            "via": "test",
            "addressed": addressed,
            "reply_to": Address(thread=key(thread), channel=thread, message=own_id),
        }
        return with_command(Trigger(**(defaults | fields)))

    def submit(self, *triggers):
        self.triggers |= {trigger.id: trigger for trigger in triggers}
        self.signal_thread(triggers[0].home, Arrivals(triggers=triggers))

    def say(self, *args, **kwargs):
        trigger = self.trigger(*args, **kwargs)
        self.submit(trigger)
        self.settle()
        return trigger

    def wait(self, **duration):
        """Time passes, and each timer fires at its own moment."""
        end = self.now + timedelta(**duration)
        while due := sorted(t.at for m in self.machines() for t in m.timers().values() if t.at <= end):
            self.now = max(self.now, due[0])
            self.tick()
            self.settle()
        self.now = end

    def tick(self):
        for machine in self.machines():
            self.step(machine)

    # What agents and models do.

    def running(self, ticket_id=None):
        found = [(m, lane, e) for m, lane, e in self.jobs() if isinstance(e, calls.RunAssignment)]
        return next((job for job in found if ticket_id in (None, job[2].ticket_id)), None)

    def finish(self, kind="ready", text="done", ticket_id=None, *, settle=True, **fields):
        machine, lane, request = self.running(ticket_id)
        report = Report(kind=kind, text=text, **fields) if kind else None
        self.complete(machine, lane, AssignmentResult(ending="finished", report=report, session_id="session"))
        if settle:
            self.settle()
        return request

    def crash(self, ticket_id=None):
        machine, lane, _ = self.running(ticket_id)
        self.complete(machine, lane, Failed(error="heartbeat"))
        self.settle()

    def tool(self, signal_type, ticket_id=None, **fields):
        machine, _, request = self.running(ticket_id)
        self.step(machine, lambda: machine.receive(signal_type(assignment=request.number, **fields)))

    def assessing(self):
        return next((job for job in self.jobs() if isinstance(job[2], calls.Assess)), None)

    def assess(self, *, error=None, settle=True, **assessment):
        machine, lane, request = self.assessing()
        self.complete(machine, lane, calls.Assessed(error=error, assessment=assessment or None))
        if settle:
            self.settle()
        return request

    # What can be seen.

    def ticket(self, index=-1):
        ticket_id = self.started[index].id
        return self.tickets[ticket_id].ticket if ticket_id in self.tickets else self.snapshots[ticket_id]

    def memory(self, thread="t"):
        return self.threads[key(thread)].memory if key(thread) in self.threads else self.memories[key(thread)]

    def said(self):
        """Every post, as its phrase's key or its text."""
        posts = [write for write in self.writes if write.kind not in ("receipt", "silence")]
        return [write.phrase.key if write.phrase else write.text for write in posts]

    def reasons(self, trigger):
        return [item.reason.key for item in self.dispositions.values() if item.trigger_id == trigger.id]

    def texts(self, turn=-1):
        return [item.trigger.text if item.trigger else item.note.key for item in self.turns[turn].inputs]

    # Temporal.

    def machines(self):
        return [*self.threads.values(), *self.tickets.values()]

    def jobs(self):
        return [(m, lane, queue[0].effect) for m in self.machines() for lane, queue in m.outbox.lanes.items()]

    def doable(self):
        def can(effect):
            if isinstance(effect, calls.RunAssignment | calls.Assess):
                return False
            needs_store = not isinstance(effect, SignalThread | SignalTicket | StartTicket)
            return not (self.store_away and needs_store) or getattr(effect, "urgent", False)

        return [job for job in self.jobs() if can(job[2])]

    def settle(self):
        for _ in range(100_000):
            if not (jobs := self.doable()):
                return
            self.do(jobs[0])
        raise AssertionError("it never comes to rest")

    def do(self, job):
        machine, lane, effect = job
        job_id = machine.outbox.head(lane).id
        result = self._perform(effect.snapshot())
        if (head := machine.outbox.head(lane)) and head.id == job_id:
            self.complete(machine, lane, result)

    def complete(self, machine, lane, result):
        job = machine.outbox.head(lane)
        machine.outbox.remove(lane, job)
        self.step(machine, lambda: machine.done(job.effect, result))

    def step(self, machine, event=lambda: None):
        machine.now = self.now
        event()
        machine.plan()
        while due := [name for name, timer in machine.timers().items() if timer.at <= self.now]:
            machine.fire(due[0])
            machine.plan()
        if isinstance(machine, ThreadMachine):
            self.waited |= {item.trigger.id for item in machine.run.waiting}
        job = machine.outbox.head("assignment")
        if (
            job
            and isinstance(job.effect, calls.RunAssignment)
            and all(t.id != job.effect.id for t in self.turns)
        ):
            self.turns.append(job.effect)
            if job.effect.record and not self.store_away:
                self._use_store(job.effect.record)
        if machine.finished and isinstance(machine, ThreadMachine):
            del self.threads[machine.run.key]
        elif machine.finished:
            del self.tickets[machine.run.id]

    def continue_as_new(self, machine):
        machine.run = machine.run.snapshot()
        self.step(machine, lambda: machine.begin(self.rules))

    def _begun(self, machine):
        machine.begin(self.rules)
        return machine

    def signal_thread(self, thread, signal):
        if thread not in self.threads:
            self.threads[thread] = self._begun(
                ThreadMachine(ThreadRun(key=thread), self.now, f"run{next(self._ids)}")
            )
        machine = self.threads[thread]
        self.step(machine, lambda: machine.receive(signal))

    def signal_ticket(self, ticket_id, signal):
        if ticket_id in self.terminated or not (ticket_id in self.tickets or ticket_id in self.closed):
            return False
        machine = self.tickets.setdefault(
            ticket_id, self._begun(TicketMachine(TicketRun(id=ticket_id), self.now))
        )
        self.step(machine, lambda: machine.receive(signal))
        return True

    def terminate(self, ticket_id):
        """As from the Temporal UI, with the periodic check that follows."""
        self.terminated.add(ticket_id)
        self.tickets[ticket_id] = self._begun(TicketMachine(TicketRun(id=ticket_id, lost=True), self.now))
        self.step(self.tickets[ticket_id])

    def _perform(self, effect):
        if isinstance(effect, SignalThread | SignalTicket):
            self.signals.append(effect)
        match effect:
            case SignalThread():
                if isinstance(effect.signal, Arrivals):
                    self.triggers |= {trigger.id: trigger for trigger in effect.signal.triggers}
                return self.signal_thread(effect.thread, effect.signal)
            case SignalTicket():
                return self.signal_ticket(effect.ticket_id, effect.signal)
            case StartTicket(ticket=ticket):
                self.started.append(ticket.snapshot())
                self.tickets[ticket.id] = self._begun(
                    TicketMachine(TicketRun(id=ticket.id, ticket=ticket), self.now)
                )
                return self.step(self.tickets[ticket.id])
            case calls.CallSpawning(event=event):
                return self._bind(
                    event.subagent.requester, event.thread == "required", event.subagent.ticket_id
                )
            case calls.PrepareBinding():
                return self._bind(effect.at, False, None)
            case calls.CallSpawned() | calls.CallEnded():
                return self.hooks.append(effect.event)
            case calls.CheckMandate():
                holds = mandate_holds(effect.mandate, effect.agent, self.policy)
                return calls.MandateCheck(policy_version=self.policy.version, holds=holds)
            case calls.ChooseRepo():
                return decide(effect, effect.request, effect.later, self.policy, self.settings)
            case calls.SettleAssignment():
                return AssignmentResult(ending="cut_off", session_id="session")
            case calls.ExportLog():
                return calls.Shown(lines=[say("log_file")], file={"name": "log.txt", "blob": "b"})
            case calls.ShowChanges():
                return calls.Shown(lines=tuple(summary(Changes(ticket_id=effect.ticket_id))))
            case calls.Respond(trigger=trigger):
                words = "unlisted" if effect.turn_away else trigger.command.name
                return calls.Responded(write=responses.notice(trigger, say(words)))
            case calls.CleanTicket() | calls.SaveCheckpoint():
                return Cleanup()
            case calls.Deliver(write=write):
                return (
                    None if any(other.id == write.id for other in self.writes) else self.writes.append(write)
                )
        return self._use_store(effect)

    def _bind(self, at, new, ticket_id):
        if self.spawning_error:
            return SpawningResult(status="error", error=self.spawning_error)
        name = f"of-{ticket_id}" if new else own_id_of(at.thread)
        address = Address(thread=key(name), channel=name, persona=True)
        return SpawningResult(place=BindingPlace(address=address, channel_id="general", thread_id=name))

    def _use_store(self, effect):
        match effect:
            case calls.Admit():
                return calls.Admissions(items=tuple(map(self._admit, effect.arrivals)), terms=self.terms)
            case calls.LoadThread():
                return self.memories.get(effect.thread, ThreadMemory()).snapshot()
            case calls.LoadTicket():
                snapshot = self.snapshots.get(effect.ticket_id)
                return calls.Snapshot(ticket=snapshot and snapshot.snapshot())
            case calls.RecordThread():
                self.decisions |= {decision.id: decision for decision in effect.decisions}
                self.claims = {it.trigger.id: it.claim for it in effect.unclaimed} | self.claims
                if effect.memory:
                    self.memories[effect.thread] = effect.memory
            case calls.RecordTicket(ticket=ticket):
                self.snapshots[ticket.id] = ticket
                revivable = effect.closed and ticket.phase != "discarded"
                (self.closed.add if revivable else self.closed.discard)(ticket.id)
        self.dispositions |= {disposition.id: disposition for disposition in effect.dispositions}
        return None

    def _admit(self, arrival):
        trigger = arrival.trigger
        self.judged_under.setdefault(trigger.id, set()).add(self.policy.version)
        admission = Admission(
            standing=standing_of(trigger, self.policy), bindings=self.settings.binding_terms(SOURCE)
        )
        tell = is_to_be_told(trigger, admission.standing, self.settings)
        admission = admission.model_copy(update={"tell_unlisted": tell})
        if self.store_away:
            return admission.model_copy(update={"offline": True})
        others = trigger.threads[1:] if arrival.claim else ()
        stale = not arrival.any_age and self.now - trigger.at > timedelta(hours=24)
        kept = [ticket for ticket in self.snapshots.values() if ticket.phase != "discarded"]
        found = {
            "duplicate": arrival.unless_recorded in self.dispositions
            or (bool(arrival.claim) and self.claims.setdefault(trigger.id, arrival.claim) != arrival.claim),
            "related": tuple(t for t in others if t in self.memories and self.memories[t].subscriptions),
            "cards": tuple(t.card.model_copy(update={"number": n}) for n, t in enumerate(kept, 1)),
            "undecided": self._undecided(trigger),
            "stale_hours": 24 if stale else None,
            "original_used": trigger.kind == "edit" and self._was_acted_on(trigger.original_id),
        }
        return admission.model_copy(update=found)

    def _was_acted_on(self, original):
        used = (it.trigger_id for it in self.dispositions.values() if it.acted_on)
        return any(self.triggers[it].original_id == original for it in used if it in self.triggers)

    def _undecided(self, stop):
        if not (stop.top_level and stop.command):
            return ()
        waiting = [item.trigger for thread in self.threads.values() for item in thread.run.waiting]
        return tuple(
            other.home for other in waiting if other.sender == stop.sender and other.home != stop.home
        )
