"""Every Policy that has been in force. The last one is."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Literal

from sqlmodel import Session, col, func, select, update

from schemas.base import utcnow
from schemas.policy import Policy
from store.db import dump, hold, insert_new
from store.tables import PolicyRow

_NEWEST_FIRST = col(PolicyRow.seq).desc()
_CURRENT = select(PolicyRow.version).order_by(_NEWEST_FIRST).limit(1)  # built once: every message asks


def current_version(session: Session) -> str | None:
    return session.connection().scalar(_CURRENT)


def get(session: Session, version: str) -> Policy | None:
    body = session.exec(select(PolicyRow.body).where(PolicyRow.version == version).limit(1)).first()
    return Policy.model_validate_json(body) if body else None


def current(session: Session) -> Policy | None:
    version = current_version(session)
    return get(session, version) if version else None


def starting_with(session: Session, start: str) -> list[Policy]:
    query = select(PolicyRow.version).where(col(PolicyRow.version).startswith(start, autoescape=True))
    return [policy for version in session.exec(query.distinct()).all() if (policy := get(session, version))]


def changes(session: Session, limit: int) -> list[PolicyRow]:
    """Newest first, without the rows that only note that the config has caught up with a command."""
    rows = history(session, 2 * limit + 1)
    return [
        row for row, before in zip_longest(rows, rows[1:]) if not before or before.version != row.version
    ][:limit]


def last_unannounced(session: Session) -> int | None:
    return session.exec(select(func.max(PolicyRow.seq)).where(col(PolicyRow.announced).is_(False))).one()


def mark_announced(session: Session, up_to: int) -> None:
    session.exec(update(PolicyRow).where(col(PolicyRow.seq) <= up_to).values(announced=True))


def history(session: Session, limit: int) -> Sequence[PolicyRow]:
    return session.exec(select(PolicyRow).order_by(_NEWEST_FIRST).limit(limit)).all()


def apply(session: Session, policy: Policy, origin: Literal["config", "command"]) -> bool:
    """Put a Policy in force. False if nothing changed.

    A config that is as it was when last applied changes nothing, so a restart does not undo `policy apply`.
    """
    hold(session, "policy")
    last = next(iter(history(session, 1)), None)
    from_config = select(PolicyRow.version).where(PolicyRow.origin == "config").order_by(_NEWEST_FIRST)
    if origin == "config" and session.exec(from_config.limit(1)).first() == policy.version:
        return False
    same = last is not None and last.version == policy.version
    if same and origin == "command":
        return False
    insert_new(
        session,
        PolicyRow,
        seq=last.seq + 1 if last else 1,
        version=policy.version,
        origin=origin,
        applied_at=utcnow(),
        announced=last is None or same,
        body=dump(policy),
    )
    return not same


class CurrentPolicy:
    """Reads the Policy in force, and remembers it for when the store is away."""

    def __init__(self, last_known: Policy) -> None:
        self.last_known = last_known

    def read(self, session: Session) -> Policy:
        version = current_version(session)
        if version is not None and version != self.last_known.version:
            self.last_known = get(session, version) or self.last_known
        return self.last_known
