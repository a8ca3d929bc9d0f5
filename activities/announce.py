"""Tells open Tickets of a Policy change that affects them."""

import time
from functools import cache, partial

from sqlmodel import Session
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from schemas.chore import Chore
from schemas.ids import ticket_workflow_id
from schemas.signals import PolicyNews
from store import policies, tickets
from store.db import Store
from workflows.rules.policy_news import news_for

CHECK_SECONDS = 1
# A Ticket accepted just before the change may not be in the store yet, so there is a second round.
SECOND_ROUND_SECONDS = 10
MAX_OPEN_TICKETS = 100_000


class Announcer:
    """Every worker runs it. A change counts as announced only at the end, and Tickets drop repeats."""

    def __init__(self, store: Store, client: Client) -> None:
        self._store, self._client = store, client
        self._begun: int | None = None
        self._second_round = 0.0

    def chore(self) -> Chore:
        return Chore("Telling Tickets of a Policy change", self._check, CHECK_SECONDS)

    async def _check(self) -> None:
        seq = await self._store.read(policies.last_unannounced)
        if seq is not None and seq != self._begun:
            await self._tell()
            self._begun, self._second_round = seq, time.monotonic() + SECOND_ROUND_SECONDS
        elif seq is not None and time.monotonic() >= self._second_round:
            await self._tell()
            await self._store.write(policies.mark_announced, seq)

    async def _tell(self) -> None:
        for ticket_id, news in await self._store.read(_news):
            try:
                await self._client.get_workflow_handle(ticket_workflow_id(ticket_id)).signal(news.type, news)
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:
                    raise


def _news(session: Session) -> list[tuple[str, PolicyNews]]:
    policy, by_version = policies.current(session), cache(partial(policies.get, session))
    assert policy is not None
    return [
        (ticket.id, news)
        for ticket in tickets.latest(session, MAX_OPEN_TICKETS, only_open=True)
        for news in news_for(ticket, by_version(ticket.mandate.policy_version) or policy, policy)
        if news.id not in ticket.seen
    ]
