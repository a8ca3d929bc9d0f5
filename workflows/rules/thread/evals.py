"""Evals: at most one at a time, over the Triggers that no Ticket kept."""

from collections.abc import Sequence

from schemas.calls import Admit, Assess, Assessed
from schemas.ids import ticket_id_for
from schemas.jobs import Failed
from schemas.phrase import Phrase, say
from schemas.runs import Routing, RunningEval
from schemas.thread import Admitted
from schemas.write import Outcome
from workflows.rules import responses
from workflows.rules.gate import RANK
from workflows.rules.machine import remember
from workflows.rules.thread import bindings, responding, routing, spawning, targets
from workflows.rules.thread.core import ThreadCore
from workflows.rules.thread.judgement import Attach, Ignore, Judgement, StopTicket, judge, without_model
from workflows.rules.thread.spawning import Grant

LANE = "eval"
MAX_BATCH = 20  # Triggers that one assessment sees
MAX_WAITING = 200
MAX_REQUEUES = 2
MAX_SHELVED = 20


def advance(t: ThreadCore) -> None:
    """Route and judge all that needs no waiting. An accept sends the rest of its batch back to routing."""
    while True:
        for through in routing.advance(t):
            _after_routing(t, through)
        in_routing = len(t.run.routing)
        _plan(t)
        if len(t.run.routing) == in_routing:
            return


def _after_routing(t: ThreadCore, through: Routing) -> None:
    item = through.item.model_copy(update={"offered": tuple(through.offers)})
    if item.standing.strength is None and through.reached:
        return  # its Disposition is the fan-out
    if through.unless_recorded:
        t.judge_again(item, through.unless_recorded)
    elif through.fresh or item.standing.strength is None:
        await_decision(t, item)
    else:
        t.judge_again(item)


def await_decision(t: ThreadCore, item: Admitted) -> None:
    trigger = item.trigger
    if t.is_withdrawn(item):
        t.filter(item, say("withdrawn"), "stopped")
    elif trigger.kind == "edit" and _original_used(t, item):
        t.filter(item, say("edit_of_used"))
    elif trigger.replies_to_ticket and trigger.only_a_reply and not item.handed_back_by:
        t.filter(item, say("answer_unheard", ticket=trigger.replies_to_ticket))
    elif len(t.run.waiting) >= MAX_WAITING:
        spawning.refuse(t, item, say("too_many_waiting", limit=MAX_WAITING))
    else:
        t.run.waiting.append(t.acknowledge(item) if item.standing.strength == "explicit" else item)
        t.run.waiting.sort(key=lambda waiting: waiting.seq)


def _original_used(t: ThreadCore, item: Admitted) -> bool:
    original = item.trigger.original_id
    return (
        item.admission.original_used
        or original in t.run.used
        or bool(t.subscription(ticket_id_for(original)))
    )


def withdraw(t: ThreadCore, items: Sequence[Admitted], reason: Phrase) -> None:
    """Take Triggers away from Eval, voiding the one that is looking at them."""
    for item in items:
        t.run.waiting.remove(item)
        t.filter(item, reason, "stopped")
        if t.run.eval and item.seq in t.run.eval.batch:
            void(t)


def void(t: ThreadCore) -> None:
    """Its batch is still waiting, so the next Eval takes it up."""
    t.run.eval = None
    t.outbox.clear(LANE)


def shelve(t: ThreadCore, items: Sequence[Admitted], phrase: Phrase, outcome: Outcome) -> None:
    """Keep requests for `/retry`, with one notice for them all."""
    for item in items:
        remember(t.memory.shelved, item.trigger, MAX_SHELVED)
    t.touch()
    answers = tuple(item.trigger.id for item in items)
    write = responses.notice(items[-1].trigger, phrase, outcome)
    t.write(write.model_copy(update={"id": responses.write_id(write.id, items[-1].seq), "answers": answers}))


def _plan(t: ThreadCore) -> None:
    run = t.run
    if run.eval and run.eval.policy_version != t.terms.policy_version:
        void(t)
    while run.waiting and not run.eval and not run.stops:
        for item in [item for item in run.waiting if item.standing.policy_version != t.terms.policy_version]:
            run.waiting.remove(item)
            t.judge_again(item)
        if not run.waiting or any(arrival.claim is None for arrival in run.inbox):
            return  # an earlier Trigger is on its way back
        _begin(t)


def _begin(t: ThreadCore) -> None:
    waiting = t.run.waiting
    basis = max(waiting, key=lambda item: (RANK[item.standing.strength], -item.seq))
    if basis.standing.strength is None:
        for item in waiting:
            responding.turn_away(t, item, bindings.why_ignored(t, item, item.standing.reason))
        waiting.clear()
        return
    if judgement := without_model(basis, t.terms):
        _commit(t, basis, [basis], judgement)
        return
    assert t.terms.assess_seconds is not None
    batch = [basis, *(item for item in waiting if item is not basis and item.standing.strength)][:MAX_BATCH]
    t.run.eval = RunningEval(policy_version=t.terms.policy_version, batch=[item.seq for item in batch])
    t.outbox.add(
        LANE,
        Assess(
            thread=t.run.key,
            policy_version=t.terms.policy_version,
            seconds=t.terms.assess_seconds,
            batch=tuple(batch),
            tickets=tuple(subscription.ticket for subscription in t.memory.subscriptions),
            decisions=tuple(t.memory.decisions),
        ),
    )


