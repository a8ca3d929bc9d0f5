"""A Policy in the config's own keys, to show it and to compare two."""

import json
from collections.abc import Iterator
from typing import Any

from schemas.base import Value
from schemas.policy import Policy
from schemas.settings.root import Settings


class Difference(Value):
    key: str
    before: Any = None  # None: not set
    after: Any = None


class Entry(Value):
    """One entry of an allow-list."""

    key: str
    entry: str
    sync: str


def settings_of(policy: Policy) -> dict[str, Any]:
    tree = policy.model_dump(mode="json", exclude_none=True)
    flat = {"policy.acceptMode": policy.accept_mode}
    for rule in tree["rules"]:
        flat |= _flatten(f"policy.rules[{rule.pop('id')}]", rule)
    # Order counts: the first matched rule names the agent, and the first agent is the default.
    lists = {
        "policy.rules": [rule.id for rule in policy.rules],
        "agents": [agent.id for agent in policy.agents],
    }
    for agent in tree["agents"]:
        flat |= _flatten(f"agents.{agent.pop('id')}", agent)
    for repo in tree["repos"]:
        flat |= _flatten(f"repos.{repo.pop('id')}", repo)
    if policy.repos:
        lists["repos"] = [repo.id for repo in policy.repos]
    for source, part in tree["sources"].items():
        key, routes = Settings.key_of(source), part.pop("routes")
        flat |= _flatten(key, part)
        for route in routes:
            flat |= _flatten(f"{key}.routes[{route.pop('place')}]", route)
    return dict(sorted((flat | lists).items()))


def _flatten(key: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {key: value}
    return {
        deep: leaf for name, item in value.items() for deep, leaf in _flatten(f"{key}.{name}", item).items()
    }


def differences(before: Policy, after: Policy) -> list[Difference]:
    old, new = settings_of(before), settings_of(after)
    return [
        Difference(key=key, before=old.get(key), after=new.get(key))
        for key in sorted(old | new)
        if old.get(key) != new.get(key)
    ]


def setting_line(key: str, value: Any) -> str:
    return f"{key}: {json.dumps(value, ensure_ascii=False)}"


def difference_lines(before: Policy, after: Policy) -> Iterator[str]:
    for change in differences(before, after):
        for sign, value in (("-", change.before), ("+", change.after)):
            if value is not None:
                yield f"{sign} {setting_line(change.key, value)}"


def allow_list_entries(policy: Policy) -> list[Entry]:
    return [
        Entry(key=key, entry=entry, sync=_sync(key, entry))
        for key, entries in settings_of(policy).items()
        if key.endswith((".allowFrom", ".allowBots"))
        for entry in entries
    ]


def _sync(key: str, entry: str) -> str:
    if ":" in entry:
        return "a role or group: its members are looked up on each message"
    if key.endswith(".allowBots"):
        return "one bot, by id: inferred at best, and changes only with the Policy"
    return "one sender, by id: changes only with the Policy"


def additions(known: Policy, policy: Policy) -> list[str]:
    """The agents, repositories and accounts that only the second has. A process reads those as it starts."""
    agents = {agent.id for agent in known.agents}
    repos = {repo.id for repo in known.repos}
    return [
        *(f"agents.{agent.id}" for agent in policy.agents if agent.id not in agents),
        *(f"repos.{repo.id}" for repo in policy.repos if repo.id not in repos),
        *(Settings.key_of(source) for source in policy.sources if source not in known.sources),
    ]
