"""Admitting Triggers: the claim in the store, the gate, and the look-ups that their routing will need."""

import asyncio
import re
from contextlib import suppress
from datetime import timedelta
from functools import partial

from sqlmodel import Session

from activities.heartbeat import heartbeating
from activities.hooks import implemented_hooks
from activities.limits import over_rate
from activities.registry import performs
from schemas.base import utcnow
from schemas.calls import Admissions, Admit, Arrival, CheckMandate, MandateCheck
from schemas.decision import Standing
from schemas.deployment import Reloaded
from schemas.fingerprint import stable_json
from schemas.ids import digest
from schemas.phrase import Phrase
from schemas.policy import Policy
from schemas.ports import Edges
from schemas.settings.root import Settings
from schemas.thread import Admission, Terms
from schemas.ticket import TicketCard, TicketTerms
from schemas.trigger import Trigger
from store import sight, story, threads, tickets, triggers
from store.db import Store, StoreUnavailable
from store.policies import CurrentPolicy
from workflows.rules.commands import is_urgent
from workflows.rules.gate import mandate_holds, standing_of
from workflows.rules.sight import Viewpoint, sees_trigger
from workflows.rules.story import tell

STOP_WAITS_SECONDS = 0.25
MAX_NAMED_TICKETS = 5
MAX_STORY_LINES = 60
_TICKET_ID = re.compile(r"\bt[a-z2-7]{12}\b")


class AdmissionActivities:
    def __init__(
        self,
        settings: Settings,
        store: Store,
        policy: CurrentPolicy,
        edges: Edges,
        reloaded: Reloaded | None = None,
    ) -> None:
        self._settings, self._store, self._policy = settings, store, policy
        self._reloaded = reloaded or Reloaded()
        self._hooks = implemented_hooks(edges, settings)
        self._terms: Terms | None = None

    @performs(Admit)
    async def admit(self, request: Admit) -> Admissions:
        transact = (
            self._store.write if any(arrival.claim for arrival in request.arrivals) else self._store.read
        )
        if not request.urgent:
            async with heartbeating():
                return await transact(self._admit, request)
        with suppress(TimeoutError, StoreUnavailable):
            return await asyncio.wait_for(transact(self._admit, request), STOP_WAITS_SECONDS)
        policy = self._policy.last_known
        items = [
            self._judge(arrival, policy).model_copy(update={"offline": True}) for arrival in request.arrivals
        ]
        return self._result(request, items, policy)

    @performs(CheckMandate)
    async def check_mandate(self, request: CheckMandate) -> MandateCheck:
        policy = await self._store.read(self._policy.read)
        return MandateCheck(
            policy_version=policy.version, holds=mandate_holds(request.mandate, request.agent, policy)
        )

    def _admit(self, session: Session, request: Admit) -> Admissions:
        policy = self._policy.read(session)
        return self._result(request, [self._admit_one(session, a, policy) for a in request.arrivals], policy)

    def _admit_one(self, session: Session, arrival: Arrival, policy: Policy) -> Admission:
        trigger, admission = arrival.trigger, self._judge(arrival, policy)
        if arrival.claim and not triggers.claim(session, trigger, arrival.claim):
            return admission.model_copy(update={"duplicate": True})
        if arrival.unless_recorded and triggers.has_disposition(session, arrival.unless_recorded):
            return admission.model_copy(update={"duplicate": True})
        if trigger.kind == "deletion":
            triggers.blank(session, trigger.original_id)
        others = trigger.threads[1:] if arrival.claim else ()
        cards = _cards(session, trigger)
        found = {
            "related": tuple(sorted(threads.subscribed(session, others))) if others else (),
            "over_limit": over_rate(session, self._settings.limits, trigger, admission)
            if arrival.claim
            else None,
            "undecided": _undecided(session, trigger),
            "cards": cards,
            "unseen": sight.unseen(session, Viewpoint.of(trigger), cards) if trigger.command else (),
            "story": _story(session, trigger) if admission.standing.listed else (),
            "tell_unlisted": is_to_be_told(trigger, admission.standing, self._settings),
            "original_used": trigger.kind == "edit" and _was_acted_on(session, trigger.original_id),
        }
        return admission.model_copy(update=found)

    def _judge(self, arrival: Arrival, policy: Policy) -> Admission:
        trigger, hours = arrival.trigger, self._settings.catch_up.max_age_hours
        stale = hours > 0 and not arrival.any_age and utcnow() - trigger.at > timedelta(hours=hours)
        return Admission(
            standing=standing_of(trigger, policy),
            bindings=self._settings.binding_terms(trigger.reply_to.source),
            stale_hours=hours if stale else None,
        )

    def _result(self, request: Admit, items: list[Admission], policy: Policy) -> Admissions:
        terms, judging = self._terms, (self._reloaded.settings or self._settings).policy
        if terms is None or (terms.policy_version, terms.assess_seconds) != (
            policy.version,
            judging.assess_seconds,
        ):
            terms = self._terms = terms_of(
                self._settings.model_copy(update={"policy": judging}), policy, self._hooks
            )
        return Admissions(items=tuple(items), terms=None if terms.digest == request.known_terms else terms)


