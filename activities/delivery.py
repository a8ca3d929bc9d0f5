"""Makes each write appear once: the ledger notes a post before it is sent, and a doubtful one is read back."""

import logging
from datetime import timedelta

from sqlmodel import Session
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from activities.heartbeat import heartbeating, to_completion
from activities.hooks import HookActivities
from activities.registry import performs
from activities.suspension import SuspensionGuard
from activities.wording import notice_lines, persona_of
from schemas.address import Address
from schemas.base import utcnow
from schemas.calls import Deliver
from schemas.deployment import Deployment
from schemas.hooks import DeliveryTargetEvent
from schemas.ids import digest, own_id_of, source_of
from schemas.phrase import Phrase, say
from schemas.phrases.render import cause_of, render
from schemas.ports import Channel, ChannelRefused, ChannelUnavailable, Edges, FormattingRefused
from schemas.write import Part, Write
from store import blobs, causes, ledger
from store.db import Store, StoreUnavailable
from store.tables import WriteRow
from workflows.rules.splitting import split

log = logging.getLogger(__name__)

MAX_FAILURES = 300  # about a day, at the longest back-off
MAX_RECEIPT_FAILURES = 4  # a late receipt is worth nothing
MAX_PARTS = 20  # a longer text goes as a file
PING_CHARS = 50  # kept free for a mention
CLOCK_SLACK = timedelta(minutes=10)  # how far before a doubtful post a read-back may look


