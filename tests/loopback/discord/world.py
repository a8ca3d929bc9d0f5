"""One guild and its DMs: the changes that people and bots can both make, and the events that follow."""

import asyncio
import contextlib
import re
from datetime import timedelta

from discord.utils import time_snowflake

from tests.loopback.discord import model, payloads
from tests.loopback.discord.model import DM, FORUM, TEXT, VOICE, ApiError, Attachment, Channel, Message, now

EVERYBODY = {"parse": ["users", "roles", "everyone"], "replied_user": True}
USERS_ONLY = {"parse": ["users"]}


def pinged(message, allowed):
    """Whom a message notifies, under this `allowed_mentions`."""
    parse = allowed.get("parse") or ()
    found = set()
    for kind, pattern in (("users", r"<@!?(\d+)>"), ("roles", r"<@&(\d+)>")):
        listed = {str(each) for each in allowed.get(kind) or ()}
        found |= {each for each in re.findall(pattern, message.content) if kind in parse or each in listed}
    if "everyone" in parse and re.search("@everyone|@here", message.content):
        found.add("everyone")
    if message.type == model.REPLY and allowed.get("replied_user"):
        found.add(message.reply_to.author.id)
    return found


class World:
    def __init__(self):
        self.url = ""
        self.clock_offset = timedelta()  # how far Discord's clock, as its ids show it, is from ours
        self._last_id = 0
        self._changed = asyncio.Event()
        self.guild_id = self.new_id()
        self.users, self.roles, self.channels, self.webhooks = {}, {}, {}, {}
        self.attachments, self.interactions, self.nonces, self.sessions = {}, {}, {}, {}
        self.link_generation = 1

    def new_id(self):
        self._last_id = max(self._last_id + 1, time_snowflake(now() + self.clock_offset))
        return str(self._last_id)

    def set_clock(self, offset):
        """Ids follow it, backwards too."""
        self.clock_offset = offset
        self._last_id = min(self._last_id, time_snowflake(now() + offset, high=True))

    @property
    def bots(self):
        return [user for user in self.users.values() if isinstance(user, model.Bot)]

    def guild_channels(self):
        return [channel for channel in self.channels.values() if channel.type in (TEXT, VOICE, FORUM)]

    def threads(self, parent=None):
        return [it for it in self.channels.values() if it.is_thread and parent in (None, it.parent)]

    def changed(self):
        self._changed.set()
        self._changed = asyncio.Event()

    async def until(self, condition, timeout=60):
        """Wait until `condition()` is truthy, and return it. It may also look at things outside Discord."""
        async with asyncio.timeout(timeout):
            while not (result := condition()):
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(0.1):
                        await self._changed.wait()
        return result

    def emit(self, event, data, about=None):
        """Send a guild event to every bot that can see the channel it is `about`."""
        for session in self.sessions.values():
            if session.intents & model.GUILDS and (about is None or about.visible_to(session.bot)):
                session.dispatch(event, data)
        self.changed()

    def _listeners(self, channel, *, ephemeral=False):
        intent = model.DIRECT_MESSAGES if ephemeral or channel.type == DM else model.GUILD_MESSAGES
        return [s for s in self.sessions.values() if s.intents & intent and channel.visible_to(s.bot)]

    def emit_message(self, message, event="MESSAGE_CREATE"):
        """Also for tests: Discord may deliver any event again, however late."""
        for session in self._listeners(message.channel, ephemeral=message.ephemeral):
            if message.ephemeral and session.bot is not message.author:
                continue
            content_intent = bool(session.intents & model.MESSAGE_CONTENT)
            session.dispatch(event, payloads.message_event(self, message, session.bot, content_intent))
        self.changed()

    def _note_mentions(self, message, allowed):
        pings = pinged(message, allowed)
        message.pings |= pings
        message.mentions = [user for user in self.users.values() if user.id in pings]

    def add_message(self, channel, author, content="", *, allowed=EVERYBODY, files=(), id=None, **fields):
        if channel.type == FORUM:
            raise ApiError(400, 40058, "Cannot send a message in a forum channel")
        message = Message(id or self.new_id(), channel, author, content, **fields)
        for name, data in files:
            file = Attachment(self.new_id(), re.sub(r"\s", "_", name), data)
            self.attachments[file.id] = file
            message.attachments.append(file)
        self._note_mentions(message, allowed)
        if not message.ephemeral:
            if channel.archived:
                self.update_thread(channel, archived=False)
            if channel.is_thread:
                joining = [*message.mentions, *([] if message.webhook_id else [author])]
                channel.members += [user for user in joining if user not in channel.members]
            channel.messages.append(message)
        self.emit_message(message)
        return message

    def edit(self, message, content, allowed=EVERYBODY):
        message.content, message.edited_at = content, now()
        self._note_mentions(message, allowed)
        self.emit_message(message, "MESSAGE_UPDATE")

    def delete(self, message):
        channel = message.channel
        if not message.ephemeral:
            channel.messages.remove(message)
            data = {"id": message.id, "channel_id": channel.id}
            for session in self._listeners(channel):
                session.dispatch(
                    "MESSAGE_DELETE", data if channel.type == DM else data | {"guild_id": self.guild_id}
                )
        self.changed()

    def add_thread(self, parent, owner, name, *, message=None, private=False, **fields):
        """A forum post's first message is the caller's to add, under the thread's id."""
        if parent.type not in (TEXT, FORUM):
            raise ApiError(400, 50024, "Cannot execute action on this channel type")
        if message and message.id in self.channels:
            raise ApiError(400, 160004, "A thread has already been created for this message")
        kind = model.PRIVATE_THREAD if private else model.PUBLIC_THREAD
        thread = Channel(
            message.id if message else self.new_id(), kind, name, parent, owner, [owner], **fields
        )
        self.channels[thread.id] = thread
        self.emit("THREAD_CREATE", payloads.channel(self, thread) | {"newly_created": True}, thread)
        if message:
            message.flags |= 32
            self.emit_message(message, "MESSAGE_UPDATE")
            self.add_message(thread, owner, type=model.THREAD_STARTER, reply_to=message)
        # Discord announces a thread unless it hangs from a recent message; announcing all is the harder case.
        if parent.type == TEXT and not private:
            own_id = None if message else thread.id
            self.add_message(parent, owner, name, type=model.THREAD_CREATED, allowed={}, id=own_id)
        return thread

    def update_thread(self, thread, **changes):
        """Set any of `archived`, `locked`, `name` and `auto_archive_minutes`."""
        if changes.get("archived", thread.archived) != thread.archived:
            thread.archive_changed_at = now()
        vars(thread).update(changes)
        self.emit("THREAD_UPDATE", payloads.channel(self, thread), thread)

    def add_webhook(self, channel, creator, name):
        if channel.type not in (TEXT, FORUM):
            raise ApiError(400, 50024, "Cannot execute action on this channel type")
        if sum(webhook.channel is channel for webhook in self.webhooks.values()) >= 15:
            raise ApiError(400, 30007, "Maximum number of webhooks reached (15)")
        webhook_id = self.new_id()
        self.webhooks[webhook_id] = model.Webhook(
            webhook_id, f"webhook-secret-{webhook_id}", name, channel, creator
        )
        return self.webhooks[webhook_id]
