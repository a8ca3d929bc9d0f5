"""One reading of the history: the catch-up after connecting, and each poll after that."""

from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass, field

from gateway.feishu.api import CHATS, NEWEST_FIRST, Api
from gateway.feishu.errors import BadCredentials, Gone, Outside
from gateway.feishu.memory import DIRECT, GROUP, KEEP_MS, SWEPT, TOPIC, Memory, Topic
from gateway.feishu.wire import Message, RecalledMessage
from schemas.ids import ThreadKey
from schemas.ports import ChannelRefused

OVERLAP_MS = 120_000  # a message may show in the history later than its time says
OLDER_OPENERS = 20  # of a group's latest messages, whose topics a catch-up reads whatever their age


@dataclass
class HistoryScan:
    """It changes nothing until `commit`, which is for when the Inbox has its events."""

    api: Api
    memory: Memory
    open_threads: Set[ThreadKey]
    thorough: bool  # after a time with no connection
    events: list[Message | RecalledMessage] = field(default_factory=list)
    problem: str | None = None  # why a part of the history is closed to us
    _began_ms: int = 0
    _read: set[str] = field(default_factory=set)
    _gone: set[str] = field(default_factory=set)
    _topic_ids: dict[str, str] = field(default_factory=dict)

    async def read(self) -> None:
        """Raises ChannelUnavailable for any part, since half a backlog might lack its stop."""
        memory = self.memory
        groups = {chat["chat_id"] async for chat in self.api.each(CHATS)}  # it has no direct chats
        self._began_ms = self.api.now_ms
        self._gone = {GROUP + chat for chat in memory.chats(GROUP) - groups}
        streams = [GROUP + chat for chat in groups] + [DIRECT + chat for chat in memory.chats(DIRECT)]
        topics = [
            TOPIC + anchor for anchor, topic in memory.topics.items() if self.thorough or self._is_live(topic)
        ]
        for stream in sorted(streams) + topics:
            try:
                await self._read_stream(stream, self._position(stream))
                self._read.add(stream)
            except (Gone, Outside):
                self._gone.add(stream)
            except BadCredentials:
                raise
            except ChannelRefused as refusal:
                self.problem = f"The history of {stream} cannot be read. {refusal}"

    def commit(self) -> None:
        memory = self.memory
        for anchor, topic_id in self._topic_ids.items():
            memory.note_topic(anchor, memory.topics[anchor].model_copy(update={"id": topic_id}))
        for stream in self._read:
            memory.advance(stream, max(self._began_ms - OVERLAP_MS, self._position(stream)))
        if self.problem is None:
            memory.advance(SWEPT, self._began_ms - OVERLAP_MS)
        for stream in self._gone:
            memory.forget(stream)
        memory.prune(self._began_ms, self.open_threads)

    def _position(self, stream: str) -> int:
        return self.memory.positions.get(stream, self.memory.positions[SWEPT])

    def _is_live(self, topic: Topic) -> bool:
        return topic.home in self.open_threads or topic.last_ms >= self._began_ms - KEEP_MS

    async def _read_stream(self, stream: str, since_ms: int) -> None:
        own_id = stream.partition(":")[2]
        if stream.startswith(TOPIC):
            topic = self.memory.topics[own_id]
            if topic_id := topic.id or await self._topic_on(own_id):
                await self._add("thread", topic_id, since_ms, topic.direct)
            return
        direct = stream.startswith(DIRECT)
        # A chat's history has only the opener of each topic.
        found = await self._add("chat", own_id, since_ms, direct)
        if self.thorough and not direct:
            found += await self.api.some("chat", own_id, NEWEST_FIRST, OLDER_OPENERS)
        unfollowed = (it for it in found if it.message_id not in self.memory.topics)
        for topic_id in {it.thread_id for it in unfollowed if it.thread_id}:
            with suppress(Gone):
                await self._add("thread", topic_id, since_ms, direct)

    async def _topic_on(self, anchor: str) -> str | None:
        if not (found := await self.api.message(anchor)):
            raise Gone(anchor)
        if found[0].thread_id:
            self._topic_ids[anchor] = found[0].thread_id
        return found[0].thread_id

    async def _add(self, kind: str, container: str, since_ms: int, direct: bool) -> list[Message]:
        """Returns the new ones. Older ones are looked at for edits, of which no event tells, and recalls."""
        found = await self.api.history(kind, container, since_ms, max(0, since_ms - self._began_ms + KEEP_MS))
        for message in found:
            seen = message.message_id in self.memory.seen
            if message.deleted and seen:
                self.events.append(RecalledMessage(message_id=message.message_id))
            elif message.create_time >= since_ms or (message.updated and message.changed_ms >= since_ms):
                self.events.append(message.model_copy(update={"direct": direct}))
        return [message for message in found if message.create_time >= since_ms]
