"""The first step of a Resend."""

from sqlmodel import Session
from temporalio import activity

from schemas.calls import Deliver
from schemas.resend import Resend
from schemas.write import Write
from store import ledger
from store.db import Store


class ResendActivities:
    def __init__(self, store: Store) -> None:
        self._store = store

    @activity.defn(name="reopen_write")
    async def reopen(self, request: Resend) -> Deliver | None:
        write = await self._store.write(_reopen, request.write_id, activity.info().attempt > 1)
        return Deliver(write=write) if write else None


def _reopen(session: Session, write_id: str, retried: bool) -> Write | None:
    row = ledger.get(session, write_id)
    if retried and row and row.status == "pending":  # the attempt before got this far
        return Write.model_validate_json(row.body)
    return ledger.reopen(session, write_id)
