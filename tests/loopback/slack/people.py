"""The loopback Slack's state, and what people do to it in Slack's own app."""

import asyncio
import time
from itertools import count

from tests.harness.waiting import eventually
from tests.loopback.slack.model import APP, TEAM, Channel, File, Group, Message, User, escaped, new_id
from tests.loopback.slack.socket_mode import Push


class People:
    def __init__(self):
        self.clock_offset, self._last_position, self._turns = 0, 0, count()
        self.users, self.groups, self.channels, self.files = {}, {}, {}, {}
        self.messages, self.connections, self.pushes = [], [], []
        self.missing_scopes, self.losing_events = set(), False
        self.acknowledge_seconds, self.retry_seconds = 3, (0, 60, 300)
        self.bot, self.alice, self.bob = (
            self.add_bot("threadwork"),
            self.add_user("alice"),
            self.add_user("bob"),
        )
        self.general = self.add_channel("general")

    def now(self):
        return time.time() + self.clock_offset

    def advance(self, seconds):
        self.clock_offset += seconds

    def next_ts(self):
        self._last_position = max(self._last_position + 1, int(self.now() * 10**6))
        return "{}.{:06}".format(*divmod(self._last_position, 10**6))

    def changed(self):
        """Faults call this; waits here look for themselves."""

    async def until(self, condition, timeout=60):
        return await eventually(condition, seconds=timeout)

    def add_user(self, name, **fields):
        """With another `team`, someone from another workspace."""
        user = User(name, **fields)
        return self.users.setdefault(user.id, user)

    def add_bot(self, name):
        return self.add_user(name, bot_id=new_id("B"))

    def add_group(self, handle, *members):
        group = Group(handle, list(members))
        return self.groups.setdefault(group.id, group)

    def add_channel(self, name, *, members=None, type="channel"):
        """By default the bot, Alice and Bob are in it. `type="group"` is a private channel."""
        members = list(members or (self.bot, self.alice, self.bob))
        channel = Channel(name, members, type, new_id("D" if type == "im" else "C"))
        return self.channels.setdefault(channel.id, channel)

    def dm_channel(self, user):
        known = (it for it in self.channels.values() if it.type == "im" and user in it.members)
        return next(known, None) or self.add_channel("", members=[self.bot, user], type="im")

    def invite(self, user, channel):
        channel.members.append(user)
        return self.send(user, channel, f"{user.mention} has joined the channel", subtype="channel_join")

    def send(self, author, where, raw, *, ts=None, **fields):
        """`where` is a channel, or a message in the thread to reply in."""
        root = (where.root or where) if isinstance(where, Message) else None
        message = Message(root.channel if root else where, author, ts or self.next_ts(), raw, root, **fields)
        self.messages.append(message)
        for file in message.files:
            file.message = message
        if not message.only_for:
            message.channel.messages.append(message)
            self.emit_message(message)
        return message

    def post(self, user, where, text, *, files=None, broadcast=False, **fields):
        """`files` maps names to bytes. With `broadcast`, a reply shows in the channel too."""
        assert not text.startswith("/"), "Slack keeps a leading slash for its own commands"
        shared = [self.add_file(name, content) for name, content in (files or {}).items()]
        subtype = "thread_broadcast" if broadcast else "file_share" if shared else None
        return self.send(user, where, escaped(text), files=shared, **{"subtype": subtype} | fields)

    def mention(self, user, where, text, **fields):
        return self.post(user, where, f"{self.bot.mention} {text}", **fields)

    def dm(self, user, text, **fields):
        return self.post(user, self.dm_channel(user), text, **fields)

    def alert(self, name, where, raw="", **fields):
        """An incoming webhook's post, which has no user. It may have `blocks` and `attachments`."""
        webhook = User(name, bot_id=new_id("B"), id=None)
        return self.send(webhook, where, raw, subtype="bot_message", username=name, **fields)

    def add_file(self, name, content):
        file = File(name, content, self.url)
        return self.files.setdefault(file.id, file)

    def edit(self, message, text):
        self.change(message, raw=escaped(text), edited=self.next_ts())
        self._emit_mention(message)

    def unfurl(self, message, title="A page"):
        """A link's preview arrives, which Slack reports as a change."""
        self.change(message, attachments=[{"id": 1, "title": title, "from_url": "https://example.com/"}])

    def change(self, message, **fields):
        previous = message.item()
        vars(message).update(fields)
        self._emit_hidden(message, "message_changed", message=message.item(), previous_message=previous)

    def delete(self, message):
        if message.replies:
            return self.change(message, deleted=True)
        previous, message.deleted = message.item(), True
        message.channel.messages.remove(message)
        return self._emit_hidden(message, "message_deleted", deleted_ts=message.ts, previous_message=previous)

    def press(self, user, message, label):
        """Returns the Push. Slack shows the person a warning unless it is acknowledged, and never retries it."""
        button, thread = message.buttons[label], {"thread_ts": message.root.ts} if message.root else {}
        place = {"type": "message", "message_ts": message.ts, "channel_id": message.channel.id}
        payload = {
            "type": "block_actions",
            "api_app_id": APP,
            "team": {"id": TEAM},
            "user": {"id": user.id, "username": user.name, "team_id": user.team},
            "channel": {"id": message.channel.id, "name": message.channel.name or "directmessage"},
            "container": place | thread | {"is_ephemeral": False},
            "message": message.item(),
            "trigger_id": new_id("trigger"),
            "actions": [button | {"block_id": new_id("b"), "action_ts": self.next_ts()}],
        }
        return self._push(Push("interactive", payload))

    def emit_message(self, message):
        """Also for tests: its events again, under new event ids. A mention has two, in either order."""
        steps = [lambda: self._emit_in(message.channel, message.item()), lambda: self._emit_mention(message)]
        for step in steps[:: 1 if message.position % 2 else -1]:
            step()

    def _emit_mention(self, message):
        channel = message.channel
        heard = self.bot in channel.members and "app_mentions:read" not in self.missing_scopes
        if (
            heard
            and channel.type != "im"
            and self.bot.mention in message.raw
            and message.subtype != "channel_join"
        ):
            own = {"type": "app_mention", "channel": channel.id, "event_ts": message.ts}
            self.emit(message.item() | own, channel)

    def _emit_hidden(self, about, subtype, **fields):
        own = {"type": "message", "subtype": subtype, "hidden": True, "ts": self.next_ts()}
        return self._emit_in(about.channel, own | fields)

    def _emit_in(self, channel, event):
        if self.bot in channel.members and f"{channel.scope}:history" not in self.missing_scopes:
            self.emit(
                event | {"channel": channel.id, "channel_type": channel.type, "event_ts": event["ts"]},
                channel,
            )

    def emit(self, event, channel=None):
        own = {"type": "event_callback", "team_id": TEAM, "api_app_id": APP, "event_id": new_id("Ev")}
        more = {"event_time": int(self.now()), "is_ext_shared_channel": bool(channel and channel.is_shared)}
        return self._push(Push("events_api", own | more | {"event": event}))

    def _push(self, push):
        self.pushes.append(push)
        if not self.losing_events:
            self.attempt(push)
        return push

    def attempt(self, push):
        """Each goes to one connection. With none, the attempt is spent all the same."""
        if push.timer:
            push.timer.cancel()
        if push.acknowledged:
            return
        if live := [it for it in self.connections if not it.leaving]:
            live[next(self._turns) % len(live)].push(push)
        if push.type == "events_api" and push.attempts < len(self.retry_seconds):
            wait = self.acknowledge_seconds + self.retry_seconds[push.attempts]
            push.timer = asyncio.get_running_loop().call_later(wait, self.attempt, push)
        push.attempts += 1
