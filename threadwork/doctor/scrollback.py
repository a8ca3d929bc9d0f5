"""Whether an account can read earlier messages: in each routed channel, and where a turn lately could not."""

import asyncio
from typing import Any

from gateway.connector import Connector
from schemas.base import utcnow
from schemas.conversation import Places, Scrollback
from schemas.finding import Finding, ok, warning
from schemas.ports import ChannelRefused, ChannelUnavailable
from store import scrollback

PLACE_SECONDS = 20


async def findings(connector: Connector[Any], has_tables: bool) -> list[Finding]:
    account, service = connector.account, connector.scrollback()
    if service is None:
        return []
    places: list[Places] = [(route.channel,) for route in account.settings.routes]
    if has_tables and (refused := await account.store.read(scrollback.last_refused, account.source)):
        places.append(refused)
    wanted = [it for it in dict.fromkeys(places) if account.settings.context_in(it).messages]
    problems = [(it[0], problem) for it in wanted if (problem := await _problem(service, it))]
    if wanted and not problems:
        return [ok(account.source, "Agents can read the messages before a request.")]
    return [
        warning(account.source, f"Agents get no earlier messages in {place}. {problem}")
        for place, problem in problems
    ]


async def _problem(service: Scrollback, places: Places) -> str | None:
    try:
        async with asyncio.timeout(PLACE_SECONDS):
            await service.opener(places)
            await anext(service.earlier(places, utcnow()), None)
    except (ChannelRefused, ChannelUnavailable) as error:
        return str(error)
    except Exception as error:  # such as a timeout; other accounts are still checked
        return f"Reading them failed with {type(error).__name__}."
    return None
