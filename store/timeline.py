"""One Ticket's record, in the order in which it happened."""

import json
from datetime import datetime
from typing import Literal, NamedTuple

from sqlmodel import Session, col, select

from schemas.address import Address
from schemas.decision import Decision, Disposition
from schemas.ids import ThreadKey
from schemas.report import Report
from schemas.story import WriteRecord
from schemas.ticket import Ticket
from schemas.write import Write
from store import assignments, threads, tickets
from store.browse import Judged, with_dispositions
from store.story import write_record
from store.tables import AssignmentRow, DecisionRow, DispositionRow, TriggerRow, WriteRow
from workflows.rules.sight import is_private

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

    def seen_from(self, thread: ThreadKey) -> "Timeline":
        """Only what was said in one of its Threads, and the turns that this started. Others may be private."""
        request = self.ticket.request
        heard = {
            name: item
            for name, item in self.triggers.items()
            if thread in (item.trigger.home, item.trigger.reply_to.thread)
            or (name == request.id and not is_private(request))
        }

        def open_to_all(name: str) -> bool:
            if item := self.triggers.get(name):
                own_news = (
                    item.trigger.kind == "event"
                    and self.ticket.subscriptions.get(item.trigger.home) != "followed"
                )
                return name in heard or own_news
            return name.count(":") < 2  # a note of Threadwork's own, and no Trigger that is left out

        def shown(entry: Entry) -> bool:
            match entry.item:
                case RecordedTurn(inputs=inputs):
                    return all(map(open_to_all, inputs))
                case WriteRecord() as write:
                    return write.thread == thread and not write.held
                case Judged(trigger=trigger):
                    return trigger.id in heard and (trigger.command is None or trigger.id == request.id)
            return False

        return self._replace(entries=list(filter(shown, self.entries)), triggers=heard)

    @property
    def turns(self) -> dict[int, RecordedTurn]:
        return {it.item.row.number: it.item for it in self.entries if isinstance(it.item, RecordedTurn)}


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
    written = select(WriteRow).where(
        WriteRow.ticket_id == ticket_id, col(WriteRow.kind).not_in(("silence", "receipt"))
    )
    writes = session.exec(written.order_by(col(WriteRow.created_at).desc()).limit(MAX_OF_A_KIND)).all()
    entries = [
        *(Entry(_arrival(item), "trigger", name, item) for name, item in judged.items()),
        *(Entry(it.at, "decision", it.id, it) for it in map(Decision.model_validate_json, decisions)),
        *(_turn(row, ticket) for row in turns),
        *(Entry(row.created_at, "write", row.id, write_record(row)) for row in writes if not _is_echo(row)),
    ]
    clipped = MAX_OF_A_KIND in map(len, (latest, decisions, turns, writes))
    return Timeline(ticket, sorted(entries, key=lambda entry: entry.at), judged, clipped)


def never_started(session: Session, ticket_id: str) -> list[Disposition]:
    """What is recorded of a Ticket that has no row: it was accepted, and then perhaps discarded."""
    query = select(DispositionRow.body).where(DispositionRow.ticket_id == ticket_id)
    bodies = session.exec(query.order_by(col(DispositionRow.at)).limit(MAX_OF_A_KIND))
    return [Disposition.model_validate_json(body) for body in bodies]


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


def _is_echo(row: WriteRow) -> bool:
    """It repeats a Trigger that is an entry already."""
    phrase = Write.model_validate_json(row.body).phrase
    return row.status != "undelivered" and phrase is not None and phrase.key == "said_in_panel"


def _arrival(item: Judged) -> datetime:
    """A Decision is timed by Temporal's clock, and a stop is stored only after its Decision."""
    return min([item.received_at, *(disposition.at for disposition in item.dispositions)])


def _turn(row: AssignmentRow, ticket: Ticket) -> Entry:
    report = Report.model_validate_json(row.report) if row.report else None
    at = row.started_at or row.ended_at or ticket.changed_at
    return Entry(at, "assignment", row.id, RecordedTurn(row, json.loads(row.inputs), report))
