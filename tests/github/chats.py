"""The chats from which the journey can start. Each is an async context manager with what DiscordChat has."""

from tests.loopback.discord.server import LoopbackDiscord


class DiscordChat(LoopbackDiscord):
    def sources(self):
        """Its part of the config."""
        bindings = {"spawnSubagentSessions": True}
        return {"discord": self.config(allowFrom=[self.alice.id], threadBindings=bindings)}

    async def request(self, text):
        """A listed person asks."""
        await self.connected()
        self._thread = await self.thread_of(self.mention(self.alice, self.general, text))

    def said(self):
        """The text of each post where that request is answered."""
        return [post.content for post in self.posts(self._thread)]


CHATS = {"discord": DiscordChat}
