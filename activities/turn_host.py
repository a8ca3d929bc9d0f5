"""What an Executor is given for an Assignment: its Inputs in full, and the TurnHost port."""

import asyncio
import json
import logging
from collections.abc import Sequence
from pathlib import Path

from sqlmodel import Session
from temporalio.service import RPCError

from activities.checkpoints import usable_by
from activities.commands.notes import notes_for
from activities.conversation.around import Conversation
from activities.conversation.places import Place
from activities.limits import Watch
from activities.permissions import PermissionQuestions
from activities.progress import Progress
from activities.steering import TurnSteering
from activities.tools.toolbox import AgentTools
from schemas.base import clip
from schemas.calls import RunAssignment
from schemas.checkpoint import Checkpoint, Snapshot
from schemas.context import Context, KeptAttachment, Seen
from schemas.ids import digest, is_key, source_of
from schemas.permission import Action, Ruling
from schemas.phrase import Phrase, say
from schemas.phrases.render import render
from schemas.ports import Edges, Tool
from schemas.report import Report
from schemas.signals import Post
from schemas.ticket import Input
from schemas.trigger import Attachment, Trigger
from schemas.turn import TurnInput
from store import assignments, blobs, checkpoints, scrollback, triggers
from store.db import Store
from store.policies import CurrentPolicy

log = logging.getLogger(__name__)

RECAP_TURNS = 20
RECAP_ENTRY_CHARS = 2_000


def whole_inputs(session: Session, inputs: Sequence[Input]) -> tuple[TurnInput, ...]:
    return tuple(_whole(session, item) for item in inputs)


def _whole(session: Session, item: Input) -> TurnInput:
    trigger = item.trigger
    if trigger is None:
        report = blobs.whole_text(session, item.report.text, item.report.body) if item.report else ""
        text = "\n".join(filter(None, [render(item.note) if item.note else "", report]))
        # A note may be what starts the turn, but it is nobody's order.
        return TurnInput.model_validate({"id": item.id, "kind": item.kind, "authority": False, "text": text})
    if trigger.clipped:
        trigger = triggers.get(session, trigger.id) or trigger
    return TurnInput(
        id=item.id,
        kind="event" if trigger.kind == "deletion" else trigger.kind,
        sender=trigger.actor.name,
        at=trigger.at,
        thread=trigger.home,
        authority=item.authority,
        text=trigger.text,
        link=trigger.link,
        context=trigger.context,
        attachments=trigger.attachments,
        ci_failed=trigger.actor.kind == "ci" and any(quote.relation == "detail" for quote in trigger.context),
    )


def _so_far(session: Session, ticket_id: str, before: int) -> list[Trigger | Report]:
    entries: list[Trigger | Report] = []
    for turn in assignments.of_ticket(session, ticket_id, RECAP_TURNS + 1):
        if turn.number >= before or turn.ending == "never_ran":
            continue
        entries += filter(None, (triggers.get(session, name) for name in json.loads(turn.inputs)))
        if turn.report:
            report = Report.model_validate_json(turn.report)
            entries.append(Report(kind=report.kind, text=blobs.whole_text(session, report.text, report.body)))
    return entries


def _quoted(text: str) -> str:
    return json.dumps(clip(text, RECAP_ENTRY_CHARS), ensure_ascii=False)


class AssignmentHost:
    def __init__(
        self,
        request: RunAssignment,
        store: Store,
        edges: Edges,
        progress: Progress,
        tools: AgentTools,
        watch: Watch,
        conversation: Conversation,
    ) -> None:
        self._request, self._store, self._edges = request, store, edges
        self._progress, self._tools = progress, tools
        self._conversation = conversation
        self._questions = PermissionQuestions(tools.link, edges, watch)
        self.word = self._questions.word
        self.alive, self.spent = watch.alive, watch.spent
        self.transcript = progress.transcript
        self.steering = TurnSteering(request, store, progress, tools, self._whole_with_names)

    async def _whole_with_names(self, inputs: Sequence[Input]) -> Sequence[TurnInput]:
        return await self._conversation.named(await self._store.read(whole_inputs, inputs), inputs)

    async def session_started(self, session_id: str) -> None:
        if (earlier := self._request.session_id) and earlier != session_id:
            await self._tell_replaced(earlier)
        if not is_key(session_id):  # the next turn starts afresh, with a recap
            log.warning(
                "session.not_kept ticket=%s: its id is too long, or not text", self._request.ticket_id
            )
        elif session_id != self._request.session_id:
            await self._store.write(assignments.save_session, self._request.id, session_id)

    async def _tell_replaced(self, earlier: str) -> None:
        # Named after the old session, so that a turn that is cut off here and run again says it once.
        notice_id = f"replaced:{digest(earlier, length=20)}"
        try:
            await self._tools.tell(notice_id, say("session_replaced"))
        except RPCError as error:  # the turn goes on while Temporal is away
            log.warning("session.replaced_untold ticket=%s: %s", self._request.ticket_id, error)

    def progress(self, words: Phrase | str) -> None:
        self._progress.set(words)

    async def ask_permission(self, action: Action, grants: tuple[str, ...]) -> Ruling | Report:
        language = self._tools.link.deployment.settings.language(self._request.address.source)
        self.progress(render(say("permission_waiting"), language))
        try:
            if isinstance(outcome := await self._questions.ask(action, grants), Report):
                await self._tools.answer.post_now()  # the turn ends with the question, and so has no answer
            return outcome
        finally:
            self.progress("")

    async def notes(self) -> Sequence[str]:
        return await self._store.read(notes_for, self._request, self._tools.link.deployment.settings)

    async def recap(self) -> str:
        """Each entry is one quoted line, so that nobody's text can pass for another's."""
        entries = await self._store.read(_so_far, self._request.ticket_id, self._request.number)
        return "\n".join(await asyncio.gather(*map(self._retold, entries)))

    async def _retold(self, entry: Trigger | Report) -> str:
        if isinstance(entry, Report):
            return f"The agent reported {entry.kind}: {_quoted(entry.text)}"
        text = await self._conversation.reader.with_names(entry.text, Place.of(entry))
        return f"{_quoted(entry.actor.name)} wrote: {_quoted(text)}"

    async def context(self, seen: Seen | None, room: int | None) -> Context:
        return await self._conversation.context(seen, room)

    async def checkpoints(self) -> Sequence[Snapshot]:
        return await self._store.read(checkpoints.latest, self._request.ticket_id)

    async def may_rebuild(self, checkpoint: Checkpoint) -> bool:
        policy = CurrentPolicy(self._tools.link.deployment.settings.current_policy)
        return usable_by(self._request.mandate.sender, await self._store.read(policy.read), checkpoint)

    async def tell(self, key: str, phrases: Sequence[Phrase]) -> None:
        number, text = self._request.number, "\n".join(map(self.word, phrases))
        try:
            await self._tools.link.post(Post(assignment=number, id=f"{key}:{number}", text=text))
        except RPCError as error:  # the turn goes on while Temporal is away
            log.warning("notice.untold ticket=%s key=%s: %s", self._request.ticket_id, key, error)

    async def kept_attachment(self, key: str) -> KeptAttachment | None:
        return await self._store.read(scrollback.kept_attachment, key, self._request.ticket_id)

    async def download(self, item_id: str, attachment: Attachment, to: Path) -> None:
        await self._edges.channel(source_of(item_id)).download(attachment, to)

    def tools(self, directory: Path) -> Sequence[Tool]:
        return self._tools.for_directory(directory, self._edges)
