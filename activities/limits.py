"""The limits on what may start, and the watch that is kept on a running turn."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta

from sqlmodel import Session

from activities.heartbeat import to_completion
from schemas.mandate import Mandate
from schemas.phrase import Phrase, say
from schemas.report import Usage
from schemas.settings.limits import LimitSettings
from schemas.thread import Admission
from schemas.trigger import Trigger
from store import threads, usage
from store.db import Store, StoreUnavailable
from workflows.rules.commands import format_duration


def over_rate(session: Session, limits: LimitSettings, trigger: Trigger, judged: Admission) -> Phrase | None:
    """Charges a claimed Trigger to its sender, or says why it is refused."""
    if limits.messages_per_sender is None or not _is_for_an_agent(session, trigger, judged):
        return None
    window = timedelta(minutes=limits.window_minutes)
    if usage.charge(session, trigger, limits.messages_per_sender, window):
        return None
    return say("over_rate", limit=limits.messages_per_sender, window=format_duration(window))


def _is_for_an_agent(session: Session, trigger: Trigger, judged: Admission) -> bool:
    """People's talk among themselves uses up no allowance, and facts such as a merge are never refused."""
    if trigger.kind not in ("message", "edit") or trigger.parent or judged.stale_hours is not None:
        return False
    admitted = judged.standing.strength is not None
    if trigger.command:
        return admitted and trigger.command.name == "spawn"
    if admitted and trigger.addressed:
        return True
    return not trigger.aimed_elsewhere and bool(threads.subscribed(session, trigger.threads))


def over_budget(session: Session, limits: LimitSettings, mandate: Mandate | None = None) -> Phrase | None:
    """The team's budget, or that of the Mandate's sender."""
    if used_up := _used_up(session, None, limits.daily_tokens, limits.daily_cost_usd):
        return say("over_budget", limit=used_up[0], key=used_up[1])
    own = limits.daily_tokens_per_sender, limits.daily_cost_usd_per_sender
    if mandate and (used_up := _used_up(session, mandate.sender_key, *own)):
        return say("over_own_budget", limit=used_up[0], key=f"{used_up[1]}PerSender")
    return None


def _used_up(
    session: Session, sender: str | None, tokens: int | None, cost_usd: float | None
) -> tuple[str, str] | None:
    """The limit that is reached, and its key."""
    if tokens is None and cost_usd is None:
        return None
    spent = usage.today(session, sender)
    if tokens and spent.input_tokens + spent.output_tokens >= tokens:
        return f"{tokens:,} tokens", "limits.dailyTokens"
    if cost_usd and (spent.cost_usd or 0) >= cost_usd:
        return f"{cost_usd:g} USD", "limits.dailyCostUsd"
    return None


class Watch:
    """Ends a turn whose agent has gone silent, and saves its spend as it goes, so that no ending loses it."""

    def __init__(self, store: Store, assignment_id: str, stall_seconds: float | None) -> None:
        self._store, self._assignment_id, self._stall_seconds = store, assignment_id, stall_seconds
        self.usage: Usage | None = None
        self._silence = asyncio.timeout(None)  # set by the first sign of life, so `prepare` does not count
        self._watching = False
        self._saving: asyncio.Task[None] | None = None

    @property
    def stalled(self) -> bool:
        return self._silence.expired()

    @asynccontextmanager
    async def kept(self) -> AsyncIterator[None]:
        """Raises TimeoutError for a stall."""
        try:
            async with self._silence:
                self._watching = True
                yield
        finally:
            self._watching = False
            if self._saving:
                await to_completion(asyncio.wait([self._saving]))

    def alive(self) -> None:
        if self._stall_seconds and self._watching and not self.stalled:
            self._silence.reschedule(asyncio.get_running_loop().time() + self._stall_seconds)

    def spent(self, total: Usage) -> None:
        self.usage = total
        if self._saving is None or self._saving.done():
            self._saving = asyncio.create_task(self._save())

    async def _save(self) -> None:
        saved = None
        while self.usage and saved is not self.usage:
            saved = self.usage
            with suppress(StoreUnavailable):  # the next total, or the turn's result, includes this one
                await self._store.write(usage.record, self._assignment_id, saved)
