"""Turns Feishu's messages and recalls into Triggers.

A direct chat is one Thread. In a group, a message at the top level starts its own, which its topic and the
replies to it join.
"""

from gateway.backlog import TOP_LEVEL
from gateway.connector import Account
from gateway.feishu.addresses import DIRECT, PLACE, ROOT, TOPIC
from gateway.feishu.api import OLDEST_FIRST, Api
from gateway.feishu.content import Content
from gateway.feishu.memory import Memory
from gateway.feishu.senders import Senders
from gateway.feishu.wire import Message, RecalledMessage
from schemas.address import Address
from schemas.base import utcnow
from schemas.ids import ThreadKey, digest, scoped
from schemas.mandate import Actor
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.settings.feishu import FeishuSettings
from schemas.trigger import Quote, Trigger
from store import ledger, triggers
from store.tables import PostRow
from workflows.rules.commands import is_typed_command, is_urgent, with_command

LIVE = "live event"
MAX_FORWARDED = 100
LOOK_BACK = 20  # of a Thread's Triggers, for one that came before a message


class Translator:
    def __init__(self, account: Account[FeishuSettings], api: Api, memory: Memory, bot_id: str) -> None:
        self._source, self._store = account.source, account.store
        self._api, self._memory = api, memory
        self._own_ids = (bot_id, api.app_id)  # the history names a bot by its app
        self._wide = {route.channel for route in account.settings.routes if route.listen == "all"}
        self._senders = Senders(account, api)

    async def message(self, message: Message, via: str, *, patient: bool) -> Trigger | None:
        """None for one that is out of scope or in already. Unless `patient`, context that cannot be had is left out."""
        seen = self._memory.seen.get(message.message_id)
        news = message.updated if seen else self._memory.is_new(message)
        if message.deleted or message.msg_type == "system" or not news:
            return None
        if message.sender in self._own_ids:
            await self._follow_own(message)
            return None
        content = Content(message, self._own_ids)
        words = digest(content.text, str(content.mentions_agent))
        if seen and seen.words == words:
            return None
        root = await self._root_of(message)
        home, post = await self._home_of(message, root), await self._post_before(message)
        commands = message.by_person and is_typed_command(content.text)
        if not (seen or post or await self._is_in_scope(message, content, home)):
            return None

        trigger = self._trigger(message, content, root, home, post, await self._senders.actor(message), via)
        if seen:
            edit = {"id": f"{trigger.id}:{message.changed_ms}", "refers_to": trigger.id}
            trigger = trigger.model_copy(update=edit | {"kind": "edit", "at": message.changed_at})
        try:
            trigger = await self._with_context(trigger, message, root)
        except (ChannelRefused, ChannelUnavailable) as error:
            if patient and isinstance(error, ChannelUnavailable):
                raise
            lack = Quote(relation="detail", author="Feishu", text=f"What this refers to is missing. {error}")
            trigger = trigger.model_copy(update={"context": (lack,)})
        self._memory.remember(message, home, words)
        if message.thread_id:
            self._memory.follow(root, message, home)
        elif not message.direct and (trigger.addressed or commands or message.root_id):
            self._memory.follow(message.message_id, message, home)
        return trigger

    def is_stop(self, message: Message) -> bool:
        """A new stop or interrupt."""
        if not (message.by_person and self._memory.is_new(message)):
            return False
        content, sender = Content(message, self._own_ids), Actor(id=message.sender, name=message.sender)
        root = message.root_id or message.message_id
        typed = self._trigger(message, content, root, scoped(self._source, root), None, sender)
        return is_urgent(with_command(typed))

    async def stop(self, message: Message) -> Trigger | None:
        """None if its meaning depends on what is still to be read before it.

        It remembers nothing, and needs the store only for a Thread or a parent that the memory lacks.
        """
        content, root = Content(message, self._own_ids), await self._root_of(message)
        home = await self._home_of(message, root)
        answers_no_post = message.thread_id or message.parent_id in self._memory.seen
        post = None if answers_no_post else await self._post_before(message)
        if not (post or await self._is_in_scope(message, content, home)):
            return None
        stop = self._trigger(message, content, root, home, post, await self._senders.actor_at_once(message))
        command = with_command(stop).command
        return stop if message.direct or root != message.message_id or (command and command.target) else None

    async def recall(self, recall: RecalledMessage, lately: Trigger | None, via: str) -> Trigger | None:
        seen = self._memory.seen.get(recall.message_id)
        if seen and seen.recalled:
            return None
        before = lately or await self._store.read(triggers.by_message, self._source, recall.message_id)
        if before is None:
            return None
        if seen:
            self._memory.note_seen(recall.message_id, seen.model_copy(update={"recalled": True}))
        original = before.original_id
        deletion = {"id": f"{original}:deleted", "kind": "deletion", "refers_to": original, "via": via}
        kept = before.model_dump(include={"threads", "places", "actor", "reply_to", "message_id", "direct"})
        return Trigger.model_validate(kept | deletion | {"at": max(utcnow(), before.at)})

    def _trigger(
        self,
        message: Message,
        content: Content,
        root: str,
        home: ThreadKey,
        post: PostRow | None,
        actor: Actor,
        via: str = LIVE,
    ) -> Trigger:
        addressed = message.direct or content.mentions_agent or post is not None
        place = TOPIC if message.thread_id and root != message.message_id else TOP_LEVEL
        extra = {PLACE: DIRECT if message.direct else place, ROOT: root}
        return Trigger(
            id=scoped(self._source, message.message_id),
            threads=tuple(dict.fromkeys([home, scoped(self._source, message.chat_id)])),
            places=(message.thread_id, message.chat_id) if message.thread_id else (message.chat_id,),
            actor=actor,
            text=content.text,
            at=message.at,
            via=via,
            reply_to=Address(thread=home, channel=message.chat_id, message=message.message_id, extra=extra),
            message_id=message.message_id,
            addressed=addressed,
            aimed_elsewhere=content.mentions_others and not addressed,
            direct=message.direct,
            replies_to_ticket=post.ticket_id if post else None,
            attachments=tuple(content.attachments),
        )

    async def _post_before(self, message: Message) -> PostRow | None:
        """Our own, to which it replies."""
        if not message.parent_id:
            return None
        return await self._store.read(ledger.find_post, self._source, message.parent_id)

    async def _is_in_scope(self, message: Message, content: Content, home: ThreadKey) -> bool:
        commands = message.by_person and is_typed_command(content.text)
        outright = message.direct or content.mentions_agent or commands or message.chat_id in self._wide
        return outright or await self._heard(home, message)

    async def _follow_own(self, message: Message) -> None:
        """A post that nobody asked for, such as a scheduled job's, may get a topic too."""
        if message.root_id or message.direct or message.message_id in self._memory.topics:
            return
        if post := await self._store.read(ledger.find_post, self._source, message.message_id):
            self._memory.follow(message.message_id, message, post.thread)

    async def _root_of(self, message: Message) -> str:
        """With a topic and no root, a message either opens that topic or came without its root."""
        if message.root_id or not message.thread_id:
            return message.root_id or message.message_id
        for anchor, topic in self._memory.topics.items():
            if topic.id == message.thread_id:
                return anchor
        try:
            first, *_ = await self._api.some("thread", message.thread_id, OLDEST_FIRST, 1) or [message]
        except ChannelRefused:
            return message.message_id
        return first.root_id or first.message_id

    async def _home_of(self, message: Message, root: str) -> ThreadKey:
        if message.direct:
            return scoped(self._source, message.chat_id)
        if root != message.message_id:
            if known := self._memory.seen.get(root) or self._memory.topics.get(root):
                return known.home
            if post := await self._store.read(ledger.find_post, self._source, root):
                return post.thread
            if trigger := await self._store.read(triggers.by_message, self._source, root):
                return trigger.home
        return scoped(self._source, root)

    async def _heard(self, home: ThreadKey, message: Message) -> bool:
        """Whether its Thread had a Trigger before it. The store has one only once a worker has taken it."""
        if not (message.root_id or message.thread_id):
            return False
        topic = self._memory.topics.get(message.root_id or "")
        if topic and topic.last_ms < message.create_time:
            return True
        if any(it.home == home and it.at_ms <= message.create_time for it in self._memory.seen.values()):
            return True
        return any(it.at <= message.at for it in await self._store.read(triggers.latest_in, home, LOOK_BACK))

    async def _with_context(self, trigger: Trigger, message: Message, root: str) -> Trigger:
        """What it replies to, or for a request its topic's opener, and what either forwards."""
        command = with_command(trigger).command
        if command and command.name != "spawn":
            return trigger
        quotes, files, elsewhere = [], list(trigger.attachments), trigger.aimed_elsewhere
        forwarded = []
        if message.msg_type == "merge_forward":
            forwarded += (await self._api.message(message.message_id))[1:]
        # In a topic, every message has the opener for its parent.
        replies = message.parent_id if not message.thread_id else None
        opener = root if (trigger.addressed or command) and root != message.message_id else None
        if (wanted := replies or opener) and (found := await self._api.message(wanted)):
            parent, forwarded = found[0], forwarded + found[1:]
            content = Content(parent)
            author = await self._senders.name(parent)
            quotes.append(Quote(relation="reply" if replies else "opener", author=author, text=content.text))
            files += content.attachments  # a file cannot mention anyone, so people reply to it
            elsewhere |= bool(replies) and not trigger.addressed and parent.sender != message.sender
        for item in forwarded[:MAX_FORWARDED]:
            author = await self._senders.name(item.model_copy(update={"chat_id": message.chat_id}))
            quotes.append(Quote(relation="forward", author=author, text=Content(item).text))
        more = {"context": tuple(quotes), "attachments": tuple(files), "aimed_elsewhere": elsewhere}
        return trigger.model_copy(update=more)
