"""Turns an assessment into what may be done. Whatever a model says, it cannot exceed what the gate granted."""

from collections.abc import Sequence
from typing import NamedTuple

from schemas.base import clip, headline
from schemas.decision import Assessment
from schemas.phrase import Phrase, say
from schemas.thread import Admitted, Terms
from schemas.ticket import TicketCard
from schemas.trigger import INLINE_TEXT_CHARS
from workflows.rules.thread.core import has_authority, is_dead
from workflows.rules.thread.spawning import Grant

MAX_REASON_CHARS = 300


class Ignore(NamedTuple):
    reason: Phrase
    answer: str | None = None
    would_match: tuple[str, ...] = ()  # the rules under which `auto` would have accepted


class StopTicket(NamedTuple):
    ticket_id: str
    reason: Phrase


class Attach(NamedTuple):
    ticket_id: str


Judgement = Grant | Ignore | StopTicket | Attach


def without_model(basis: Admitted, terms: Terms) -> Judgement | None:
    """None where the assessment is needed."""
    if basis.standing.strength == "explicit":
        if terms.assess_seconds is not None:
            return None
        return Grant(basis.standing.agent, basis.trigger.text, say("accepted_explicit"))
    if terms.accept_mode == "off":
        return Ignore(say("accept_mode_off"))
    if not terms.rules:
        return Ignore(say("no_rules"))
    return Ignore(say("no_assessor")) if terms.assess_seconds is None else None


def judge(basis: Admitted, assessment: Assessment, terms: Terms, tickets: Sequence[TicketCard]) -> Judgement:
    because = headline(assessment.reason, MAX_REASON_CHARS)
    if basis.standing.strength == "explicit":
        return _explicit(basis, assessment, terms, tickets, because)
    rules = [rule for rule in terms.rules if rule.id in assessment.matched_rules]
    if assessment.decision != "accept" or not rules:
        return Ignore(say("no_rule_matched", because=because))
    matched = tuple(rule.id for rule in rules)
    if terms.accept_mode != "auto":
        return Ignore(say("would_accept", rules=", ".join(matched), because=because), would_match=matched)
    # The scope is the rules' own: the model has read text from people who could not have asked for this.
    scope = "; ".join(rule.scope for rule in rules)
    reason = say("accepted_by_rule", rules=", ".join(matched), because=because)
    return Grant(_agent(basis, rules[0].agent), scope, reason, assessment.label, matched, assessment.repo)


def _explicit(
    basis: Admitted, assessment: Assessment, terms: Terms, tickets: Sequence[TicketCard], because: str
) -> Judgement:
    def named(cards: Sequence[TicketCard]) -> TicketCard | None:
        usable = (card for card in cards if not is_dead(card) and has_authority(basis, card))
        return next((card for card in usable if card.id == assessment.ticket), None)

    in_text = named([card for card in basis.admission.cards if card.id in basis.trigger.text])
    if assessment.decision == "stop":
        target = named(tickets) or in_text
        return (
            StopTicket(target.id, say("stop_assessed", ticket=target.id, because=because))
            if target
            else Ignore(say("nothing_to_stop"))
        )
    if assessment.decision == "accept" and in_text:
        return Attach(in_text.id)
    if assessment.answer and assessment.answer.strip():
        return Ignore(say("answered", because=because), answer=clip(assessment.answer, 2 * INLINE_TEXT_CHARS))
    if assessment.decision == "ignore":
        return Ignore(say("declined", because=because))
    matched = tuple(rule.id for rule in terms.rules if rule.id in assessment.matched_rules)
    scope = (assessment.scope or "").strip() or basis.trigger.text
    return Grant(
        _agent(basis, assessment.agent),
        scope,
        say("accepted_assessed", because=because),
        assessment.label,
        matched,
        assessment.repo,
    )


def _agent(basis: Admitted, suggested: str | None) -> str:
    standing = basis.standing
    if suggested and not standing.routed and suggested in standing.agents:
        return suggested
    return standing.agent
