"""One Ticket's record, in the order in which it happened."""

import json
from datetime import datetime
from typing import Literal, NamedTuple

from sqlmodel import Session, col, select

from schemas.address import Address
from schemas.decision import Decision
from schemas.ids import ThreadKey
from schemas.report import Report
from schemas.story import WriteRecord
from schemas.ticket import Ticket
from schemas.write import Write
from store import assignments, threads, tickets
from store.browse import Judged, with_dispositions
from store.story import write_record
from store.tables import AssignmentRow, DecisionRow, DispositionRow, TriggerRow, WriteRow

MAX_OF_A_KIND = 100


class RecordedTurn(NamedTuple):
    row: AssignmentRow
    inputs: list[str]
    report: Report | None


class Entry(NamedTuple):
    at: datetime
    kind: Literal["trigger", "decision", "assignment", "write"]
    id: str
    item: Judged | Decision | RecordedTurn | WriteRecord


class Timeline(NamedTuple):
    ticket: Ticket
    entries: list[Entry]
    triggers: dict[str, Judged]
    clipped: bool  # older entries are left out


def of_ticket(session: Session, ticket_id: str) -> Timeline | None:
    ticket = tickets.get(session, ticket_id)
    if ticket is None:
        return None
    reached = select(DispositionRow.trigger_id).where(DispositionRow.ticket_id == ticket_id)
    latest = session.exec(reached.order_by(col(DispositionRow.at).desc()).limit(MAX_OF_A_KIND)).all()
    rows = session.exec(select(TriggerRow).where(col(TriggerRow.id).in_({ticket.request.id, *latest}))).all()
    judged = {item.trigger.id: item for item in with_dispositions(session, rows)}
    decided = select(DecisionRow.body).where(DecisionRow.ticket_id == ticket_id)
    decisions = session.exec(decided.order_by(col(DecisionRow.at).desc()).limit(MAX_OF_A_KIND)).all()
    turns = assignments.of_ticket(session, ticket_id, MAX_OF_A_KIND)
    written = select(WriteRow).where(WriteRow.ticket_id == ticket_id, WriteRow.kind != "silence")
    writes = session.exec(written.order_by(col(WriteRow.created_at).desc()).limit(MAX_OF_A_KIND)).all()
    entries = [
        *(Entry(_arrival(item), "trigger", name, item) for name, item in judged.items()),
        *(Entry(it.at, "decision", it.id, it) for it in map(Decision.model_validate_json, decisions)),
        *(_turn(row, ticket) for row in turns),
        *(Entry(row.created_at, "write", row.id, write_record(row)) for row in writes),
    ]
    clipped = MAX_OF_A_KIND in map(len, (latest, decisions, turns, writes))
    return Timeline(ticket, sorted(entries, key=lambda entry: entry.at), judged, clipped)


def way_in(session: Session, ticket: Ticket) -> tuple[ThreadKey, Address] | None:
    """A Thread in which a person's message reaches this Ticket, and the address of its last reply."""
    replies = select(WriteRow.body).where(WriteRow.ticket_id == ticket.id, WriteRow.kind == "reply")
    body = session.exec(replies.order_by(col(WriteRow.created_at).desc()).limit(1)).first()
    address = Write.model_validate_json(body).address if body else ticket.requester
    for thread in sorted(threads.threads_of(session, ticket.id), key=lambda key: key != address.thread):
        binding = threads.binding_of(session, thread)
        if binding.ticket_id == ticket.id if binding else ticket.subscriptions.get(thread) != "followed":
            return thread, address
    return None


def _arrival(item: Judged) -> datetime:
    """A Decision is timed by Temporal's clock, and a stop is stored only after its Decision."""
    return min([item.received_at, *(disposition.at for disposition in item.dispositions)])


def _turn(row: AssignmentRow, ticket: Ticket) -> Entry:
    report = Report.model_validate_json(row.report) if row.report else None
    at = row.started_at or row.ended_at or ticket.changed_at
    return Entry(at, "assignment", row.id, RecordedTurn(row, json.loads(row.inputs), report))
