"""Scheduled jobs that people made in chat, and which jobs they have paused. Temporal's Schedules follow these."""

from sqlmodel import Session, col, delete, select

from schemas.base import utcnow
from schemas.firing import SCHEDULE_SOURCE
from schemas.proposal import ChatJob
from store import positions
from store.db import dump, insert_new
from store.tables import JobRow

_PAUSED = "paused:"
_CHANGED = "jobs-changed"


def get(session: Session, job_id: str) -> ChatJob | None:
    row = session.get(JobRow, job_id)
    return ChatJob.model_validate_json(row.body) if row else None


def made_in_chat(session: Session) -> list[ChatJob]:
    """Oldest first."""
    found = map(ChatJob.model_validate_json, session.exec(select(JobRow.body)))
    return sorted(found, key=lambda job: job.created_at)


def paused(session: Session) -> set[str]:
    """The ids of jobs made in chat, and the names of the config's."""
    return {key.removeprefix(_PAUSED) for key in positions.notes(session, SCHEDULE_SOURCE, _PAUSED)}


def last_change(session: Session) -> str | None:
    """One small read that tells whether the Schedules need another look."""
    return positions.note(session, SCHEDULE_SOURCE, _CHANGED)


def add(session: Session, job: ChatJob) -> None:
    insert_new(session, JobRow, id=job.id, body=dump(job))
    _changed(session)


def set_paused(session: Session, job_id: str, by: str | None) -> None:
    positions.set_note(session, SCHEDULE_SOURCE, _PAUSED + job_id, by)
    _changed(session)


def remove(session: Session, job_id: str) -> None:
    session.exec(delete(JobRow).where(col(JobRow.id) == job_id))
    set_paused(session, job_id, None)


def note_firing(session: Session, job_id: str, ticket_id: str) -> None:
    if row := session.get(JobRow, job_id, with_for_update=True):
        row.body = dump(ChatJob.model_validate_json(row.body).model_copy(update={"last_ticket": ticket_id}))


def _changed(session: Session) -> None:
    positions.set_note(session, SCHEDULE_SOURCE, _CHANGED, utcnow().isoformat())
