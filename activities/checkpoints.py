"""Saving a turn's work in the store, and showing it."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from sqlmodel import Session

from activities.registry import performs
from schemas.calls import RunAssignment, ShowChanges, Shown
from schemas.checkpoint import Checkpoint, Snapshot, Unsaved
from schemas.mandate import Actor
from schemas.phrase import Phrase, say
from schemas.policy import Policy
from schemas.ports import ChannelRefused, Edges, Executor
from schemas.report import Report
from schemas.settings.repo import full_name, is_own_repo
from schemas.write import File
from store import assignments, blobs, checkpoints
from store.db import Store
from store.policies import CurrentPolicy
from workflows.rules.changes import closing_lines, summary
from workflows.rules.gate import may_use_repo

LOOK_BACK_TURNS = 50  # most of which may never have run


async def save_work(
    executor: Executor, ticket_id: str, turn: int, write: Callable[..., Awaitable[None]]
) -> tuple[Phrase, ...]:
    """`write` is the store's. Returns the lines with which the turn's answer ends."""
    made: list[Checkpoint | Unsaved] = []

    async def keep(work: Snapshot | Unsaved) -> None:
        await write(checkpoints.save, ticket_id, turn, work)
        made.append(work.checkpoint if isinstance(work, Snapshot) else work)

    await executor.checkpoint(ticket_id, keep)
    return closing_lines(made)


def with_closing(
    report: Report | None, lines: Sequence[Phrase], word: Callable[[Phrase], str]
) -> Report | None:
    """A turn that posts nothing still posts nothing."""
    if (
        not (report and lines)
        or report.kind == "dropped"
        or (report.kind in ("waiting", "progress") and not report.text)
    ):
        return report
    text = report.text or (word(say("done")) if report.kind == "ready" else "")
    closing = "\n".join(map(word, lines))
    return report.model_copy(update={"text": f"{text.rstrip()}\n\n{closing}".lstrip("\n")})


def ran_elsewhere(session: Session, request: RunAssignment, host: str) -> bool:
    """A host that was given up may come back with its old directory, and then get a turn that any host can."""
    if request.first or request.host:
        return False
    earlier = assignments.of_ticket(session, request.ticket_id, LOOK_BACK_TURNS)
    hosts = [turn.host for turn in earlier if turn.host and turn.number < request.number]
    return hosts[-1:] not in ([], [host])


def usable_by(actor: Actor, policy: Policy, checkpoint: Checkpoint) -> bool:
    return is_own_repo(checkpoint.repo) or may_use_repo(actor, checkpoint.repo, policy)


class ChangeActivities:
    def __init__(self, store: Store, policy: CurrentPolicy, edges: Edges) -> None:
        self._store, self._policy, self._edges = store, policy, edges

    @performs(ShowChanges)
    async def show_changes(self, request: ShowChanges) -> Shown:
        # Apart, since reading a large diff must not hold up SQLite's one writer.
        shown, patch = await self._store.read(self._read, request)
        if not patch:
            return shown
        with suppress(ChannelRefused):  # the account is off, which the attempt to send will say
            channel = self._edges.channel(request.trigger.reply_to.source)
            if len(patch) > getattr(channel, "max_file_bytes", len(patch)):
                return Shown(lines=(*shown.lines, say("diff_too_long", ticket=request.ticket_id)))
        blob = await self._store.write(blobs.put, patch, request.ticket_id)
        return shown.model_copy(update={"file": File(name=f"{request.ticket_id}.diff", blob=blob)})

    def _read(self, session: Session, request: ShowChanges) -> tuple[Shown, bytes]:
        changes, policy = checkpoints.changes(session, request.ticket_id), self._policy.read(session)
        trigger = request.trigger
        is_open_issue = trigger.public and trigger.source.startswith("github:")
        for checkout in changes.checkouts:
            if not usable_by(trigger.actor, policy, checkout.checkpoint):
                return Shown(lines=(say("repo_barred"),), outcome="refused"), b""
            # Strangers read a public repository's issues, and the Ticket may have a private one too.
            if is_open_issue and full_name(checkout.checkpoint.url) != trigger.places[-1]:
                return Shown(lines=(say("diff_not_here", ticket=request.ticket_id),), outcome="refused"), b""
        return Shown(lines=tuple(summary(changes))), changes.patch.encode()
