"""The gate: the deterministic layer of an Eval. It says who may start work, and how strongly."""

from collections.abc import Iterable, Sequence

from schemas.decision import Standing
from schemas.ids import SourceId
from schemas.mandate import Actor, Mandate, Strength
from schemas.phrase import Phrase, say
from schemas.policy import AdmissionTable, Guests, Policy, RepoPolicy, Route, SourcePolicy
from schemas.settings.root import Settings
from schemas.trigger import Parent, Trigger

RANK: dict[Strength | None, int] = {None: 0, "inferred": 1, "explicit": 2}
_NOBODY = SourcePolicy()


def is_listed(actor: Actor, allow_from: Iterable[str]) -> bool:
    """By id or by role, never by display name, which anyone can change."""
    names = {name.lower() for name in (actor.id, *actor.roles)}
    return any(entry.lower() in names for entry in allow_from)


def standing_of(trigger: Trigger, policy: Policy) -> Standing:
    if trigger.parent:
        return _spawn_standing(trigger, trigger.parent, policy)
    part = policy.sources.get(trigger.source, _NOBODY)
    routes = _routes(part, trigger.places)
    route = next((route.agent for route in routes if route.agent), None)
    agent = route or policy.agents[0].id
    agents = usable_agents(trigger.actor, policy)
    strength, reason = _strength(trigger.actor, trigger.addressed, trigger.source, trigger.places, policy)
    wanted = trigger.command.agent if trigger.command and trigger.command.agent and not route else agent
    if not route and strength == "explicit" and (named := trigger.option("agent")) and named in agents:
        wanted = named  # a message that names any other is refused later, and told why
    if strength and wanted not in agents and any(known.id == wanted for known in policy.agents):
        strength, reason = None, say("gate_agent_not_allowed", agent=wanted)
    return Standing(
        policy_version=policy.version,
        listed=_on_allow_list(trigger.actor, part),
        strength=strength,
        reason=reason,
        agent=agent,
        routed=route is not None,
        agents=agents,
        barred_repos=barred_repos(trigger.actor, policy),
        guests=guests_in(policy, trigger.source, trigger.places, public=trigger.public),
    )


def guests_in(policy: Policy, source: SourceId, places: Sequence[str], *, public: bool) -> Guests:
    part = policy.sources.get(source, _NOBODY)
    guests = next((route.guests for route in _routes(part, places) if route.guests), part.guests)
    return guests or ("quiet" if public else "wake")


def mandate_holds(mandate: Mandate, agent: str, policy: Policy) -> bool:
    """Whether this Policy would still grant the Mandate."""
    strength, _ = _strength(mandate.sender, mandate.addressed, mandate.source, mandate.places, policy)
    if RANK[strength] < RANK[mandate.strength] or agent not in usable_agents(mandate.sender, policy):
        return False
    shared = any(repo.id == mandate.repo for repo in policy.repos)
    if shared and mandate.repo not in usable_repos(mandate.sender, agent, policy):
        return False
    if mandate.strength == "explicit":
        return True
    return policy.accept_mode == "auto" and any(
        rule.id in mandate.matched_rules for rule in policy.enabled_rules
    )


def _on_allow_list(actor: Actor, part: SourcePolicy) -> bool:
    return actor.kind in ("person", "schedule") and is_listed(actor, part.allow_from)


def _routes(part: SourcePolicy, places: Sequence[str]) -> list[Route]:
    """Narrowest first."""
    return [route for place in places for route in part.routes if route.place.lower() == place.lower()]


def usable_agents(actor: Actor, policy: Policy) -> tuple[str, ...]:
    return tuple(a.id for a in policy.agents if a.allow_from is None or is_listed(actor, a.allow_from))


def usable_repos(actor: Actor, agent: str, policy: Policy) -> tuple[str, ...]:
    narrowed = next((known.repos for known in policy.agents if known.id == agent), None)
    allowed = (repo.id for repo in policy.repos if _admits(repo, actor))
    return tuple(name for name in allowed if narrowed is None or name in narrowed)


def barred_repos(actor: Actor, policy: Policy) -> tuple[str, ...]:
    return tuple(repo.id for repo in policy.repos if not _admits(repo, actor))


def may_use_repo(actor: Actor, name: str, policy: Policy) -> bool:
    return any(repo.id == name and _admits(repo, actor) for repo in policy.repos)


def _admits(repo: RepoPolicy, actor: Actor) -> bool:
    return repo.allow_from is None or is_listed(actor, repo.allow_from)


def routed_repo(trigger: Trigger, policy: Policy) -> str | None:
    routes = _routes(policy.sources.get(trigger.source, _NOBODY), trigger.places)
    return next((route.repo for route in routes if route.repo), None)


def _strength(
    actor: Actor, addressed: bool, source: SourceId, places: Sequence[str], policy: Policy
) -> tuple[Strength | None, Phrase]:
    part, key = policy.sources.get(source, _NOBODY), Settings.key_of(source)
    if not part.allow_from:
        return None, say("gate_empty", key=key, id=actor.id)
    if actor.kind == "bot":
        if is_listed(actor, part.allow_bots):
            return "inferred", say("gate_listed_bot")
        return None, say("gate_other_bot", key=key, id=actor.id)
    table: AdmissionTable = next((r.admission for r in _routes(part, places) if r.admission), part.admission)
    listed = _on_allow_list(actor, part)
    if listed and addressed:
        return "explicit", say("gate_listed_addressed")
    if listed:
        row, setting = "listed_unaddressed", table.listed_unaddressed
    elif addressed and actor.kind == "person":
        row, setting = "unlisted_addressed", table.unlisted_addressed  # type: ignore[assignment]
    else:
        row, setting = "unlisted_unaddressed", table.unlisted_unaddressed
    if setting == "ignore":
        return None, say(f"gate_{row}_ignored", key=key, id=actor.id)
    return setting, say(f"gate_{row}", key=key)


def _spawn_standing(trigger: Trigger, parent: Parent, policy: Policy) -> Standing:
    """An agent's spawn is judged under its parent's Mandate, and is never stronger."""
    allowed = next((agent.allow_agents for agent in policy.agents if agent.id == parent.agent), ())
    usable = usable_agents(parent.mandate.sender, policy)
    agents = tuple(name for name in usable if name == parent.agent or name in allowed or "*" in allowed)
    wanted = trigger.command.agent if trigger.command and trigger.command.agent else parent.agent
    strength: Strength | None = None
    if not mandate_holds(parent.mandate, parent.agent, policy):
        reason = say("gate_parent_lapsed", ticket=parent.ticket_id)
    elif wanted not in agents:
        reason = say("gate_spawn_not_allowed", parent=parent.agent, agent=wanted, agents=", ".join(agents))
    else:
        strength, reason = parent.mandate.strength, say("gate_parent", ticket=parent.ticket_id)
    return Standing(
        policy_version=policy.version,
        listed=False,
        strength=strength,
        reason=reason,
        agent=parent.agent,
        agents=agents,
    )
