"""What a valid Policy says that cannot work as it seems to. The panel and `doctor` both warn of it."""

import re
from collections.abc import Iterable, Iterator

from schemas.ids import SourceId
from schemas.phrase import Phrase, say
from schemas.policy import Policy
from schemas.settings.accounts import AccountSettings
from schemas.settings.root import Settings


def needs_assessor(policy: Policy) -> bool:
    return bool(policy.enabled_rules) and policy.accept_mode != "off"


def cautions_about(policy: Policy, settings: Settings, *, assessor: bool) -> Iterator[Phrase]:
    if needs_assessor(policy) and not assessor:
        yield say("caution_no_assessor", rules=", ".join(rule.id for rule in policy.enabled_rules))
    for source in policy.sources:
        yield from cautions_about_source(source, policy, settings)
    for agent in policy.agents:
        # An agent's list serves every Source. Where one has no form for its ids, its own list shows them.
        known = {entry.lower() for part in policy.sources.values() for entry in part.allow_from}
        open_ended = [
            it for source, it in settings.accounts.items() if not source.startswith(("http:", "schedule:"))
        ]
        entries = [entry for entry in agent.allow_from or () if entry.lower() not in known]
        yield from _not_ids(entries, open_ended, f"agents.{agent.id}.allowFrom")


def cautions_about_source(source: SourceId, policy: Policy, settings: Settings) -> Iterator[Phrase]:
    if source in policy.sources and source in settings.accounts:
        key = f"{Settings.key_of(source)}.allowFrom"
        yield from _not_ids(policy.sources[source].allow_from, [settings.accounts[source]], key)


def _not_ids(entries: Iterable[str], accounts: list[AccountSettings], key: str) -> Iterator[Phrase]:
    for entry in entries if accounts else ():
        if not any(re.fullmatch(account.sender_ids, entry, re.IGNORECASE) for account in accounts):
            yield say("caution_not_an_id", entry=entry, key=key)
