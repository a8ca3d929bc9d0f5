"""Where on Discord something happened, and the Threads and reply address that follow from that."""

from dataclasses import dataclass, field
from typing import Literal

import discord

from schemas.address import Address
from schemas.ids import SourceId, ThreadKey, scoped


@dataclass(frozen=True)
class Location:
    source: SourceId
    kind: Literal["text", "thread", "dm", "forum"]
    id: int
    guild_id: int | None = None
    parent_id: int | None = None  # of a discord thread
    owner_id: int | None = field(default=None, compare=False)  # who made a discord thread
    private: bool = field(default=False, compare=False)  # a discord thread that only its members see

    @classmethod
    def of(cls, source: SourceId, channel: discord.abc.Snowflake, guild_id: int | None) -> "Location":
        if guild_id is None:
            return cls(source, "dm", channel.id)
        if isinstance(channel, discord.Thread):
            ids = channel.id, guild_id, channel.parent_id, channel.owner_id
            return cls(source, "thread", *ids, private=channel.is_private())
        kind: Literal["forum", "text"] = "forum" if isinstance(channel, discord.ForumChannel) else "text"
        return cls(source, kind, channel.id, guild_id)

    @property
    def key(self) -> ThreadKey:
        return scoped(self.source, self.id)

    @property
    def channel_id(self) -> int:
        """The channel or DM that this is, or is inside."""
        return self.parent_id or self.id

    @property
    def is_thread(self) -> bool:
        """A discord thread or a DM is one Thread. A channel holds many."""
        return self.kind in ("thread", "dm")

    @property
    def places(self) -> tuple[str, ...]:
        return (str(self.id), str(self.parent_id)) if self.parent_id else (str(self.id),)

    def home(self, event_id: int) -> ThreadKey:
        """Of an event that replies to nothing."""
        return self.key if self.is_thread else scoped(self.source, event_id)

    def threads(self, home: ThreadKey) -> tuple[ThreadKey, ...]:
        """Whoever follows a channel hears the Threads that have it as Correlation."""
        return (home,) if self.kind == "dm" or self.private else (home, scoped(self.source, self.channel_id))

    def address(self, home: ThreadKey, message_id: int | None = None) -> Address:
        extra = {"place": self.kind, "guild": self.guild_id, "parent": self.parent_id}
        return Address(
            thread=home,
            channel=str(self.id),
            message=str(message_id) if message_id else None,
            extra={name: str(value) for name, value in extra.items() if value},
        )

    def link(self, message_id: int) -> str:
        return f"https://discord.com/channels/{self.guild_id or '@me'}/{self.id}/{message_id}"
