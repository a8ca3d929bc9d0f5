"""`/help` and `/usage`."""

from collections.abc import Iterator
from datetime import timedelta

from activities.commands.asked import Asked, Response
from schemas.base import utcnow
from schemas.phrase import Phrase, say
from schemas.report import Usage
from store import usage
from workflows.rules.gate import routed_repo, usable_repos

USAGE_DAYS = 30


def give_help(asked: Asked) -> Response:
    return Response(say("help_direct" if asked.trigger.direct else "help"), list(_help_lines(asked)))


def _help_lines(asked: Asked) -> Iterator[Phrase]:
    settings, trigger, standing = asked.settings, asked.trigger, asked.standing
    # The one that takes a plain request comes first, and a route allows no other.
    usable = [name for name in (standing.agent, *standing.agents) if name in standing.agents]
    usable = [name for name in dict.fromkeys(usable) if name in settings.agents]
    if standing.routed:
        usable = [name for name in usable if name == standing.agent]
    if not usable:
        yield say("help_no_agent")
        return
    agent = settings.agents[usable[0]]
    if len(usable) > 1 or usable[0] != standing.agent:
        yield say("help_agents", agents=_listed(usable), agent_id=usable[-1])
    else:
        yield say("help_agent", agents=_listed(usable))
    repos = [it for it in usable_repos(trigger.actor, usable[0], asked.policy) if it in settings.repos]
    if repos:
        first = routed_repo(trigger, asked.policy)
        yield say("help_repos", repos=_listed(sorted(repos, key=lambda it: it != first)), repo=repos[-1])
    if models := list(agent.model_choices):
        yield say("help_models", models=_listed(models), model=models[-1])
    if not standing.listed:
        yield say("help_guest")
        return
    yield from map(say, ("help_steering", "help_looking", "help_starting"))
    bindings = settings.binding_terms(trigger.source)
    if bindings and bindings.enabled and not trigger.direct:
        yield say("help_threads")
    if agent.executor != "command":
        yield from map(say, ("help_notes", "help_jobs"))


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def show_usage(asked: Asked) -> Response:
    session, sender, limits, now = asked.session, asked.trigger.sender, asked.settings.limits, utcnow()
    month = usage.between(session, now - timedelta(days=USAGE_DAYS), now, sender)
    own = limits.daily_tokens_per_sender, limits.daily_cost_usd_per_sender
    team = limits.daily_tokens, limits.daily_cost_usd
    lines = [
        say("spent_today", **_amounts(usage.today(session, sender), *own)),
        say("spent_lately", days=USAGE_DAYS, **_amounts(month)),
        say("spent_by_team", **_amounts(usage.today(session), *team)),
    ]
    return Response(say("spent_within_budget" if any((*own, *team)) else "spent"), lines)


def _amounts(used: Usage, tokens: int | None = None, cost_usd: float | None = None) -> dict[str, str]:
    """Each with its budget, if it has one. An agent that gives no cost is not said to be free."""
    cost = f"${used.cost_usd or 0:,.2f}" + (f" / ${cost_usd:,.2f}" if cost_usd else "")
    return {
        "tokens": f"{used.input_tokens + used.output_tokens:,}" + (f" / {tokens:,}" if tokens else ""),
        "cost": f"· {cost}" if used.cost_usd is not None or cost_usd else "",
    }
