"""The loopback services, with one face for the traffic and the faults.

`say` takes the Thread's earlier messages, and gives None while there is nowhere to write yet. `use` gives a slash
command or presses a button, and gives None while that cannot be done.
"""

import asyncio
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle

from tests.chaos.evidence import Post
from tests.loopback.discord.model import DM
from tests.loopback.discord.server import LoopbackDiscord
from tests.loopback.feishu.server import LoopbackFeishu
from tests.loopback.github.model import next_id
from tests.loopback.github.server import LoopbackGitHub
from tests.loopback.slack.server import LoopbackSlack

CHANNELS = ("builds", "help")  # beside `general`
FEISHU_REPEAT_SECONDS = 15


@dataclass(eq=False)
class Attempt:
    """At a slash command or a button, as its sender sees it."""

    id: str
    is_acknowledged: Callable[[], bool]
    answers: Callable[[], list[str]] = list  # those that are no message


class _Service:
    held = None  # see _Pushing
    hears_changes_later = True  # an edit or a deletion that no connection brought

    def cast(self, conversations):
        """A person has one DM, so each takes a person of its own."""
        self.in_direct = {
            it: self.add_user(f"person-{it.messages[0].token}") for it in conversations if it.is_direct
        }
        self.listed = [
            self.alice.id,
            *(user.id for it, user in self.in_direct.items() if it.messages[0].listed),
        ]

    def sender(self, conversation, message):
        return self.in_direct.get(conversation) or (self.alice if message.listed else self.bob)

    def id_of(self, message):
        return str(message.id)

    def is_known(self, first_in_direct):
        """Whether the bot could find this DM's later messages by itself."""
        return True

    def _with_mention(self, mention, message, text):
        return f"{mention} {text}" if message.mentions and not message.direct else text


class _Pushing(_Service):
    """While `held` is a list, people's messages show in the history, and their events wait there."""

    def emit_message(self, message, *event):
        by_person = message.author in (self.alice, self.bob, *self.in_direct.values())
        if self.held is None or event or not by_person:
            return super().emit_message(message, *event)
        return self.held.append(message)

    @property
    def is_connected(self):
        return bool(self.open_connections)


def _file_of(message):
    """Only the file says what to do."""
    return {f"{message.token}.txt": message.text.encode()}


def _with_files(text, files):
    return "\n".join([text, *(file.decode() for file in files)])


class Discord(_Pushing, LoopbackDiscord):
    posting = "/webhooks/**"  # the route of an answer
    writing = ("/webhooks/**", "/channels/*/messages", "/channels/*/messages/*/threads")
    hears_changes_later = False

    def __init__(self):
        super().__init__(speedup=1)
        self._channels = cycle([self.general, *map(self.add_channel, CHANNELS)])

    def section(self):
        return self.config(allowFrom=self.listed, threadBindings={"spawnSubagentSessions": True})

    def _place(self, first):
        return first.channel if first.channel.type == DM else self.channels.get(first.id)

    def say(self, user, message, text, earlier):
        text = self._with_mention(self.bot.mention, message, text)
        if not earlier:
            return self.post(user, self.dm_channel(user) if message.direct else next(self._channels), text)
        if message.early:
            return self.reply(user, earlier[0], text)
        if not (place := self._place(earlier[0])):
            return None
        if message.via == "file":
            return self.post(user, place, "", files=_file_of(message))
        return self.post(user, place, text)

    def reword(self, written, message):
        self.edit(written, self._with_mention(self.bot.mention, message, message.text))

    async def use(self, user, message, label, earlier):
        if not (self.is_connected and (place := self._place(earlier[0]))):
            return None
        if message.via == "slash":
            interaction = await self.slash(user, place, message.kind)
        else:
            offers = [
                it for it in self.posts(place) if label in it.buttons and not it.button(label).get("disabled")
            ]
            if not offers:
                return None
            interaction = await self.press(user, offers[-1], label)
        return Attempt(interaction.id, lambda: bool(interaction.callback_type), lambda: interaction.answers)

    def position(self, message):
        return int(message.id)

    def next_position(self):
        return int(self.new_id())

    def said(self, written=None):
        if written is None:
            found = self.posts()
        else:
            place = self._place(written[0])
            found = {it for it in self.posts(written[0].channel) if it.reply_to in written}
            found.update(self.posts(place) if place else ())
        return [
            Post(
                _with_files(it.content, (file.content for file in it.attachments)), int(it.id), it.channel.id
            )
            for it in sorted(found, key=self.position)
        ]

    def cut_connection(self):
        self.reconnect(resume=False)

    @property
    def open_connections(self):
        return [session.connection for session in self.live_sessions()]


