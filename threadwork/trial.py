"""Runs a candidate Policy over recorded Triggers, with the rules that a Thread uses. It only reads."""

import asyncio
from collections.abc import Callable
from datetime import datetime

from activities.admission import terms_of
from activities.assessor import Assessor
from activities.dossier import dossier
from schemas.base import Value, headline
from schemas.calls import Assess
from schemas.masking import Masker
from schemas.phrase import Phrase, say
from schemas.phrases.en import PHRASES
from schemas.phrases.render import render
from schemas.settings.root import Settings
from schemas.thread import Admission, Admitted
from schemas.ticket import TicketCard
from store.db import Store
from store.trial import Case, cases
from threadwork.models import load_model
from workflows.rules.gate import standing_of
from workflows.rules.thread.judgement import Attach, Ignore, Judgement, StopTicket, judge, without_model
from workflows.rules.thread.spawning import Grant

NOT_ADMITTED = "not admitted"

# The reasons that a Policy has a say in, and the outcome that each stands for.
_OUTCOMES = {
    **{key: NOT_ADMITTED for key in PHRASES if key.startswith("gate_")},
    **dict.fromkeys(("accepted_explicit", "accepted_assessed", "accepted_by_rule"), "accept"),
    **dict.fromkeys(("no_rule_matched", "accept_mode_off", "no_rules", "no_assessor"), "ignore"),
    **dict.fromkeys(("declined", "nothing_to_stop"), "ignore"),
    **dict.fromkeys(("unavailable", "agent_needs_restart"), "unavailable"),
    "would_accept": "would accept",
    "answered": "answer",
    "stop_assessed": "stop",
    "attached_by_name": "attach",
}


class Tried(Value):
    trigger_id: str
    at: datetime
    sender: str
    text: str
    before: str
    after: str | None = None  # None: the model failed, and `reason` says how
    reason: str

    @property
    def changed(self) -> bool:
        return self.after not in (None, self.before)


class Trial:
    def __init__(self, settings: Settings, store: Store, mask: Masker, since: datetime, limit: int) -> None:
        self._settings, self._store, self._policy = settings, store, settings.current_policy
        self._terms = terms_of(settings, self._policy)
        assessor = settings.policy.assessor
        self._assessor = Assessor(assessor, load_model, mask) if assessor else None
        # Its own limit, so that no case runs out of time in the assessor's queue.
        self._slots = asyncio.Semaphore(assessor.max_concurrent if assessor else 1)
        found = store.read_now(cases, list(_OUTCOMES), since, limit)
        self.cases = [case for case in found if case.trigger.command is None]

    @property
    def model_calls(self) -> int:
        return sum(self._at_once(self._admitted(case)) is None for case in self.cases)

    async def run(self, called: Callable[[], None]) -> list[Tried]:
        return await asyncio.gather(*(self._try(case, called) for case in self.cases))

    def _admitted(self, case: Case) -> Admitted:
        named = tuple(card for card in _cards(case) if card.id in case.trigger.text)
        admission = Admission(standing=standing_of(case.trigger, self._policy), cards=named)
        return Admitted(seq=0, trigger=case.trigger, admission=admission)

    def _at_once(self, item: Admitted) -> tuple[str, Phrase] | None:
        if item.standing.strength is None:
            return NOT_ADMITTED, item.standing.reason
        judgement = without_model(item, self._terms)
        return _outcome(judgement) if judgement else None

    async def _try(self, case: Case, called: Callable[[], None]) -> Tried:
        item, trigger = self._admitted(case), case.trigger
        after: str | None
        if (result := self._at_once(item)) is not None:
            after, reason = result[0], render(result[1])
        else:
            async with self._slots:
                after, reason = await self._assessed(case, item)
            called()
        return Tried(
            trigger_id=trigger.id,
            at=trigger.at,
            sender=trigger.actor.name,
            text=headline(trigger.text),
            before=_recorded(case),
            after=after,
            reason=reason,
        )

    async def _assessed(self, case: Case, item: Admitted) -> tuple[str | None, str]:
        assert self._assessor and self._terms.assess_seconds
        request = Assess(
            thread=case.trigger.home,
            policy_version=self._policy.version,
            seconds=self._terms.assess_seconds,
            batch=(item,),
            tickets=_cards(case),
            decisions=tuple(case.earlier),
        )
        document = await self._store.read(dossier, request, self._policy, self._settings)
        result = await self._assessor.assess(document, request.seconds)
        if result.assessment is None:
            return None, result.error or ""
        outcome, reason = _outcome(judge(item, result.assessment, self._terms, request.tickets))
        return outcome, render(reason)


def _cards(case: Case) -> tuple[TicketCard, ...]:
    """The Tickets that were there. The store has no past phases, so one that has moved since counts as working."""
    return tuple(
        ticket.card
        if ticket.changed_at <= case.trigger.at
        else ticket.card.model_copy(update={"phase": "working"})
        for ticket in case.tickets.values()
        if ticket.request.id != case.trigger.id
    )


def _recorded(case: Case) -> str:
    disposition = case.disposition
    outcome = _OUTCOMES[disposition.reason.key]
    if outcome != "accept":
        return outcome
    ticket = case.tickets.get(disposition.ticket_id or "")
    if ticket and not ticket.handed_over_at:
        return f"accept ({ticket.agent.id})"
    assert disposition.standing is not None
    return f"accept ({disposition.standing.agent})"


def _outcome(judgement: Judgement) -> tuple[str, Phrase]:
    match judgement:
        case Grant():
            return f"accept ({judgement.agent})", judgement.reason
        case Attach(ticket_id):
            return "attach", say("attached_by_name", ticket=ticket_id)
        case Ignore() | StopTicket():
            return _OUTCOMES[judgement.reason.key], judgement.reason
