"""Checks of each account: what its service says, whom it admits, and whether a gateway reads it."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import Any

from gateway.connector import Connector
from gateway.edges import Connectors
from gateway.kinds import BadPlugin
from schemas.cautions import cautions_about
from schemas.deployment import Deployment
from schemas.finding import Finding, failed, warning
from schemas.phrases.render import render
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.settings.accounts import AccountSettings
from schemas.settings.root import Settings
from store.db import Store
from threadwork.doctor import scrollback
from threadwork.doctor.services import CHECK_SECONDS
from threadwork.health import check_reading

ACCOUNT_SECONDS = 120


async def findings(deployment: Deployment, store: Store, has_tables: bool) -> AsyncIterator[Finding]:
    try:
        connectors = Connectors.of(deployment, store)
    except BadPlugin as error:
        yield failed("plugins", str(error))
        return
    try:
        read, told = connectors.sources(), list[Finding]()
        for source, connector in connectors.by_source.items():
            asked = [*await _asked(connector)]
            if all(finding.status != "failed" for finding in asked):  # or the same cause would be told twice
                asked += await scrollback.findings(connector, has_tables)
            told += asked
            for finding in asked:
                yield finding
            if source in read and _admits_nobody(connector.account.settings):
                yield failed(source, f"It admits nobody; list people in {Settings.key_of(source)}.allowFrom.")
            if source in read and has_tables:
                yield await check_reading(store, source, CHECK_SECONDS)
        for finding in _cautions(deployment.settings, told):
            yield finding
    finally:
        await connectors.close()


def _cautions(settings: Settings, told: Sequence[Finding]) -> Iterator[Finding]:
    for caution in cautions_about(settings.current_policy, settings, assessor=bool(settings.policy.assessor)):
        entry = caution.params.get("entry")
        if not (entry and any(f"{entry!r} in {caution.params['key']}" in it.text for it in told)):
            yield warning("policy", render(caution))


async def _asked(connector: Connector[Any]) -> Sequence[Finding]:
    source = connector.account.source
    check = f"Check the network, and the addresses under {Settings.key_of(source)}."
    try:
        async with asyncio.timeout(ACCOUNT_SECONDS):
            return await connector.check()
    except ChannelRefused as error:
        text = str(error)
    except ChannelUnavailable as error:
        text = f"{error} {check}"
    except (
        Exception
    ) as error:  # such as an answer that is not the service's; other accounts are still checked
        text = f"Its check failed with {type(error).__name__}. {check}"
    return [failed(source, text)]


def _admits_nobody(settings: AccountSettings) -> bool:
    policy = settings.policy()
    tables = filter(None, (policy.admission, *(route.admission for route in policy.routes)))
    is_open = any({t.unlisted_addressed, t.unlisted_unaddressed} != {"ignore"} for t in tables)
    return not (policy.allow_from or policy.allow_bots or is_open)
