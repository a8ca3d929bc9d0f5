"""What several pages read: writes in the reader's language, and what has come of an action."""

from typing import Annotated, NamedTuple

from fastapi import Query, Request
from sqlmodel import Session

from panel.forms import KEY_PATTERN
from panel.language import language_of
from panel.triggers import trigger_id
from panel.wiring import Wiring
from panel.wording import R, reworded
from schemas.decision import Disposition
from schemas.write import Reply
from store import ledger, triggers

Did = Annotated[str | None, Query(pattern=KEY_PATTERN)]


class Outcome(NamedTuple):
    trigger_id: str
    notices: list[Reply]
    dispositions: list[Disposition]


class Reading:
    def __init__(self, wiring: Wiring) -> None:
        self._store, self._mask = wiring.store, wiring.deployment.mask

    async def worded(self, request: Request, writes: list[R]) -> list[R]:
        return await self._store.read(reworded, writes, language_of(request), self._mask)

    async def outcome(self, request: Request, did: str | None) -> Outcome | None:
        if not did:
            return None
        found = await self._store.read(_outcome, did)
        return found._replace(notices=await self.worded(request, found.notices))


def _outcome(session: Session, key: str) -> Outcome:
    name = trigger_id(key)
    notices = [reply for reply in ledger.answers_to(session, name) if reply.kind == "notice"]
    return Outcome(name, notices, triggers.dispositions_of(session, [name]))