def _batch(t: ThreadCore, running: RunningEval) -> list[Admitted]:
    by_seq = {item.seq: item for item in t.run.waiting}
    return [by_seq[seq] for seq in running.batch]


def on_assessed(t: ThreadCore, _: Assess, result: Assessed | Failed) -> None:
    running = t.run.eval
    assert running is not None
    if result.error is not None:
        _requeue(t, running, result.error)
        return
    assert isinstance(result, Assessed)
    running.assessment = result.assessment
    t.outbox.add(LANE, Admit(thread=t.run.key, arrivals=(), known_terms=t.terms.digest))


def on_policy_checked(t: ThreadCore) -> None:
    running, t.run.eval = t.run.eval, None
    if running and running.assessment and running.policy_version == t.terms.policy_version:
        batch = _batch(t, running)
        tickets = [subscription.ticket for subscription in t.memory.subscriptions]
        _commit(t, batch[0], batch, judge(batch[0], running.assessment, t.terms, tickets))


def _requeue(t: ThreadCore, running: RunningEval, error: str) -> None:
    batch, t.run.eval = _batch(t, running), None
    basis = batch[0]
    if basis.attempts < MAX_REQUEUES:
        t.run.waiting[t.run.waiting.index(basis)] = basis.model_copy(update={"attempts": basis.attempts + 1})
        return
    reason = say("unavailable", error=error)
    _close(t, basis, batch, t.decide(basis, "unavailable", reason).id, reason)
    if explicit := [item for item in batch if item.standing.strength == "explicit"]:
        shelve(t, explicit, reason, "failed")


def _close(
    t: ThreadCore, basis: Admitted, covered: Sequence[Admitted], decision_id: str, reason: Phrase
) -> None:
    for item in covered:
        t.run.waiting.remove(item)
        if item is not basis:
            t.dispose(item, "evaluated", reason, decision_id=decision_id)


def _commit(t: ThreadCore, basis: Admitted, batch: Sequence[Admitted], judgement: Judgement) -> None:
    explicit = basis.standing.strength == "explicit"
    if isinstance(judgement, Ignore):
        judgement = judgement._replace(reason=bindings.why_ignored(t, basis, judgement.reason))
        matched = judgement.would_match
        decision = t.decide(
            basis,
            "ignore",
            judgement.reason,
            used=bool(judgement.answer),
            would_accept=bool(matched),
            matched_rules=matched,
        )
        # An answer to one request settles no other. Inferred Triggers were judged together.
        _close(t, basis, [basis] if explicit else batch, decision.id, judgement.reason)
        if explicit:
            _answer(t, basis, judgement)
        return
    t.run.waiting.remove(basis)
    match judgement:
        case Grant(agent) if agent not in t.terms.agents:  # the Policy is ahead of the worker's config
            reason = say("agent_needs_restart", agent=agent)
            t.decide(basis, "unavailable", reason)
            if explicit:
                shelve(t, [basis], reason, "failed")
        case Grant():
            if subscription := spawning.accept(t, basis, judgement):
                for item in [item for item in t.run.waiting if not _stays(item, basis)]:
                    t.run.waiting.remove(item)
                    routing.hand_to(t, item, subscription)
        case StopTicket():
            spawning.stop(t, basis, judgement.ticket_id, judgement.reason)
        case Attach(ticket_id):
            t.decide(
                basis, "ignore", say("attached_by_name", ticket=ticket_id), used=True, ticket_id=ticket_id
            )
            t.mark_used(basis)
            t.to_ticket(ticket_id, targets.order_of(basis, name="attach"))
            t.subscribe(next(card for card in basis.admission.cards if card.id == ticket_id), "attached")
            routing.hand_to(t, basis, t.memory.subscriptions[-1])


def _stays(item: Admitted, basis: Admitted) -> bool:
    """Another person's request, and a message that was handed back, each get a Decision of their own."""
    own_request = item.standing.strength == "explicit" and item.trigger.sender != basis.trigger.sender
    return own_request or item.handed_back_by is not None


def _answer(t: ThreadCore, basis: Admitted, judgement: Ignore) -> None:
    write = responses.notice(basis.trigger, judgement.reason, "refused")
    if judgement.answer:
        t.mark_used(basis)
        write = write.model_copy(
            update={"kind": "reply", "phrase": None, "text": judgement.answer, "outcome": "ok"}
        )
    t.write(write)
