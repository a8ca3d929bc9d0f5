"""The failures that an operator has dismissed. A Ticket or a write stays as it is, and can still be retried."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, select, update

from store.db import insert_new
from store.tables import DismissalRow


def dismiss(session: Session, failed_at: Mapping[str, datetime]) -> None:
    """By the id of a Ticket or a write, the time of the failure that was shown."""
    for subject, at in failed_at.items():
        if not insert_new(session, DismissalRow, subject=subject, up_to=at):
            earlier = (col(DismissalRow.subject) == subject) & (col(DismissalRow.up_to) < at)
            session.exec(update(DismissalRow).where(earlier).values(up_to=at))


def stands(subject: Any, failed_at: Any) -> ColumnElement[bool]:
    """Of the row with these two columns: its latest failure has not been dismissed."""
    seen = select(DismissalRow.subject).where(
        DismissalRow.subject == subject, DismissalRow.up_to >= failed_at
    )
    return ~seen.exists()
