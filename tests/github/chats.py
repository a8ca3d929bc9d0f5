"""The chats from which the journey can start. Each is an async context manager with what DiscordChat has."""

from tests.loopback.discord.server import LoopbackDiscord
from tests.loopback.feishu.server import LoopbackFeishu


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


class FeishuChat(LoopbackFeishu):
    def sources(self):
        return {"feishu": self.config(allowFrom=[self.alice.id])}

    async def request(self, text):
        await self.connected()
        self._request = self.mention(self.alice, self.general, text)

    def said(self):
        return [post.text for post in self.posts() if post.topic and post.root is self._request]


CHATS = {"discord": DiscordChat, "feishu": FeishuChat}
