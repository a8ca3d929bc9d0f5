"""Feishu's write side. A post's key is its `uuid`, which Feishu honours for an hour; then we read back."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from gateway.feishu.api import MESSAGES, Api, under
from gateway.feishu.content import Content
from gateway.feishu.errors import Gone, MissingScope, NoTopics
from gateway.feishu.wire import Item, milliseconds
from gateway.kit.connector import ChatChannel
from gateway.kit.errors import PlaceGone
from gateway.kit.events import DIRECT
from gateway.kit.markdown import defused
from schemas.address import Address
from schemas.base import utcnow
from schemas.ports import ChannelRefused
from schemas.trigger import Attachment
from schemas.write import Part, Sign, Write
from store.tables import WriteRow
from workflows.rules.splitting import split

RECEIPT = "OnIt"
WAITING = "OneSecond"
MAX_FILE_BYTES = 30 * 10**6
CLOCK_SLACK_MS = 60_000
UUID_LASTS = timedelta(minutes=55)

# Feishu has no switch against mentions, and whether it spares those in code is not documented.
_MENTION = re.compile(r"<(?=\s*(?:at|person)\b)|@(?=_all\b|_user_\d)", re.IGNORECASE)


class FeishuChannel(ChatChannel):
    max_chars = 4_000  # a post may have 30 KB, and twice encoded as JSON a character takes up to 7 bytes

    def __init__(self, api: Api) -> None:
        self._api = api

    async def send(self, part: Part) -> str:
        text, sent = defused(self._words(part), _MENTION), ""
        file = part.file_name and await self._upload(part)  # first, so that its refusal leaves nothing said
        if text and part.plain:
            sent = await self._post(part.address, part.key, "text", {"text": text})
        elif text:
            ping = [[{"tag": "at", "user_id": part.ping}]] if part.ping else []
            lines = [*ping, [{"tag": "md", "text": text}]]
            post = {"zh_cn": {"content": lines}}  # every locale falls back on it
            sent = await self._post(part.address, part.key, "post", post)
        return await self._post_file(part, file) if file else sent

    async def find(self, part: Part, since: datetime, known: Sequence[str]) -> str | None:
        if utcnow() - since < UUID_LASTS:
            return None  # sending again is exact, while words can be mistaken for another post's
        recent, since_ms = [], milliseconds(since) - CLOCK_SLACK_MS
        with suppress(MissingScope, PlaceGone):  # with no right to the history, the uuid is all there is
            recent = await self._recent(part.address, since_ms)
        unclaimed = {
            (it.msg_type == "file", _said_in(it)): it.message_id
            for it in reversed(recent)
            if it.sender == self._api.app_id and it.create_time >= since_ms and it.message_id not in known
        }
        words = unclaimed.get((False, _letters(self._words(part))))
        if not part.file_name:
            return words
        file = unclaimed.get((True, _letters(part.file_name)))
        # Such a part is two messages. Where only the first is there, sending it all again would repeat that.
        return await self._post_file(part, await self._upload(part)) if words and not file else file

    async def receipt(self, address: Address) -> None:
        await self._react(address, RECEIPT)

    async def sign(self, address: Address, sign: Sign) -> None:
        """The first stays, since finding and removing it would take two more calls of the month's quota."""
        if sign != "dropped":
            await self._react(address, WAITING if sign == "waiting" else RECEIPT)

    async def _react(self, address: Address, emoji: str) -> None:
        if address.message:
            with suppress(Gone):
                reaction = {"reaction_type": {"emoji_type": emoji}}
                await self._api.post(under(MESSAGES, address.message, "reactions"), json=reaction)

    async def download(self, attachment: Attachment, to: Path) -> None:
        ref = attachment.ref
        await self._api.download(under(MESSAGES, ref["message"], "resources", ref["key"]), ref["type"], to)

    def _words(self, part: Part) -> str:
        choices = "\n".join(f"- {self.literal(choice)}" for choice in part.choices)
        return "\n\n".join(filter(None, [part.text, choices]))

    async def _post(self, address: Address, key: str, kind: str, content: object) -> str:
        """The words matter more than their place: a recalled request leaves its topic, and that the chat."""
        body = {"msg_type": kind, "content": json.dumps(content, ensure_ascii=False), "uuid": key}
        for target in _targets(address):
            path = under(MESSAGES, target, "reply")
            with suppress(Gone):
                if address.extra.get("place") != DIRECT:
                    with suppress(NoTopics):
                        return await self._created(path, json=body | {"reply_in_thread": True})
                return await self._created(path, json=body)
        to_chat = body | {"receive_id": address.channel}
        return await self._created(MESSAGES, params={"receive_id_type": "chat_id"}, json=to_chat)

    async def _created(self, path: str, **request: object) -> str:
        return str((await self._api.post(path, **request))["message_id"])

    async def _post_file(self, part: Part, file_key: str) -> str:
        return await self._post(part.address, f"{part.key}-file", "file", {"file_key": file_key})

    async def _upload(self, part: Part) -> str:
        name, content = part.file_name, part.file_content or b""
        if not 0 < len(content) <= MAX_FILE_BYTES:
            raise ChannelRefused(f"Feishu takes no file that is empty or over 30 MB, as {name} is.")
        form = {"file_type": "stream", "file_name": name}
        return str((await self._api.post("/im/v1/files", data=form, files={"file": content}))["file_key"])

    async def _recent(self, address: Address, since_ms: int) -> list[Item]:
        """From where `_post` would put a message."""
        parent = None
        for target in _targets(address):
            if found := await self._api.message(target):
                if topic := found[0].thread_id:
                    return await self._api.history("thread", topic, since_ms)
                parent = target
                break
        in_chat = await self._api.history("chat", address.channel, since_ms)
        return [message for message in in_chat if (message.parent_id or None) == parent]


def is_post_of(post: Item, row: WriteRow) -> bool:
    """Whether one of our messages is a part of this write."""
    write, said = Write.model_validate_json(row.body), _said_in(post)
    if bool(post.parent_id) and not _targets(Address.model_validate_json(row.address)):
        return False
    if post.msg_type == "file":  # a very long text goes as one too
        return said == _letters(write.file.name) if write.file else len(row.text) > FeishuChannel.max_chars
    parts = map(_letters, split(row.text, FeishuChannel.max_chars))
    return any(said in (part, part + _letters("".join(write.choices))) for part in parts)


def _targets(address: Address) -> list[str]:
    return list(dict.fromkeys(filter(None, [address.message, address.extra.get("root")])))


def _said_in(post: Item) -> str:
    """Without its ping, which is no part of the write's text."""
    return _letters(Content(post, [mention.id for mention in post.mentions]).text)


def _letters(text: str) -> str:
    """Feishu gives Markdown back as rich text, so only these can be compared."""
    return "".join(filter(str.isalnum, text.lower()))
