"""What the Source remembers: how far each chat and topic is read, and the messages that it lately handed in.

Only a read of the history moves a position, since a pushed event says nothing about the ones before it.
The messages beyond a position that are in already are remembered by id.
"""

import asyncio
from collections.abc import Set

from sqlmodel import Session

from gateway.feishu.wire import Message
from schemas.base import Value
from schemas.ids import SourceId, ThreadKey
from store import positions
from store.db import Store, dump

KEEP_MS = 8 * 3_600_000  # longer than Feishu goes on repeating an event
MAX_SEEN = 10_000
MAX_TOPICS = 200  # besides those of open Tickets

START = "start"  # of the first run
SWEPT = "swept"  # where a chat that is new to us is read from
GROUP, DIRECT, TOPIC, _SEEN = "group:", "direct:", "topic:", "seen:"


class Seen(Value):
    at_ms: int
    home: ThreadKey
    fingerprint: str
    words: str  # a digest of its latest form
    recalled: bool = False


class Topic(Value):
    """One that hangs on a message, or will once that is answered."""

    home: ThreadKey
    direct: bool
    last_ms: int
    id: str | None = None


class Memory:
    """Changes count at once, and outlast this run from `save` on."""

    def __init__(self, store: Store, source: SourceId) -> None:
        self._store, self._source = store, source
        self.positions: dict[str, int] = {}
        self.seen: dict[str, Seen] = {}
        self.topics: dict[str, Topic] = {}  # by the message that each hangs on
        self._fingerprints: set[str] = set()
        self._moved: set[str] = set()
        self._notes: dict[str, str | None] = {}

    async def load(self, now_ms: int) -> None:
        def read(session: Session) -> None:
            if START not in positions.read_all(session, self._source):
                for stream in (START, SWEPT):
                    positions.advance(session, self._source, stream, now_ms)
            self.positions = positions.read_all(session, self._source)
            for key, note in positions.notes(session, self._source, _SEEN).items():
                self.seen[key.removeprefix(_SEEN)] = Seen.model_validate_json(note)
            for key, note in positions.notes(session, self._source, TOPIC).items():
                self.topics[key.removeprefix(TOPIC)] = Topic.model_validate_json(note)

        await self._store.write(read)
        self._fingerprints = {seen.fingerprint for seen in self.seen.values()}

    async def save(self) -> None:
        moved, notes = {stream: self.positions.get(stream) for stream in self._moved}, dict(self._notes)

        def write(session: Session) -> None:
            for stream, position in moved.items():
                if position is None:
                    positions.forget(session, self._source, stream)
                else:
                    positions.advance(session, self._source, stream, position)
            for key, note in notes.items():
                positions.set_note(session, self._source, key, note)

        if moved or notes:
            await asyncio.shield(self._store.write(write))  # so that a shutdown causes no replay
            self._moved, self._notes = set(), {}

    def is_new(self, message: Message) -> bool:
        repeated = message.message_id in self.seen or message.fingerprint in self._fingerprints
        return not repeated and message.create_time >= self.positions[START]

    def chats(self, kind: str) -> set[str]:
        return {stream.removeprefix(kind) for stream in self.positions if stream.startswith(kind)}

    def advance(self, stream: str, to_ms: int) -> None:
        if to_ms > self.positions.get(stream, 0):
            self.positions[stream] = to_ms
            self._moved.add(stream)

    def forget(self, stream: str) -> None:
        self.positions.pop(stream, None)
        self._moved.add(stream)
        if stream.startswith(TOPIC):
            self.topics.pop(stream.removeprefix(TOPIC), None)
            self._notes[stream] = None

    def remember(self, message: Message, home: ThreadKey, words: str) -> None:
        fingerprint = self.seen.get(message.message_id, message).fingerprint  # of its first form
        seen = Seen(at_ms=message.create_time, home=home, fingerprint=fingerprint, words=words)
        self.note_seen(message.message_id, seen)
        if message.direct and DIRECT + message.chat_id not in self.positions:
            self.advance(DIRECT + message.chat_id, min(self.positions[SWEPT], message.create_time))

    def note_seen(self, message_id: str, seen: Seen) -> None:
        self.seen[message_id], self._notes[_SEEN + message_id] = seen, dump(seen)
        self._fingerprints.add(seen.fingerprint)

    def follow(self, anchor: str, message: Message, home: ThreadKey) -> None:
        if (before := self.topics.get(anchor)) is None:
            self.advance(TOPIC + anchor, message.create_time)
        last_ms = max(message.create_time, before.last_ms if before else 0)
        self.note_topic(
            anchor, Topic(home=home, direct=message.direct, last_ms=last_ms, id=message.thread_id)
        )

    def note_topic(self, anchor: str, topic: Topic) -> None:
        self.topics[anchor], self._notes[TOPIC + anchor] = topic, dump(topic)

    def prune(self, now_ms: int, open_threads: Set[ThreadKey]) -> None:
        latest_first = sorted(self.seen.items(), key=lambda item: -item[1].at_ms)
        for index, (message_id, seen) in enumerate(latest_first):
            if index >= MAX_SEEN or seen.at_ms < now_ms - KEEP_MS:
                del self.seen[message_id]
                self._fingerprints.discard(seen.fingerprint)
                self._notes[_SEEN + message_id] = None
        idle = (anchor for anchor, it in self.topics.items() if it.home not in open_threads)
        for anchor in sorted(idle, key=lambda anchor: -self.topics[anchor].last_ms)[MAX_TOPICS:]:
            self.forget(TOPIC + anchor)
