"""Who and what Slack's ids stand for. An event has only ids, so each is looked up and kept for a while."""

import asyncio
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from gateway.connector import Account
from gateway.kit.people import Groups, Remembered
from gateway.slack.api import Api
from gateway.slack.text import MENTION
from schemas.mandate import Actor
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.settings.slack import SlackSettings

NAMES_SECONDS = 600
NAME_WAIT_SECONDS = 2  # a name is not worth a longer delay
MAX_NAMES_IN_A_TEXT = 50


class Directory:
    def __init__(self, account: Account[SlackSettings], api: Api) -> None:
        self._api = api
        self._groups = Groups(account, self.members_of, account.settings.members_seconds)
        self._entries = Remembered(self._look_up, NAMES_SECONDS)
        self._handles = Remembered(self._list_groups, NAMES_SECONDS)

    async def name(self, id: str) -> str | None:
        """Of a person, a channel or a user group. None if Slack does not say at once."""
        with suppress(ChannelUnavailable, TimeoutError):
            async with asyncio.timeout(NAME_WAIT_SECONDS):
                return _name_in(await self._entries(id))
        return None

    async def is_shared(self, channel: str) -> bool:
        """With another organisation, through Slack Connect."""
        return bool((await self._entries(channel)).get("is_ext_shared"))

    async def named(self, sender: Actor, *, urgent: bool = False) -> Actor:
        if sender.kind != "person":
            return sender
        name = _name_in(self._entries.known.get(sender.id, {})) if urgent else await self.name(sender.id)
        return sender.model_copy(update={"name": name or sender.name})

    async def with_roles(self, sender: Actor, team: str | None = None, *, urgent: bool = False) -> Actor:
        """Someone from another workspace has none, so that only their own id can list them."""
        me = await self._api.identity()
        team = team or self._entries.known.get(sender.id, {}).get("team_id", me.team_id)
        if sender.kind != "person" or team != me.team_id:
            return sender
        return sender.model_copy(update={"roles": await self._groups.roles(sender.id, urgent=urgent)})

    async def with_names(self, text: str) -> str:
        ids = list(dict.fromkeys(match[2] for match in MENTION.finditer(text)))[:MAX_NAMES_IN_A_TEXT]
        names = dict(zip(ids, await asyncio.gather(*map(self.name, ids)), strict=True))
        return MENTION.sub(
            lambda match: (
                ("#" if match[1] == "#" else "@") + name if (name := names.get(match[2])) else match[0]
            ),
            text,
        )

    async def may_read(self, channel: str, person: str | None) -> bool:
        """With no `person`, whether everyone in the workspace may. Nothing here is remembered."""
        place = (await self._api.call("conversations.info", channel=channel))["channel"]
        is_open = not (place.get("is_private") or place.get("is_im") or place.get("is_mpim"))
        if person is None:
            return is_open
        if is_open:  # though not to guests and outsiders, who see only the channels that they are in
            user = (await self._api.call("users.info", user=person))["user"]
            if user.get("team_id") == (await self._api.identity()).team_id and not user.get("is_restricted"):
                return True
        return person in [
            it async for it in self._api.each("conversations.members", "members", channel=channel)
        ]

    async def members_of(self, group: str) -> Collection[str]:
        return set((await self._api.call("usergroups.users.list", usergroup=group))["users"])

    async def _look_up(self, id: str) -> dict[str, Any]:
        """Empty where Slack refuses, so that it is not asked again for each message."""
        with suppress(ChannelRefused):
            if id.startswith("S"):
                return {"name": (await self._handles("usergroups.list")).get(id)}
            if id.startswith(("U", "W")):
                return dict((await self._api.call("users.info", user=id))["user"])
            return dict((await self._api.call("conversations.info", channel=id))["channel"])
        return {}

    async def _list_groups(self, method: str) -> dict[str, str]:
        return {group["id"]: group["handle"] for group in (await self._api.call(method))["usergroups"]}


def _name_in(entry: dict[str, Any]) -> str | None:
    profile = entry.get("profile", {})
    return profile.get("display_name") or profile.get("real_name") or entry.get("name")
