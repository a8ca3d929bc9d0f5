"""What is remembered about people for a short while: their names, and the groups that allow-lists name."""

import logging
from collections.abc import Awaitable, Callable, Collection, Hashable
from typing import Any, Generic, TypeVar

from cachetools import TTLCache

from gateway.connector import Account
from gateway.kit.errors import CredentialsRefused
from gateway.policy import freshest
from schemas.ports import ChannelRefused
from store.policies import CurrentPolicy

log = logging.getLogger(__name__)

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

MAX_REMEMBERED = 2_000
GROUP = "group:"


class Remembered(Generic[K, V]):
    """A look-up whose answers are kept for a time. Its errors are not."""

    def __init__(
        self, look_up: Callable[[K], Awaitable[V]], seconds: float, limit: int = MAX_REMEMBERED
    ) -> None:
        self._look_up = look_up
        self.known: TTLCache[K, V] = TTLCache(limit, seconds)

    async def __call__(self, key: K) -> V:
        try:
            return self.known[key]
        except KeyError:
            found = self.known[key] = await self._look_up(key)
            return found


class Groups:
    """The `group:` entries of the allow-lists in force, and who is in each."""

    def __init__(
        self, account: Account[Any], members: Callable[[str], Awaitable[Collection[str]]], seconds: float
    ) -> None:
        self._account, self._read_members = account, members
        self._policy = CurrentPolicy(account.deployment.settings.current_policy)
        self._members = Remembered(self._members_of, seconds)

    async def roles(self, person: str, *, urgent: bool = False) -> tuple[str, ...]:
        """Raises ChannelUnavailable rather than take a listed person for a stranger."""
        store = self._account.store
        policy = await (freshest(self._policy, store) if urgent else store.read(self._policy.read))
        entries = {entry for agent in policy.agents for entry in agent.allow_from or ()}
        if part := policy.sources.get(self._account.source):
            entries.update(part.allow_from)
        groups = sorted(entry for entry in entries if entry.startswith(GROUP))
        return tuple([group for group in groups if person in await self._members(group)])

    async def _members_of(self, entry: str) -> Collection[str]:
        try:
            return await self._read_members(entry.removeprefix(GROUP))
        except CredentialsRefused:
            raise
        except ChannelRefused as refusal:
            log.warning("%s cannot tell who is in %s. %s", self._account.source, entry, refusal)
            return ()
