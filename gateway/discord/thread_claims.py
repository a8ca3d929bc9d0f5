"""Which Ticket each new standalone thread is for, so that its name need not say."""

from datetime import datetime, timedelta

from sqlmodel import Session

from schemas.base import Value
from schemas.ids import SourceId, scoped
from store import positions, triggers
from store.db import dump, hold

KEPT_FOR = timedelta(days=2)  # longer than a hook is tried again
_PREFIX = "new-thread:"


class Claim(Value):
    at: datetime  # of the first attempt
    thread: str | None = None


def begin(session: Session, source: SourceId, ticket_id: str, now: datetime) -> Claim | None:
    """The claim of an earlier attempt, if there was one."""
    claims = _claims(session, source)
    for other in [other for other, it in claims.items() if now - it.at > KEPT_FOR and other != ticket_id]:
        positions.set_note(session, source, _PREFIX + other, None)
    if ticket_id not in claims:
        positions.set_note(session, source, _PREFIX + ticket_id, dump(Claim(at=now)))
    return claims.get(ticket_id)


def claim(session: Session, source: SourceId, ticket_id: str, thread: str) -> bool:
    """False: it is another Ticket's, or it hangs on a request, whose id it has."""
    claims = _claims(session, source)
    taken = any(it.thread == thread for other, it in claims.items() if other != ticket_id)
    if taken or triggers.is_claimed(session, scoped(source, thread)):
        return False
    own = Claim(at=claims[ticket_id].at, thread=thread)
    positions.set_note(session, source, _PREFIX + ticket_id, dump(own))
    return True


def _claims(session: Session, source: SourceId) -> dict[str, Claim]:
    hold(session, _PREFIX, source)
    notes = positions.notes(session, source, _PREFIX)
    return {key.removeprefix(_PREFIX): Claim.model_validate_json(note) for key, note in notes.items()}
