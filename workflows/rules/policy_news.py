"""Which Tickets a Policy change affects, and what they are told."""

from schemas.fingerprint import stable_json
from schemas.ids import digest
from schemas.phrase import say
from schemas.policy import Policy
from schemas.signals import PolicyNews
from schemas.ticket import Ticket
from workflows.rules.gate import mandate_holds


def news_for(ticket: Ticket, granted_under: Policy, policy: Policy) -> list[PolicyNews]:
    """An id names the news and not the version, so that a later, unrelated change does not repeat it."""
    if granted_under.version == policy.version:
        return []
    if not mandate_holds(ticket.mandate, ticket.agent.id, policy):
        return [PolicyNews(id="policy:lapsed", note=say("note_policy", version=policy.version))]
    now = {rule.id: rule for rule in policy.rules}
    return [
        PolicyNews(
            id=f"policy:rule:{digest(rule.id, stable_json(now[rule.id]) if rule.id in now else '')}",
            note=say("note_policy_rule", version=policy.version, rule=rule.id),
        )
        for rule in granted_under.rules
        if rule.id in ticket.mandate.matched_rules and now.get(rule.id) != rule
    ]
