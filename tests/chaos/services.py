"""The three loopback services, with one face for the traffic and the faults.

`say` takes the Thread's earlier messages, and gives None while there is nowhere to write yet.
"""

import re
from itertools import cycle

from tests.chaos.evidence import Post
from tests.loopback.discord.server import LoopbackDiscord
from tests.loopback.feishu.server import LoopbackFeishu
from tests.loopback.github.server import LoopbackGitHub


class _Pushing:
    """While `held` is a list, people's messages show in the history, and their events wait there."""

    held = None

    def emit_message(self, message, *event):
        if self.held is None or event or message.author not in (self.alice, self.bob):
            return super().emit_message(message, *event)
        return self.held.append(message)


class Discord(_Pushing, LoopbackDiscord):
    posting = "/webhooks/**"  # the route of an answer
    writing = ("/webhooks/**", "/channels/*/messages", "/channels/*/messages/*/threads")

    def __init__(self):
        super().__init__()
        self._channels = cycle([self.general, self.add_channel("builds"), self.add_channel("help")])

    def section(self):
        return self.config(allowFrom=[self.alice.id], threadBindings={"spawnSubagentSessions": True})

    def say(self, user, message, earlier):
        text = f"{self.bot.mention} " * message.mentions + message.text
        if not earlier:
            return self.post(user, next(self._channels), text)
        if message.early:
            return self.reply(user, earlier[0], text)
        thread = self.channels.get(earlier[0].id)
        return thread and self.post(user, thread, text)

    def position(self, message):
        return int(message.id)

    def said(self, written=None):
        if written is None:
            found = self.posts()
        else:
            thread = self.channels.get(written[0].id)
            found = [it for it in self.posts(written[0].channel) if it.reply_to in written]
            found += self.posts(thread) if thread else []
        return [Post(it.content, int(it.id), it.channel.id) for it in sorted(found, key=self.position)]

    def cut_connection(self):
        self.reconnect(resume=False)

    @property
    def is_connected(self):
        return bool(self.live_sessions())


class GitHub(LoopbackGitHub):
    posting = "/repos/*/*/issues/*/comments"
    writing = (posting,)

    def section(self):
        return self.config(allowFrom=[self.alice.id], pollSeconds=1, writeGapSeconds=1)

    def say(self, user, message, earlier):
        text = f"@{self.bot.login} " * message.mentions + message.text
        return self.post(user, earlier[0], text) if earlier else self.open_issue(user, text)

    def position(self, message):
        return message.id

    def said(self, written=None):
        found = [it for it in written[0].comments if it.author is self.bot] if written else self.posts()
        return [Post(re.sub(r"<!--.*?-->", "", it.body).strip(), it.id) for it in found]


class Feishu(_Pushing, LoopbackFeishu):
    posting = "/im/v1/messages/*/reply"
    writing = (posting,)

    def section(self):
        return self.config(allowFrom=[self.alice.id], pollSeconds=10)

    def say(self, user, message, earlier):
        where, how = earlier[0] if earlier else self.general, self.mention if message.mentions else self.post
        return how(user, where, message.text, in_topic=bool(earlier))

    def position(self, message):
        return message.created

    def said(self, written=None):
        return [Post(it.text, it.created) for it in self.posts() if not written or it.root is written[0]]

    def cut_connection(self):
        self.reconnect()

    @property
    def is_connected(self):
        return any(not connection.silent for connection in self.connections)


KINDS = {"discord": Discord, "github": GitHub, "feishu": Feishu}
