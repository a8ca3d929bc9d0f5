"""Slack's write side. Slack has no idempotency key, so each post has its Part's key in its metadata."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from gateway.kit.connector import ChatChannel
from gateway.kit.errors import PlaceGone
from gateway.kit.events import DIRECT, IN_THREAD
from gateway.slack import blocks
from gateway.slack.api import AlreadyDone, Api, Gone
from gateway.slack.wire import POST, STATUS, Posting, permalink, position_at, ts_of
from schemas.address import Address
from schemas.base import clip, utcnow
from schemas.binding import BindingPlace, BindingTerms
from schemas.hooks import Subagent
from schemas.ids import ThreadKey, own_id_of, scoped
from schemas.ports import ChannelRefused
from schemas.trigger import MAX_ATTACHMENT_BYTES, Attachment
from schemas.write import Part, Sign, Status

RECEIPT = "eyes"
WAITING = "hourglass_flowing_sand"
CLOCK_SLACK = timedelta(minutes=5)
LOOK_BACK = timedelta(days=1)  # for a post of which the ledger has no time
SHARING_SECONDS = 3  # a file's message comes after the answer that it is shared

_NO_PREVIEWS = {"unfurl_links": False, "unfurl_media": False}


class SlackChannel(ChatChannel):
    max_chars = 4_000  # Slack's advice; a Markdown block may have 12,000, but can grow as it is converted
    seconds_between_edits = 1.5  # chat.update allows 50 a minute in a workspace

    def __init__(self, api: Api) -> None:
        self._api = api

    def link(self, thread: ThreadKey) -> str:
        channel, _, ts = own_id_of(thread).partition(":")
        is_message = thread.startswith("slack:") and ts.replace(".", "").isdecimal()
        return permalink("https://slack.com/", channel, ts) if is_message else self.literal(thread)

    async def send(self, part: Part) -> str:
        """A file is a message of its own, after the words. Slack names no message for it, so its id stands in."""
        file, sent = await self._upload(part), ""  # first, so that its refusal leaves nothing said
        if part.text or part.choices:
            actions = blocks.choice_buttons(part.ticket_id, part.choices) if part.ticket_id else []
            content = blocks.content(part.text or "…", actions, plain=part.plain)
            if part.ping:
                content = blocks.pinging(part.ping, content)
            if part.persona and part.address.persona:
                content |= {"username": part.persona.label or None, "icon_url": part.persona.avatar_url}
            sent = await self._post(part.address, POST, part.key, content)
        return await self._share(part.address, file) if file else sent

    async def find(self, part: Part, since: datetime, known: Sequence[str]) -> str | None:
        if not part.file_name:
            return await self._marked(part.address, POST, part.key, since)
        if part.text and not await self._marked(part.address, POST, part.key, since):
            return None
        await asyncio.sleep(SHARING_SECONDS)
        wanted = (part.file_name, len(part.file_content or b""))
        for post in await self._own_since(part.address, since):
            for file in post.files:  # a file takes no metadata
                if (file.get("name"), file.get("size")) == wanted and file["id"] not in known:
                    return str(file["id"])
        # Where only the words are there, sending it all again would repeat them.
        return await self._share(part.address, await self._upload(part) or "") if part.text else None

    async def receipt(self, address: Address) -> None:
        await self._react("reactions.add", address, RECEIPT)

    async def sign(self, address: Address, sign: Sign) -> None:
        if sign != "dropped":
            await self._react("reactions.add", address, WAITING if sign == "waiting" else RECEIPT)
        if sign != "waiting":
            await self._react("reactions.remove", address, WAITING)

    async def _react(self, method: str, address: Address, name: str) -> None:
        if address.message:
            with suppress(AlreadyDone, Gone):
                await self._api.call(method, channel=address.channel, timestamp=address.message, name=name)

    async def show_status(self, status: Status, message_id: str | None) -> str | None:
        address = status.address
        content = blocks.content(clip(status.text, self.max_chars), blocks.status_buttons(status))
        if message_id is None:
            return await self._post(address, STATUS, status.ticket_id, content)
        with suppress(PlaceGone):
            await self._api.call("chat.update", channel=address.channel, ts=message_id, **content)
        return message_id

    async def find_status(self, address: Address, ticket_id: str) -> str | None:
        return await self._marked(address, STATUS, ticket_id, utcnow() - LOOK_BACK)

    async def clear_status(self, address: Address, message_id: str) -> None:
        with suppress(PlaceGone):
            await self._api.call("chat.delete", channel=address.channel, ts=message_id)

    async def download(self, attachment: Attachment, to: Path) -> None:
        file = (await self._api.call("files.info", file=attachment.ref["id"]))["file"]
        if "url_private" not in file or file.get("size", 0) > MAX_ATTACHMENT_BYTES:
            raise ChannelRefused(f"{attachment.name} is too large, or Slack does not give it out.")
        await self._api.download(file["url_private"], to)

    async def prepare_binding(self, subagent: Subagent, at: Address, terms: BindingTerms) -> BindingPlace:
        return await self.thread_for(subagent, at, _thread_of(at))

    async def thread_for(self, subagent: Subagent, at: Address, root: str | None) -> BindingPlace:
        """The thread on `root`, or else on a new post. Asking again, after any failure, gives the same."""
        if at.extra.get("place") == DIRECT:
            raise ChannelRefused("A direct message is one conversation; ask in a channel instead.")
        thread, top = at.thread, Address(thread=at.thread, channel=at.channel)
        if root is None:
            heading = blocks.content(f"**{self.literal(subagent.label or subagent.agent_id)}**")
            root = await self._marked(top, POST, subagent.ticket_id, utcnow() - LOOK_BACK)
            root = root or await self._post(top, POST, subagent.ticket_id, heading)
            thread = scoped(at.source, f"{at.channel}:{root}")
        address = Address(
            thread=thread, channel=at.channel, persona=True, extra={"place": IN_THREAD, "thread": root}
        )
        return BindingPlace(address=address, channel_id=at.channel, thread_id=root)

    async def _post(self, address: Address, kind: str, key: str, content: dict[str, Any]) -> str:
        own = {"channel": address.channel, "metadata": {"event_type": kind, "event_payload": {"key": key}}}
        posted = await self._write("chat.postMessage", address, **own, **content, **_NO_PREVIEWS)
        return str(posted["ts"])

    async def _write(self, method: str, address: Address, **arguments: Any) -> dict[str, Any]:
        """The words matter more than their place, so where the thread is gone they go to its channel."""
        if thread := _thread_of(address):
            with suppress(Gone):
                return await self._api.call(method, thread_ts=thread, **arguments)
        return await self._api.call(method, **arguments)

    async def _upload(self, part: Part) -> str | None:
        if part.file_name and not part.file_content:
            raise ChannelRefused(f"Slack takes no empty file, and {part.file_name} is one.")
        return await self._api.upload(part.file_name, part.file_content or b"") if part.file_name else None

    async def _share(self, address: Address, file: str) -> str:
        await self._write(
            "files.completeUploadExternal", address, files=[{"id": file}], channel_id=address.channel
        )
        return file

    async def _marked(self, address: Address, kind: str, key: str, since: datetime) -> str | None:
        me = await self._api.identity()
        return max(
            (it.ts for it in await self._own_since(address, since) if it.mark(kind, me) == key), default=None
        )

    async def _own_since(self, address: Address, since: datetime) -> list[Posting]:
        me, oldest = await self._api.identity(), ts_of(position_at(since - CLOCK_SLACK))

        async def read(thread: str | None) -> list[Posting]:
            return [
                it async for it in self._api.history(address.channel, thread, oldest=oldest) if it.is_from(me)
            ]

        with suppress(Gone):
            return await read(_thread_of(address))
        return await read(None)


def _thread_of(address: Address) -> str | None:
    """A request in a channel is answered in its own thread."""
    return address.extra.get("thread") or (None if address.extra.get("place") == DIRECT else address.message)
