"""Which gateway reads each account, and the health of its Source. Only the holder writes a row.

Times are the store's, so that a gateway whose clock runs ahead takes no lease early.
"""

from collections.abc import Callable
from datetime import timedelta

from sqlmodel import Session, select

from schemas.ids import SourceId
from store.db import insert_new, locked, store_time
from store.tables import LeaseRow

STARTING = "Starting."


def take(
    session: Session, source: SourceId, holder: str, seconds: float, is_dead: Callable[[str], bool]
) -> bool:
    """False while another holder has the lease, unless that one is known to be dead."""
    now = store_time(session)
    values = {
        "holder": holder,
        "expires_at": now + timedelta(seconds=seconds),
        "up": False,
        "detail": STARTING,
        "changed_at": now,
    }
    if insert_new(session, LeaseRow, source=source, **values):
        return True
    row = locked(session, LeaseRow, source)
    if row.holder != holder and row.expires_at > now and not is_dead(row.holder):
        return False
    row.sqlmodel_update(values)
    return True


def renew(session: Session, source: SourceId, holder: str, seconds: float, *, up: bool, detail: str) -> bool:
    """False if the lease has passed to another holder."""
    row = session.get(LeaseRow, source, with_for_update=True)
    if row is None or row.holder != holder:
        return False
    now = store_time(session)
    if (row.up, row.detail) != (up, detail):
        row.up, row.detail, row.changed_at = up, detail, now
    row.expires_at = now + timedelta(seconds=seconds)
    return True


def release(session: Session, source: SourceId, holder: str) -> None:
    renew(session, source, holder, 0, up=False, detail="The gateway has stopped.")


def any_held(session: Session) -> bool:
    return bool(session.exec(select(LeaseRow).where(LeaseRow.expires_at > store_time(session))).first())


def get(session: Session, source: SourceId) -> LeaseRow | None:
    """`up` means nothing once `expires_at` has passed."""
    return session.get(LeaseRow, source)
