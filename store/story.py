"""Gathers the story of a message or a Ticket. It needs nothing from Temporal."""

import json

from sqlmodel import Session, col, select

from schemas.firing import SCHEDULE_SOURCE
from schemas.ids import ThreadKey, scoped
from schemas.report import Report
from schemas.story import AssignmentRecord, Story
from schemas.trigger import Trigger
from store import assignments, ledger, tickets, triggers
from store.tables import AssignmentRow, DispositionRow, TriggerRow

MAX_ASSIGNMENTS = 50
MAX_WRITES = 50
MAX_LOOK_BACK = 20


def explain(session: Session, reference: str, place: str | None = None) -> Story | None:
    """`reference` is a Trigger's id, a Source's message id, a link, or anything that names one Ticket."""
    reference = reference.strip().removeprefix("<").removesuffix(">")
    if row := _trigger_named(session, reference):
        return _story(session, row, whole_ticket=False)
    if reference.startswith("job:"):  # its last firing, which may have made no Ticket
        return explain_last(session, "", scoped(SCHEDULE_SOURCE, reference.removeprefix("job:")))
    cards = tickets.cards_named(session, reference, place)
    ticket = tickets.get(session, cards[0].id) if len(cards) == 1 else None
    row = session.get(TriggerRow, ticket.request.id) if ticket else None
    return _story(session, row, whole_ticket=True) if row else None


def explain_last(session: Session, thread: ThreadKey, place: str | None) -> Story | None:
    """Of the last Trigger that has a Disposition in this Thread, or else in this place, other than a `/why`."""
    judged = select(DispositionRow.id).where(DispositionRow.trigger_id == TriggerRow.id).exists()
    for here in (TriggerRow.thread == thread, TriggerRow.place == place):
        query = select(TriggerRow).where(here, judged).order_by(col(TriggerRow.at).desc())
        for row in session.exec(query.limit(MAX_LOOK_BACK)).all():
            command = Trigger.model_validate_json(row.body).command
            if command is None or command.name != "why":
                return _story(session, row, whole_ticket=False)
    return None


def _trigger_named(session: Session, reference: str) -> TriggerRow | None:
    # A link may come from another of the service's hosts, but its last segment is still the message's id.
    last_segment = reference.rstrip("/").rpartition("/")[2] if "://" in reference else reference
    for wanted in (
        TriggerRow.id == reference,
        TriggerRow.link == reference,
        TriggerRow.message_id == last_segment,
    ):
        if row := session.exec(
            select(TriggerRow).where(wanted).order_by(col(TriggerRow.received_at))
        ).first():
            return row
    return None


def _story(session: Session, row: TriggerRow, *, whole_ticket: bool) -> Story:
    dispositions = triggers.dispositions_of(session, [row.id])
    ticket_ids = dict.fromkeys(item.ticket_id for item in dispositions if item.ticket_id)
    found = [ticket for ticket_id in ticket_ids if (ticket := tickets.get(session, ticket_id))]
    turns = [turn for ticket in found for turn in assignments.of_ticket(session, ticket.id, MAX_ASSIGNMENTS)]
    if whole_ticket:
        writes = [write for ticket in found for write in ledger.of_ticket(session, ticket.id, MAX_WRITES)]
    else:
        turns = [turn for turn in turns if row.id in json.loads(turn.inputs)]
        writes = ledger.answers_to(session, row.id)
    return Story(
        trigger=Trigger.model_validate_json(row.body),
        deleted=row.deleted,
        dispositions=tuple(dispositions),
        decisions=tuple(triggers.decisions_on(session, row.id)),
        tickets=tuple(found),
        assignments=tuple(map(_record, turns)),
        writes=tuple(writes),
    )


def _record(row: AssignmentRow) -> AssignmentRecord:
    return AssignmentRecord(
        ticket_id=row.ticket_id,
        number=row.number,
        agent=row.agent,
        state=row.state,
        ending=row.ending,
        report=Report.model_validate_json(row.report).kind if row.report else None,
        started_at=row.started_at,
        ended_at=row.ended_at,
    )
