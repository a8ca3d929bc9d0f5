"""Gathers the story of a message or a Ticket. It needs nothing from Temporal."""

import json
import re
from collections.abc import Callable

from sqlalchemy import ColumnElement
from sqlmodel import Session, col, select

from schemas.address import Address
from schemas.firing import SCHEDULE_SOURCE
from schemas.ids import ThreadKey, scoped
from schemas.report import Report
from schemas.story import AssignmentRecord, Story, WriteRecord
from schemas.trigger import Trigger
from store import assignments, causes, ledger, tickets, triggers
from store.tables import AnswerRow, AssignmentRow, DispositionRow, PostRow, TriggerRow, WriteRow
from workflows.rules.responses import write_id

MAX_ASSIGNMENTS = 50
MAX_WRITES = 50
MAX_LOOK_BACK = 20

# Slack's link has the id without its period, after the channel in which alone that is unique.
_IN_A_CHANNEL = re.compile(r"/archives/(\w+)/p(\d+)(\d{6})\b")


def explain(session: Session, reference: str, place: str | None = None) -> Story | None:
    """`reference` is a Trigger's id, the id or link of a message (ours too), or what names one Ticket."""
    reference = reference.strip().removeprefix("<").removesuffix(">")
    if found := explain_message(session, reference):
        return found
    if reference.startswith("job:"):  # its last firing, which may have made no Ticket
        return explain_last(session, "", scoped(SCHEDULE_SOURCE, reference.removeprefix("job:")))
    posted_by = select(PostRow.ticket_id).where(_is_message(reference, PostRow.message_id, PostRow.lane))
    cards = tickets.cards_named(session, session.exec(posted_by).first() or reference, place)
    ticket = tickets.get(session, cards[0].id) if len(cards) == 1 else None
    row = session.get(TriggerRow, ticket.request.id) if ticket else None
    return _story(session, row, whole_ticket=True) if row else None


def explain_message(session: Session, reference: str) -> Story | None:
    """Only by indexes: it does not look for a Ticket of that name."""
    row = _trigger_named(session, reference) or _answered_by(session, reference)
    return _story(session, row, whole_ticket=False) if row else None


def explain_last(
    session: Session, thread: ThreadKey, place: str | None, shown: Callable[[Trigger], bool] = bool
) -> Story | None:
    """Of the last Trigger that has a Disposition in this Thread, or else in this place, other than a `/why`."""
    judged = select(DispositionRow.id).where(DispositionRow.trigger_id == TriggerRow.id).exists()
    for here in (TriggerRow.thread == thread, TriggerRow.place == place):
        query = select(TriggerRow).where(here, judged).order_by(col(TriggerRow.at).desc())
        for row in session.exec(query.limit(MAX_LOOK_BACK)).all():
            trigger = Trigger.model_validate_json(row.body)
            if shown(trigger) and not (trigger.command and trigger.command.name == "why"):
                return _story(session, row, whole_ticket=False)
    return None


def write_record(row: WriteRow) -> WriteRecord:
    thread = Address.model_validate_json(row.address).thread
    return WriteRecord(
        **dict(ledger.reply_of(row)),
        thread=thread,
        error=row.error,
        cause=causes.of(row),
        finished_at=row.finished_at,
    )


def _is_message(reference: str, message_id: str | None, channel: str) -> ColumnElement[bool]:
    """Whether the row with these two columns is of the message that an id or a link names."""
    if link := _IN_A_CHANNEL.search(reference):
        return (col(message_id) == f"{link[2]}.{link[3]}") & col(channel).endswith(
            f":{link[1]}", autoescape=True
        )
    # A link may come from another of the service's hosts, but its last segment is still the message's id.
    last = reference.partition("?")[0].rstrip("/").rpartition("/")[2]
    return col(message_id) == (last if "://" in reference else reference)


def _answered_by(session: Session, reference: str) -> TriggerRow | None:
    query = select(TriggerRow).join(AnswerRow, col(AnswerRow.trigger_id) == TriggerRow.id)
    query = query.join(PostRow, col(PostRow.write_id) == AnswerRow.write_id)
    return session.exec(
        query.where(_is_message(reference, PostRow.message_id, PostRow.lane)).order_by(col(TriggerRow.at))
    ).first()


def _trigger_named(session: Session, reference: str) -> TriggerRow | None:
    for wanted in (
        TriggerRow.id == reference,
        TriggerRow.link == reference,
        _is_message(reference, TriggerRow.message_id, TriggerRow.place),
    ):
        if row := session.exec(
            select(TriggerRow).where(wanted).order_by(col(TriggerRow.received_at))
        ).first():
            return row
    return None


def _story(session: Session, row: TriggerRow, *, whole_ticket: bool) -> Story:
    forms = triggers.forms_of(session, row.id)
    dispositions = triggers.dispositions_of(session, forms)
    ticket_ids = dict.fromkeys(item.ticket_id for item in dispositions if item.ticket_id)
    found = [ticket for ticket_id in ticket_ids if (ticket := tickets.get(session, ticket_id))]
    turns = [turn for ticket in found for turn in assignments.of_ticket(session, ticket.id, MAX_ASSIGNMENTS)]
    answers = select(AnswerRow.write_id).where(col(AnswerRow.trigger_id).in_(forms))
    wanted: ColumnElement[bool] = col(WriteRow.id).in_([*session.exec(answers), write_id(row.id, "receipt")])
    if whole_ticket:
        wanted |= col(WriteRow.ticket_id).in_(list(ticket_ids))
    else:
        turns = [turn for turn in turns if set(forms) & set(json.loads(turn.inputs))]
    latest = select(WriteRow).where(wanted).order_by(col(WriteRow.created_at).desc()).limit(MAX_WRITES)
    return Story(
        trigger=Trigger.model_validate_json(row.body),
        deleted=row.deleted,
        dispositions=tuple(dispositions),
        decisions=tuple(decision for form in forms for decision in triggers.decisions_on(session, form)),
        tickets=tuple(found),
        assignments=tuple(map(_record, turns)),
        writes=tuple(map(write_record, reversed(session.exec(latest).all()))),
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
