"""A Thread's state, with the small moves that all of its rules use."""

from datetime import datetime

from schemas.calls import Arrival, Deliver
from schemas.decision import Decision, Disposition, DispositionKind
from schemas.ids import ThreadKey, digest
from schemas.outbox import Outbox, SignalThread, SignalTicket
from schemas.phrase import Phrase
from schemas.runs import ThreadRun
from schemas.signals import ThreadSignal, TicketSignal
from schemas.thread import Admitted, Subscription, Terms, ThreadMemory
from schemas.ticket import DEAD_PHASES, SubscriptionKind, TicketCard
from schemas.versions import SECOND_RULES
from schemas.write import Outcome, Write
from workflows.rules import responses
from workflows.rules.machine import remember

MAX_SUBSCRIPTIONS = 50
MAX_DECISIONS = 10  # the store has them all
MAX_QUEUED_WRITES = 100  # in one lane; the record still says what a dropped notice would have
MAX_RECENT = 200


class ThreadCore:
    def __init__(self, run: ThreadRun, now: datetime) -> None:
        self.run = run
        self.now = now

    @property
    def outbox(self) -> Outbox:
        return self.run.outbox

    @property
    def memory(self) -> ThreadMemory:
        return self.run.memory

    @property
    def terms(self) -> Terms:
        assert self.run.terms is not None, "the first admission brings the terms"
        return self.run.terms

    def touch(self) -> None:
        """Something happened here, so idle timers start again."""
        self.memory.active_at = self.now

    # Subscriptions.

    def subscription(self, ticket_id: str | None) -> Subscription | None:
        return next((item for item in self.memory.subscriptions if item.ticket.id == ticket_id), None)

    def models_of(self, agent: str) -> tuple[str, ...]:
        return self.terms.agents[agent].models if agent in self.terms.agents else ()

    def has_room(self) -> bool:
        return sum(item.ticket.open for item in self.memory.subscriptions) < MAX_SUBSCRIPTIONS

    def subscribe(self, card: TicketCard, kind: SubscriptionKind) -> None:
        """Make this the latest Subscription. Only one that merely follows changes its kind."""
        known, others = self.subscription(card.id), self.memory.subscriptions
        if known:
            others.remove(known)
            kind = kind if known.kind == "followed" else known.kind
            card = newer(known.ticket, card)
        elif len(others) >= MAX_SUBSCRIPTIONS:
            others.remove(next((item for item in others if not item.ticket.open), others[0]))
        others.append(Subscription(ticket=card, kind=kind))
        self.touch()

    def unsubscribe(self, ticket_id: str) -> None:
        self.memory.subscriptions = [
            item for item in self.memory.subscriptions if item.ticket.id != ticket_id
        ]
        self.touch()

    def hint(self, subscription: Subscription, card: TicketCard) -> None:
        """A Ticket that has yet to answer a patient offer is taken to be working on it."""
        silent = not is_dead(card) and any(r.patient_with == card.id for r in self.run.routing)
        subscription.ticket = card.model_copy(update={"phase": "working"}) if silent else card

    def mark_used(self, item: Admitted) -> None:
        remember(self.run.used, item.trigger.original_id, MAX_RECENT)

    # The record.

    def disposition(
        self,
        item: Admitted,
        kind: DispositionKind,
        reason: Phrase,
        *,
        ticket_id: str | None = None,
        decision_id: str | None = None,
        used: bool = False,
    ) -> Disposition:
        return Disposition(
            id=digest(
                item.trigger.id, self.run.key, reason.key, ticket_id or "", decision_id or "", length=20
            ),
            trigger_id=item.trigger.id,
            thread=self.run.key,
            kind=kind,
            reason=reason,
            at=self.now,
            standing=item.standing,
            ticket_id=ticket_id,
            decision_id=decision_id,
            used=used if self.run.rules_version >= SECOND_RULES else None,
        )

    def dispose(
        self,
        item: Admitted,
        kind: DispositionKind,
        reason: Phrase,
        *,
        ticket_id: str | None = None,
        decision_id: str | None = None,
        used: bool = False,
    ) -> None:
        self.run.dispositions.append(
            self.disposition(item, kind, reason, ticket_id=ticket_id, decision_id=decision_id, used=used)
        )

    def decide(
        self, item: Admitted, kind: str, reason: Phrase, *, used: bool = False, **more: object
    ) -> Decision:
        """Record a Decision that rests on this Trigger, and the Trigger's Disposition with it."""
        decision = Decision.model_validate(
            {
                "id": "d" + digest(item.trigger.id, str(item.seq), kind, str(more.get("ticket_id"))),
                "kind": kind,
                "thread": self.run.key,
                "trigger_id": item.trigger.id,
                "policy_version": item.standing.policy_version,
                "reason": reason,
                "at": self.now,
                **more,
            }
        )
        self.run.decisions.append(decision)
        remember(self.memory.decisions, decision, MAX_DECISIONS)
        self.touch()
        disposition: DispositionKind = "command" if item.trigger.command else "evaluated"
        self.dispose(
            item, disposition, reason, ticket_id=decision.ticket_id, decision_id=decision.id, used=used
        )
        return decision

    def filter(self, item: Admitted, reason: Phrase, outcome: Outcome = "refused") -> None:
        """Nothing comes of it. Only a sender whose Source waits for a response is told."""
        self.dispose(item, "filtered", reason)
        self.tell_if_waiting(item, reason, outcome)

    # Jobs.

    def write(self, write: Write) -> None:
        lane = responses.lane_of(write)
        if len(self.outbox.lanes.get(lane, ())) < MAX_QUEUED_WRITES:
            self.outbox.add(lane, Deliver(write=write))

    def tell_if_waiting(self, item: Admitted, phrase: Phrase, outcome: Outcome = "refused") -> None:
        if item.trigger.held_until:
            self.write(responses.notice(item.trigger, phrase, outcome))

    def acknowledge(self, item: Admitted) -> Admitted:
        if not item.acknowledged and (write := responses.receipt(item.trigger)):
            self.write(write)
        return item.model_copy(update={"acknowledged": True})

    def to_ticket(self, ticket_id: str, signal: TicketSignal, *, urgent: bool = False) -> None:
        self.outbox.add(
            f"ticket:{ticket_id}", SignalTicket(ticket_id=ticket_id, signal=signal), urgent=urgent
        )

    def to_thread(self, thread: ThreadKey, signal: ThreadSignal) -> None:
        self.outbox.add(f"thread:{thread}", SignalThread(thread=thread, signal=signal))

    def enqueue(self, arrival: Arrival) -> None:
        self.run.inbox.append(arrival)
        self.run.inbox.sort(key=lambda queued: queued.seq)

    def judge_again(self, item: Admitted, unless_recorded: str | None = None) -> None:
        """Send a Trigger back through the gate, in its old place, since the Policy may have changed."""
        self.enqueue(
            Arrival(
                seq=item.seq,
                trigger=item.trigger,
                offered=item.offered,
                handed_back_by=item.handed_back_by,
                attempts=item.attempts,
                acknowledged=item.acknowledged,
                any_age=True,
                unless_recorded=unless_recorded,
            )
        )

    def next_seq(self) -> int:
        self.run.seq += 1
        return self.run.seq

    def is_withdrawn(self, item: Admitted) -> bool:
        trigger, mark = item.trigger, self.run.stopped.get(item.trigger.sender)
        return trigger.original_id in self.run.withdrawn or (
            mark is not None and (trigger.at, item.seq) < mark
        )


def is_dead(card: TicketCard) -> bool:
    return card.phase in DEAD_PHASES


def newer(known: TicketCard, heard: TicketCard) -> TicketCard:
    """Hints can arrive out of order, and nothing comes after a stop."""
    if is_dead(known) != is_dead(heard):
        latest = known if is_dead(known) else heard
    else:
        latest = heard if heard.revision >= known.revision else known
    return latest.model_copy(update={"number": known.number or heard.number})


def has_authority(item: Admitted, card: TicketCard) -> bool:
    """Over this Ticket: its Mandate's sender, or a listed person who may use its agent."""
    return item.trigger.sender == card.sender or (item.standing.listed and card.agent in item.standing.agents)
