"""Assignments: a start marker and a saved result tell never ran, cut off and finished apart."""

import json
from collections.abc import Sequence

from sqlmodel import Session, col, select

from schemas.address import Address
from schemas.base import utcnow
from schemas.calls import RunAssignment, assignment_id
from schemas.report import AssignmentResult, Report
from store.db import dump, insert_new, locked
from store.tables import AssignmentRow
from workflows.rules.lifecycles import ASSIGNMENT, AssignmentEvent, assignment_after


def get(session: Session, key: str) -> AssignmentRow | None:
    return session.get(AssignmentRow, key)


def _row(session: Session, ticket_id: str, number: int) -> AssignmentRow:
    key = assignment_id(ticket_id, number)
    insert_new(session, AssignmentRow, id=key, ticket_id=ticket_id, number=number, state="pending")
    return locked(session, AssignmentRow, key)


def _move(row: AssignmentRow, event: AssignmentEvent) -> bool:
    step = assignment_after(row.state, event)
    if step:
        row.state, row.ending = step
        if row.ending:
            row.ended_at = utcnow()
    return step is not None


def enqueue(session: Session, request: RunAssignment) -> None:
    """Record that it waits for a slot. This is not the start marker."""
    row = _row(session, request.ticket_id, request.number)
    row.agent, row.inputs = request.agent_id, json.dumps([item.id for item in request.inputs])


def queued(session: Session) -> set[str]:
    """The Tickets whose Assignment waits for a slot."""
    return set(session.exec(select(AssignmentRow.ticket_id).where(AssignmentRow.state == "pending")))


def start(session: Session, request: RunAssignment, host: str) -> bool:
    """Set the start marker. False: the Ticket has already given up on this Assignment."""
    marker = {
        "agent": request.agent_id,
        "sender": request.mandate.sender_key,
        "host": host,
        "inputs": json.dumps([item.id for item in request.inputs]),
        "session_id": request.session_id,
        "started_at": utcnow(),
    }
    names = {"id": request.id, "ticket_id": request.ticket_id, "number": request.number}
    state, _ = ASSIGNMENT["pending"]["start"]  # most have no row yet, and so need only one statement
    if insert_new(session, AssignmentRow, **names, **marker, state=state):
        return True
    row = locked(session, AssignmentRow, request.id)
    if started := _move(row, "start"):
        row.sqlmodel_update(marker)
    return started


def save_session(session: Session, key: str, session_id: str) -> None:
    session.get_one(AssignmentRow, key).session_id = session_id


def save_status(session: Session, key: str, address: Address | None, message_id: str | None) -> None:
    row = session.get_one(AssignmentRow, key)
    row.status_address, row.status_message_id = dump(address) if address else None, message_id


def begin_status(session: Session, key: str, address: Address) -> bool:
    """Noted before it is posted, so that it is removed whatever happens. False: it is too early, or too late."""
    row = session.get(AssignmentRow, key, with_for_update=True)
    if row is None or row.state == "ended":
        return False
    row.status_address = dump(address)
    return True


def status_of(session: Session, key: str) -> tuple[Address, str, str | None] | None:
    """Where it may be, its Ticket, and its id if that is known."""
    row = session.get(AssignmentRow, key)
    if row is None or row.status_address is None:
        return None
    return Address.model_validate_json(row.status_address), row.ticket_id, row.status_message_id


def with_status_left(session: Session, limit: int) -> list[str]:
    """Ended ones. One whose id is unknown waits while its Ticket shows another, which could be taken for it."""
    shown = col(AssignmentRow.status_address).is_not(None)
    rows = session.exec(select(AssignmentRow).where(shown)).all()
    busy = {row.ticket_id for row in rows if row.state != "ended"}
    ended = (row for row in rows if row.state == "ended")
    return [row.id for row in ended if row.status_message_id or row.ticket_id not in busy][:limit]


def finish(
    session: Session, key: str, report: Report | None, steered: Sequence[str] = ()
) -> AssignmentResult:
    row = locked(session, AssignmentRow, key)
    if _move(row, "finish"):
        row.report = dump(report) if report else None
        if steered:
            row.steered, row.inputs = json.dumps(steered), json.dumps([*json.loads(row.inputs), *steered])
    return result_of(row)


def settle(session: Session, ticket_id: str, number: int) -> AssignmentResult:
    row = _row(session, ticket_id, number)
    _move(row, "settle")
    return result_of(row)


def result_of(row: AssignmentRow) -> AssignmentResult:
    report = Report.model_validate_json(row.report) if row.report else None
    told = {"ending": row.ending, "report": report, "steered": json.loads(row.steered or "[]")}
    return AssignmentResult.model_validate(told | {"session_id": row.session_id, "host": row.host})


def of_ticket(session: Session, ticket_id: str, limit: int) -> Sequence[AssignmentRow]:
    """The last ones, oldest first."""
    query = select(AssignmentRow).where(AssignmentRow.ticket_id == ticket_id)
    return session.exec(query.order_by(col(AssignmentRow.number).desc()).limit(limit)).all()[::-1]