def terms_of(settings: Settings, policy: Policy, hooks: tuple[str, ...] = ()) -> Terms:
    terms = Terms(
        digest="",
        policy_version=policy.version,
        accept_mode=policy.accept_mode,
        rules=policy.enabled_rules,
        assess_seconds=settings.policy.assess_seconds,
        agents={name: agent.terms(name) for name, agent in settings.agents.items()},
        retire_after_hours=settings.cleanup.idle_thread_hours,
        ticket=TicketTerms(
            cleanup_after_hours=settings.cleanup.after_hours,
            idle_end_hours=settings.cleanup.idle_ticket_hours,
            max_children=settings.session.max_children,
            max_spawn_depth=settings.session.max_spawn_depth,
            heartbeat_seconds=settings.temporal.heartbeat_seconds,
            host_patience_seconds=settings.temporal.host_patience_seconds,
            history_events=settings.temporal.history_events,
            hooks=hooks,
            has_repos=bool(settings.every_repo),
        ),
    )
    return terms.model_copy(update={"digest": digest(stable_json(terms))})


def is_to_be_told(trigger: Trigger, standing: Standing, settings: Settings) -> bool:
    """Of the account's `unlistedReply`. One who waits for a response is told the reason itself."""
    account = settings.accounts.get(trigger.source)
    asks = trigger.by_person and trigger.addressed and trigger.kind == "message" and not trigger.held_until
    return bool(account and account.unlisted_reply) and asks and not (standing.listed or standing.strength)


def _undecided(session: Session, trigger: Trigger) -> tuple[str, ...]:
    command = trigger.command
    if command is None or not is_urgent(trigger) or command.target or not trigger.top_level:
        return ()
    return tuple(dict.fromkeys(other.home for other in triggers.undecided_before(session, trigger)))


def _cards(session: Session, trigger: Trigger) -> tuple[TicketCard, ...]:
    command, view = trigger.command, Viewpoint.of(trigger)
    if command is None:
        named = _TICKET_ID.findall(trigger.text)[:MAX_NAMED_TICKETS] if trigger.addressed else []
        cards = [card for name in named for card in tickets.cards_named(session, name) if card.id == name]
        return tuple(sight.without_unseen_labels(session, view, cards))
    if command.target and command.name not in ("agents", "why"):
        return tuple(sight.cards_named(session, view, command.target))
    return tuple(sight.cards_here(session, view)) if command.name in ("agents", "stop", "interrupt") else ()


def _story(session: Session, trigger: Trigger) -> tuple[Phrase, ...]:
    command = trigger.command
    if command is None or command.name != "why":
        return ()
    view = Viewpoint.of(trigger)
    if command.target:
        # A number, which anyone can guess, counts only for a Ticket that `/agents` would list.
        numbered = trigger.place if sight.cards_named(session, view, command.target) else None
        found = story.explain(session, command.target, numbered)
    else:
        place = trigger.place if len(trigger.places) == 1 else None
        found = story.explain_last(session, trigger.home, place, partial(sees_trigger, view))
    # What was written elsewhere, perhaps in private, is not repeated here.
    return tuple(tell(found, quote=found.trigger.home == trigger.home))[:MAX_STORY_LINES] if found else ()


def _was_acted_on(session: Session, trigger_id: str) -> bool:
    forms = triggers.forms_of(session, trigger_id)
    return any(item.acted_on for item in triggers.dispositions_of(session, forms))
