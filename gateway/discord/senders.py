"""Who sent something, with the roles that an allow-list may name. Only a server's live events carry them."""

import time
from contextlib import suppress

import discord

from gateway.connector import Account
from gateway.policy import freshest
from schemas.mandate import Actor
from schemas.settings.discord import DiscordSettings
from store.policies import CurrentPolicy

MAX_SERVERS_ASKED = 10  # about one DM's sender
MAX_REMEMBERED = 2_000
REMEMBER_SECONDS = 60


def roleless(user: discord.User | discord.Member, *, webhook: bool) -> Actor:
    return Actor(id=str(user.id), name=user.display_name, kind="bot" if user.bot or webhook else "person")


class Senders:
    def __init__(self, account: Account[DiscordSettings], client: discord.Client) -> None:
        self._client = client
        self._account = account
        self._policy = CurrentPolicy(account.deployment.settings.current_policy)
        self._known: dict[tuple[int, int], list[int]] = {}
        self._forget_at = 0.0

    async def actor(
        self, user: discord.User | discord.Member, guild_id: int | None, *, webhook: bool = False
    ) -> Actor:
        """In a DM, a person has the roles of the servers that they share with the bot."""
        if isinstance(user, discord.Member):
            roles = [role.id for role in user.roles]
        elif webhook or (guild_id is None and await self._needs_no_roles(user.id)):
            roles = []
        else:
            guild_ids = [guild_id] if guild_id else [it.id for it in self._client.guilds[:MAX_SERVERS_ASKED]]
            roles = [role for each in guild_ids for role in await self._roles(each, user.id)]
        return roleless(user, webhook=webhook).model_copy(
            update={"roles": tuple(f"role:{role}" for role in roles)}
        )

    async def _needs_no_roles(self, user_id: int) -> bool:
        policy = await freshest(self._policy, self._account.store)
        own, narrowed = policy.sources.get(self._account.source), any(it.allow_from for it in policy.agents)
        return own is not None and str(user_id) in own.allow_from and not narrowed

    async def _roles(self, guild_id: int, user_id: int) -> list[int]:
        if time.monotonic() > self._forget_at or len(self._known) >= MAX_REMEMBERED:
            self._known, self._forget_at = {}, time.monotonic() + REMEMBER_SECONDS
        if (guild_id, user_id) not in self._known:
            roles = []
            with suppress(discord.NotFound, discord.Forbidden):
                # The raw payload: a Member hides its roles until its server has arrived, and DMs come sooner.
                member = await self._client.http.get_member(guild_id, user_id)
                roles = [guild_id, *map(int, member["roles"])]
            self._known[guild_id, user_id] = roles
        return self._known[guild_id, user_id]
