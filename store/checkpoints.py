"""Checkpoints. Each turn's diff is kept, but only a checkout's latest has the work itself and the whole diff."""

import re
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlmodel import Session, col, delete, select, update

from schemas.checkpoint import Changes, CheckoutChanges, Checkpoint, Diff, Snapshot, Tally, Unsaved
from schemas.ids import own_id_of
from schemas.settings.repo import full_name
from schemas.ticket import Ticket
from store import tickets
from store.db import dump, insert_new
from store.tables import CheckpointRow
from workflows.rules.commands import match_target

_SERVER = re.compile(r"(https?://[^/]+)|(?:\w+://)?(?:[^@/]+@)?([^:/]+)[:/]")


class _Entry(NamedTuple):
    turn: int
    folder: str
    checkpoint: Checkpoint | None
    problem: str | None


def save(session: Session, ticket_id: str, turn: int, made: Snapshot | Unsaved) -> None:
    folder = made.folder if isinstance(made, Unsaved) else made.checkpoint.folder
    key = {"ticket_id": ticket_id, "folder": folder, "turn": turn}
    same = (col(CheckpointRow.ticket_id) == ticket_id) & (col(CheckpointRow.folder) == folder)
    if isinstance(made, Unsaved):
        insert_new(session, CheckpointRow, **key, problem=made.problem)
        return
    session.exec(delete(CheckpointRow).where(same, col(CheckpointRow.turn) == turn))
    earlier = (col(CheckpointRow.turn) < turn) & col(CheckpointRow.of_ticket).is_not(None)
    session.exec(update(CheckpointRow).where(same, earlier).values(bundle=None, of_ticket=None))
    contents = {"bundle": made.bundle, "of_turn": _packed(made.of_turn), "of_ticket": _packed(made.of_ticket)}
    insert_new(session, CheckpointRow, **key, body=dump(made.checkpoint), **contents)


def changes(session: Session, ticket_id: str, turn: int | None = None, *, files: bool = True) -> Changes:
    """Of all turns, or of one. Without `files` it reads no diff, and the checkouts' tallies are empty."""
    entries, ticket = _entries(session, ticket_id), tickets.get(session, ticket_id)
    by_turn: dict[int, list[Tally]] = defaultdict(list)
    for entry in entries:
        if entry.checkpoint and entry.checkpoint.changed.files:
            by_turn[entry.turn].append(entry.checkpoint.changed)
    problems = {entry.folder: entry.problem for entry in entries if turn in (None, entry.turn)}
    shown = _latest([entry for entry in entries if turn in (None, entry.turn)])
    checkouts = []
    for number, checkpoint in shown:
        column = CheckpointRow.of_ticket if turn is None else CheckpointRow.of_turn
        packed = _read(session, column, ticket_id, checkpoint.folder, number) if files else None
        diff = Diff.model_validate_json(zlib.decompress(packed)) if packed else Diff()
        checkouts.append(
            CheckoutChanges(
                tally=diff.tally,
                files=diff.files,
                checkpoint=checkpoint,
                turn=number,
                pull_request=_pull_request(ticket, checkpoint) if ticket else None,
                command=f"threadwork checkout {ticket_id}",
                problem=problems[checkpoint.folder],
            )
        )
    turns = {number: Tally.of(tallies) for number, tallies in by_turn.items()}
    return Changes(ticket_id=ticket_id, turn=turn, turns=turns, checkouts=tuple(checkouts))


def changes_of(session: Session, target: str, turn: int | None = None, *, files: bool = True) -> Changes:
    """Of the Ticket that a person names. Raises LookupError, with words for them."""
    cards = match_target(target, tickets.cards_named(session, target), "")
    if not cards:
        raise LookupError(f"No Ticket is called {target!r}; `threadwork tickets` lists them.")
    if len(cards) > 1:
        raise LookupError(f"{target!r} fits several Tickets; give one of {', '.join(it.id for it in cards)}.")
    return changes(session, cards[0].id, turn, files=files)


def latest(session: Session, ticket_id: str) -> list[Snapshot]:
    """Each checkout's, without its diffs."""
    return [
        Snapshot(checkpoint, bundle(session, ticket_id, checkpoint.folder, turn) or b"")
        for turn, checkpoint in _latest(_entries(session, ticket_id))
    ]


def bundle(session: Session, ticket_id: str, folder: str, turn: int) -> bytes | None:
    """None once a later turn has made a checkpoint."""
    return _read(session, CheckpointRow.bundle, ticket_id, folder, turn)


def have_everything(session: Session, ticket_id: str) -> bool:
    """Whether the Ticket has checkouts, and could go on without its directory."""
    last = {entry.folder: entry.checkpoint for entry in _entries(session, ticket_id)}
    return bool(last) and all(checkpoint and checkpoint.is_whole for checkpoint in last.values())


def _entries(session: Session, ticket_id: str) -> list[_Entry]:
    query = select(CheckpointRow.turn, CheckpointRow.folder, CheckpointRow.body, CheckpointRow.problem)
    query = query.where(CheckpointRow.ticket_id == ticket_id)
    return [
        _Entry(turn, folder, Checkpoint.model_validate_json(body) if body else None, problem)
        for turn, folder, body, problem in session.exec(query.order_by(col(CheckpointRow.turn)))
    ]


def _latest(entries: Sequence[_Entry]) -> list[tuple[int, Checkpoint]]:
    found = {entry.folder: (entry.turn, entry.checkpoint) for entry in entries if entry.checkpoint}
    return [found[folder] for folder in sorted(found)]


def _read(session: Session, column: Any, ticket_id: str, folder: str, turn: int) -> bytes | None:
    key = (CheckpointRow.ticket_id == ticket_id, CheckpointRow.folder == folder, CheckpointRow.turn == turn)
    content: bytes | None = session.exec(select(column).where(*key)).first()
    return content


def _packed(diff: Diff) -> bytes:
    return zlib.compress(dump(diff).encode(), 1)


def _pull_request(ticket: Ticket, checkpoint: Checkpoint) -> str | None:
    """The one whose branch it is on, or else the latest that the Ticket opened in that repository."""
    server = _SERVER.match(checkpoint.url)
    own = [it for it, kind in ticket.subscriptions.items() if kind == "pinned" or it in ticket.awaited]
    for thread in [checkpoint.pull.thread] if checkpoint.pull else reversed(own):
        repo, _, number = own_id_of(thread).partition("#")
        if server and repo == full_name(checkpoint.url):
            return f"{server[1] or f'https://{server[2]}'}/{repo}/pull/{number}"
    return None