class GitHub(_Service, LoopbackGitHub):
    posting = "/repos/*/*/issues/*/comments"
    writing = (posting,)

    def section(self):
        return self.config(allowFrom=self.listed, pollSeconds=1, writeGapSeconds=1)

    def say(self, user, message, text, earlier):
        text = self._with_mention(f"@{self.bot.login}", message, text)
        return self.post(user, earlier[0], text) if earlier else self.open_issue(user, text)

    def reword(self, written, message):
        self.edit(written, self._with_mention(f"@{self.bot.login}", message, message.text))

    def position(self, message):
        return message.id

    def next_position(self):
        return next_id()

    def said(self, written=None):
        found = [it for it in written[0].comments if it.author is self.bot] if written else self.posts()
        return [Post(re.sub(r"<!--.*?-->", "", it.body).strip(), it.id) for it in found]


class Feishu(_Pushing, LoopbackFeishu):
    posting = "/im/v1/messages/*/reply"
    writing = (posting,)

    def section(self):
        return self.config(allowFrom=self.listed, pollSeconds=10)

    def say(self, user, message, text, earlier):
        where = self.dm_chat(user) if message.direct else earlier[0] if earlier else self.general
        in_topic = bool(earlier) and not message.direct
        if message.via == "file":
            [(name, content)] = _file_of(message).items()
            key = f"file_{message.token}"
            body = {"file_key": key, "file_name": name}
            return self.send(user, where, "file", body, files={key: content}, in_topic=in_topic)
        how = self.mention if message.mentions and not message.direct else self.post
        return how(user, where, text, in_topic=in_topic)

    def is_known(self, first_in_direct):
        return first_in_direct.reactions or self.posts(first_in_direct.chat)

    def emit(self, kind, event):
        """A bot cannot list its DMs, so there it relies on Feishu's repeats of what it has not acknowledged."""
        push = super().emit(kind, event)
        if event.get("message", {}).get("chat_type") == "p2p":
            asyncio.get_running_loop().call_later(FEISHU_REPEAT_SECONDS, self._repeat, push)
        return push

    def _repeat(self, push):
        if not push.acknowledged:
            for connection in self.open_connections[-1:]:
                connection.push(push)
            asyncio.get_running_loop().call_later(FEISHU_REPEAT_SECONDS, self._repeat, push)

    def reword(self, written, message):
        self.edit(written, "@_user_1 " * len(written.mentions) + message.text, mentions=written.mentions)

    def delete(self, written):
        self.recall(written)

    def position(self, message):
        return message.created

    def next_position(self):
        self._last_ms += 1
        return self._last_ms

    def said(self, written=None):
        first = written and written[0]
        found = self.posts(first and first.chat)
        here = (it for it in found if not first or first.chat.mode == "p2p" or it.root is first)
        return [Post(_with_files(it.text, it.files.values()), it.created) for it in here]

    def cut_connection(self):
        self.reconnect()

    @property
    def open_connections(self):
        return [connection for connection in self.connections if not connection.silent]


class Slack(_Pushing, LoopbackSlack):
    posting = "/chat.postMessage"
    writing = (posting, "/chat.update", "/files.completeUploadExternal")
    hears_changes_later = False

    def __init__(self):
        super().__init__()
        self._channels = cycle([self.general, *map(self.add_channel, CHANNELS)])

    def section(self):
        return self.config(allowFrom=self.listed)

    def _place(self, first):
        return first.channel if first.channel.type == "im" else first

    def say(self, user, message, text, earlier):
        if earlier:
            where = self._place(earlier[0])
        else:
            where = self.dm_channel(user) if message.direct else next(self._channels)
        if message.via == "file":
            return self.post(user, where, "", files=_file_of(message))
        if text.startswith("/"):  # Slack keeps a leading slash for itself
            return self.mention(user, where, text)
        return self.post(user, where, self._with_mention(self.bot.mention, message, text))

    def reword(self, written, message):
        self.edit(written, self._with_mention(self.bot.mention, message, message.text))

    async def use(self, user, message, label, earlier):
        offers = [it for it in self.posts(self._place(earlier[0])) if label in it.buttons]
        if not (offers and self.is_connected):
            return None
        push = self.press(user, offers[-1], label)
        return Attempt(push.payload["actions"][0]["action_ts"], lambda: push.acknowledged)

    def id_of(self, message):
        return message.ts

    def position(self, message):
        return message.position

    def next_position(self):
        return int(self.next_ts().replace(".", ""))

    def said(self, written=None):
        """What only one person sees is a place of its own, since it answers one press."""
        return [
            Post(
                _with_files(it.text, (file.content for file in it.files)),
                it.position,
                it.ts if it.only_for else "",
            )
            for it in self.posts(written and self._place(written[0]))
        ]

    def cut_connection(self):
        self.reconnect()

    @property
    def open_connections(self):
        return [it for it in self.connections if not (it.silent or it.leaving)]


KINDS = {"discord": Discord, "github": GitHub, "feishu": Feishu, "slack": Slack}