class DeliveryActivities:
    def __init__(self, deployment: Deployment, store: Store, edges: Edges, hooks: HookActivities) -> None:
        self._deployment, self._settings, self._mask = deployment, deployment.settings, deployment.mask
        self._store, self._edges, self._hooks = store, edges, hooks
        self._suspension = SuspensionGuard(self._settings.temporal.heartbeat_seconds)

    @performs(Deliver)
    async def deliver(self, request: Deliver) -> None:
        write = request.write
        async with heartbeating():
            if write.kind == "receipt" and write.address.message:
                await self._receipt(write)
                return
            row = await self._store.write(
                enter, write, await self._address(write), self._deployment, self._edges
            )
            while row.status == "pending":
                try:
                    row = await self._send(write, row)
                except StoreUnavailable:
                    raise
                except Exception as error:
                    row = await self._failed(write, row, error)

    async def _receipt(self, write: Write) -> None:
        """Sent before the ledger knows of it: it should come at once, and a repeat changes nothing."""
        error, cause = None, None
        try:
            channel = self._edges.channel(write.address.source)
            if write.sign and (sign := getattr(channel, "sign", None)):
                await sign(write.address, write.sign)
            else:
                await channel.receipt(write.address)
        except Exception as failure:
            error, cause = self._reason(failure), cause_of(failure, self._mask)
            if not isinstance(failure, ChannelRefused) and activity.info().attempt < MAX_RECEIPT_FAILURES:
                raise ApplicationError(error) from None
            log.warning("receipt.failed source=%s: %s", write.address.source, error)
        await self._store.write(_note_receipt, write, error, cause)

    async def _address(self, write: Write) -> Address:
        if write.ticket_id is None or write.fallback is None or write.kind == "silence":
            return write.address
        event = DeliveryTargetEvent(
            ticket_id=write.ticket_id, kind=write.kind, requester=write.address, binding=write.binding
        )
        return await self._hooks.delivery_target(event)

    async def _send(self, write: Write, row: WriteRow) -> WriteRow:
        address = Address.model_validate_json(row.address)
        channel = self._edges.channel(address.source)
        parts = await self._parts(write, row.text, address, channel)
        for part in parts:
            if finished := await to_completion(self._post(channel, write, part, last=part is parts[-1])):
                return finished
        return await self._store.write(ledger.finish, write.id, "delivered")

    async def _parts(self, write: Write, text: str, address: Address, channel: Channel) -> list[Part]:
        ping = own_id_of(write.ping) if write.ping and source_of(write.ping) == address.source else None
        # A Channel may have `render`, for Markdown that its service cannot show. It needs the text whole.
        texts = split(getattr(channel, "render", str)(text), channel.max_chars - PING_CHARS * bool(ping))
        name, content = None, None
        if write.file:
            name, content = write.file.name, await self._store.read(blobs.get, write.file.blob)
        elif len(texts) > MAX_PARTS:
            name, content = "answer.md", text.encode()
            texts = [render(say("as_file"), self._settings.language(address.source))]
        last = {"choices": write.choices, "file_name": name, "file_content": content}
        texts = texts or [""] * (name is not None)
        return [
            Part(
                key=digest(write.id, address.destination, str(index), length=24),
                index=index,
                address=address,
                text=piece,
                ticket_id=write.ticket_id,
                persona=persona_of(write.persona, self._settings),
                ping=None if index else ping,
            ).model_copy(update=last if index == len(texts) - 1 else {})
            for index, piece in enumerate(texts)
        ]

    async def _post(self, channel: Channel, write: Write, part: Part, *, last: bool) -> WriteRow | None:
        async with self._suspension.unless_suspended():
            entry = await self._store.write(ledger.begin_post, write.id, part)
            if entry is None or entry[0].message_id is not None:
                return None  # a stop dropped the write, or this part is already there
            (post, new), message_id = entry, None
            if not new:
                known = await self._store.read(
                    ledger.known_posts, part.address.destination, post.begun_at - CLOCK_SLACK
                )
                message_id = await channel.find(part, post.begun_at, known)
            try:
                message_id = message_id or await _send_or_plain(channel, part)
            except ChannelRefused:
                await self._store.write(ledger.forget_post, part.key)
                raise
        return await self._store.write(_note_post, write, part, message_id, last)

    async def _failed(self, write: Write, row: WriteRow, error: Exception) -> WriteRow:
        """Retry later, else try the requester's Channel, else keep the write whole as undelivered."""
        reason, cause = self._reason(error), cause_of(error, self._mask)
        if cause or row.cause:
            await self._store.write(causes.note, write.id, cause)
        if not isinstance(error, ChannelRefused):
            failures = await self._store.write(ledger.count_failure, write.id, reason)
            if failures < MAX_FAILURES:
                wait = error.retry_after_seconds if isinstance(error, ChannelUnavailable) else None
                log.warning("write.retrying write=%s ticket=%s: %s", write.id, write.ticket_id, reason)
                raise ApplicationError(
                    reason,
                    next_retry_delay=timedelta(seconds=wait) if wait else None,
                    category=ApplicationErrorCategory.BENIGN,  # or the SDK logs a traceback as well
                ) from None
        fallback = write.fallback
        if fallback and fallback.destination != Address.model_validate_json(row.address).destination:
            note = render(
                say("rerouted", error=reason).because(cause), self._settings.language(fallback.source)
            )
            return await self._store.write(ledger.redirect, write.id, fallback, f"{note}\n{row.text}", reason)
        log.error("write.undelivered write=%s ticket=%s: %s", write.id, write.ticket_id, reason)
        return await self._store.write(ledger.finish, write.id, "undelivered", reason)

    def _reason(self, error: Exception) -> str:
        if not isinstance(error, ChannelRefused | ChannelUnavailable):
            log.error("channel.failed", exc_info=error)
            return f"The Channel failed with {type(error).__name__}; the worker's log has the details."
        return self._mask(str(error))


def enter(session: Session, write: Write, address: Address, deployment: Deployment, edges: Edges) -> WriteRow:
    """Put a write into words, and into the ledger. One that is there already stays as it is."""
    said = filter(None, (write.phrase, *write.lines))
    phrases = notice_lines(said, address.source, deployment, edges)
    text = "\n".join(filter(None, [*phrases, blobs.whole_text(session, write.text, write.body)]))
    collected = write.held_until is not None and utcnow() < write.held_until
    held = write.kind == "receipt" or write.muted or collected
    return ledger.enter(
        session, write, address, deployment.mask(text), held=held, done=held or write.kind == "silence"
    )


async def _send_or_plain(channel: Channel, part: Part) -> str:
    try:
        return await channel.send(part)
    except FormattingRefused:
        return await channel.send(part.model_copy(update={"plain": True}))


def _note_post(session: Session, write: Write, part: Part, message_id: str, last: bool) -> WriteRow | None:
    ledger.posted(session, part.key, message_id)
    return ledger.finish(session, write.id, "delivered") if last else None


def _note_receipt(session: Session, write: Write, error: str | None, cause: Phrase | None) -> None:
    ledger.enter(session, write, write.address, "", held=False, done=error is None)
    if error:
        ledger.finish(session, write.id, "dropped", error)
        causes.note(session, write.id, cause)
