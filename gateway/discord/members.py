"""A server's members, with the roles that an allow-list may name. Only a server's live events carry those."""

from typing import NamedTuple

import discord

from gateway.connector import Account
from gateway.discord.messages import actor_of
from gateway.kit.people import Remembered
from gateway.policy import freshest
from schemas.mandate import Actor
from schemas.settings.discord import DiscordSettings
from store.policies import CurrentPolicy

MAX_SERVERS_ASKED = 10  # about one DM's sender
REMEMBER_SECONDS = 60


class Membership(NamedTuple):
    name: str | None = None
    roles: tuple[str, ...] = ()


async def membership(client: discord.Client, guild_id: int, user_id: int) -> Membership:
    """From the raw payload: a Member hides its roles until its server has arrived, and DMs come sooner."""
    try:
        member = await client.http.get_member(guild_id, user_id)
    except (discord.NotFound, discord.Forbidden):
        return Membership()
    name = member.get("nick") or member["user"].get("global_name") or member["user"]["username"]
    return Membership(name, tuple(f"role:{role}" for role in (guild_id, *member["roles"])))


class Senders:
    def __init__(self, account: Account[DiscordSettings], client: discord.Client) -> None:
        self._account, self._client = account, client
        self._policy = CurrentPolicy(account.deployment.settings.current_policy)
        self._members = Remembered[tuple[int, int], Membership](
            lambda ids: membership(client, *ids), REMEMBER_SECONDS
        )

    async def actor(self, user: discord.User | discord.Member, guild_id: int | None) -> Actor:
        """In a DM, a person has the roles of the servers that they share with the bot."""
        if isinstance(user, discord.Member):
            roles = [f"role:{role.id}" for role in user.roles]
        elif guild_id is None and await self._needs_no_roles(user.id):
            roles = []
        else:
            guild_ids = [guild_id] if guild_id else [it.id for it in self._client.guilds[:MAX_SERVERS_ASKED]]
            roles = [role for each in guild_ids for role in (await self._members((each, user.id))).roles]
        return actor_of(user).model_copy(update={"roles": tuple(roles)})

    async def _needs_no_roles(self, user_id: int) -> bool:
        policy = await freshest(self._policy, self._account.store)
        own, narrowed = policy.sources.get(self._account.source), any(it.allow_from for it in policy.agents)
        return own is not None and str(user_id) in own.allow_from and not narrowed
