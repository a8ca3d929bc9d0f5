"""What the assessor reads: one JSON document, so that nobody's text can pass for an instruction."""

import json
from typing import Any

from sqlmodel import Session

from schemas.base import clip, headline
from schemas.calls import Assess
from schemas.phrases.render import render
from schemas.policy import Policy
from schemas.settings.repo import full_name
from schemas.settings.root import Settings
from schemas.thread import Admitted
from schemas.trigger import Trigger
from store import context, triggers
from workflows.rules.gate import usable_repos

REQUEST_CHARS = 8_000
WAITING_CHARS = 1_000
CONTEXT_CHARS = 500
MAX_CONVERSATION = 12
MAX_NEARBY = 6  # from each correlated Thread
MAX_CORRELATED = 3
MAX_QUOTES = 3
MAX_FILES = 10
MAX_TICKETS = 20


def dossier(session: Session, request: Assess, policy: Policy, settings: Settings) -> str:
    basis = request.batch[0]
    trigger, standing = basis.trigger, basis.standing
    batch = [item.trigger for item in request.batch]

    def earlier(thread: str, limit: int) -> list[dict[str, Any]]:
        found = context.before(session, thread, batch, limit)
        return [_message(other, CONTEXT_CHARS) for other in found]

    cards = {card.id: card for card in (*request.tickets[-MAX_TICKETS:], *basis.admission.cards)}
    usable = [standing.agent, *(() if standing.routed else standing.agents)]
    document = {
        "rules": [{"id": rule.id, "when": rule.when, "scope": rule.scope} for rule in policy.enabled_rules],
        "agents": [
            {"id": name, "label": agent.label or name}
            for name in dict.fromkeys(usable)
            if (agent := settings.agents.get(name))
        ],
        "repos": [
            {"id": name, "name": full_name(repo.url), "description": repo.description}
            for name, repo in settings.repos.items()
            if any(name in usable_repos(trigger.actor, agent, policy) for agent in usable)
        ],
        "tickets": [
            {"id": card.id, "label": card.label, "agent": card.agent, "phase": card.phase}
            for card in cards.values()
        ],
        "decisions": [
            {"decision": past.kind, "ticket": past.ticket_id, "reason": render(past.reason)}
            for past in request.decisions
        ],
        "nearby": [
            message
            for thread in trigger.threads[1 : 1 + MAX_CORRELATED]
            for message in earlier(thread, MAX_NEARBY)
        ],
        "conversation": earlier(request.thread, MAX_CONVERSATION),
        "alsoWaiting": [_waiting(session, item, WAITING_CHARS) for item in request.batch[1:]],
        "request": _waiting(session, basis, REQUEST_CHARS),
    }
    return json.dumps(document, ensure_ascii=False)


def _waiting(session: Session, item: Admitted, limit: int) -> dict[str, Any]:
    trigger = item.trigger
    if trigger.clipped:
        trigger = triggers.get(session, trigger.id) or trigger
    return _message(trigger, limit) | {
        "strength": item.standing.strength,
        "handedBackBy": item.handed_back_by,
        "quotes": [
            {
                "relation": quote.relation,
                "author": headline(quote.author),
                "text": clip(quote.text, limit // 4),
            }
            for quote in trigger.context[:MAX_QUOTES]
        ],
        "files": [headline(file.name) for file in trigger.attachments[:MAX_FILES]],
    }


def _message(trigger: Trigger, limit: int) -> dict[str, Any]:
    return {
        "sender": trigger.actor.name,
        "senderKind": trigger.actor.kind,
        "at": trigger.at.isoformat(timespec="seconds"),
        "text": clip(trigger.text, limit),
    }
