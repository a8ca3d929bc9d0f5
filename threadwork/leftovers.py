"""Removes the directories that were on this host when it was down for their Tickets' cleanup."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlmodel import Session

from executors.checkouts import unsaved_work
from executors.directory import TicketDirectory, tickets_folder
from schemas.base import utcnow
from schemas.chore import Chore
from schemas.deployment import Deployment
from schemas.ids import ticket_id_in
from store import assignments, tickets
from store.db import Store

log = logging.getLogger(__name__)

PASS_EVERY_SECONDS = 3600
_DOOMED = "removing-"


class Leftovers:
    def __init__(self, deployment: Deployment, store: Store, host: str) -> None:
        self._tickets, self._cleanup = tickets_folder(deployment.state_dir), deployment.settings.cleanup
        self._store, self._host = store, host
        self._reported: set[str] = set()

    def chore(self) -> Chore:
        name = "Removing directories that missed their cleanup"
        return Chore(name, self.sweep, PASS_EVERY_SECONDS, first_seconds=self._cleanup.check_seconds)

    async def sweep(self) -> None:
        for name in await asyncio.to_thread(self._names):
            if ticket_id_in(name) == name:
                await self._set_aside_if_left(TicketDirectory(self._tickets, name))
        for name in await asyncio.to_thread(self._names):
            if name.startswith(_DOOMED):
                await asyncio.to_thread(TicketDirectory(self._tickets, name).remove)

    def _names(self) -> list[str]:
        return [path.name for path in self._tickets.glob("*") if path.is_dir()]

    async def _set_aside_if_left(self, directory: TicketDirectory) -> None:
        root = directory.root
        changed_at = _changed_at(root)
        if changed_at is None or not await self._store.read(self._is_left, root.name, changed_at):
            return
        if reason := await asyncio.to_thread(unsaved_work, directory.work):
            if root.name not in self._reported:
                self._reported.add(root.name)
                log.warning(
                    "directory.kept ticket=%s: %s; save that work, or remove %s", root.name, reason, root
                )
        # A turn that revives the Ticket changes the directory as it claims it, or else finds none and makes its own.
        elif _changed_at(root) == changed_at:
            root.rename(root.with_name(_DOOMED + root.name))
            log.info("directory.removed ticket=%s", root.name)

    def _is_left(self, session: Session, ticket_id: str, changed_at: datetime) -> bool:
        ticket, turns = tickets.get(session, ticket_id), assignments.of_ticket(session, ticket_id, 1)
        if ticket is None:  # its record was pruned, unless the directory is too young for that
            days = self._cleanup.record_days
            return bool(days) and not turns and utcnow() - changed_at > timedelta(days=days)
        revived = any(turn.number > ticket.assignments for turn in turns)
        # A cleanup that keeps a directory keeps its host too, and has told the requester so.
        return ticket.cleaned and ticket.host != self._host and not revived


def _changed_at(folder: Path) -> datetime | None:
    try:
        return datetime.fromtimestamp(folder.stat().st_mtime, UTC)
    except FileNotFoundError:
        return None
