"""Requests for permission: the question, people's answers, and what they have allowed.

The turn that asks waits a while. An answer joins its Inputs, so a crash hands both to the next turn. If the turn
has given up, the answer starts the next one, which may then make the same call.
"""

from datetime import timedelta

from schemas.answers import read_answer
from schemas.permission import MAX_GRANTS, Answer, Ruling, RulingQuestion
from schemas.phrase import Phrase, say
from schemas.report import Attention, Report
from schemas.runs import TicketRun
from schemas.ticket import Input, Ticket
from schemas.trigger import Trigger
from schemas.versions import SECOND_RULES
from workflows.rules import sight
from workflows.rules.machine import remember
from workflows.rules.ticket.core import MAX_SEEN, TicketCore

CLOCK_SLACK = timedelta(seconds=2)  # some Sources have only whole seconds


def gives_rulings(run: TicketRun) -> bool:
    return run.rules_version >= SECOND_RULES


def ask(t: TicketCore, question: Report) -> None:
    """Post it, once: the turn's Report repeats a question that was not answered in time."""
    ticket, attention = t.ticket, question.attention
    assert attention is not None and attention.id
    if attention.id in ticket.seen:
        return
    remember(ticket.seen, attention.id, MAX_SEEN)
    address = t.destinations(ticket.running)[-1]
    asked = {"asked_at": t.now, "destination": sight.destination_of(address, ticket.binding)}
    ticket.attention = attention.model_copy(update=asked)
    write = t.compose(
        address,
        id=attention.id,
        kind="reply",
        text=question.text,
        body=question.body,
        persona=ticket.agent.persona,
        choices=attention.choices,
        ping=ticket.mandate.sender_key if ticket.mandate.sender.kind == "person" else None,
        answers=tuple(
            item.id for item in ticket.running if item.wakes and item.kind in ("trigger", "resume")
        ),
    )
    t.write(write)


def is_waited_for(t: TicketCore) -> bool:
    """The running turn has asked, and nobody has answered."""
    return t.ticket.phase == "working" and t.ticket.is_asking


def holds_turn(ticket: Ticket) -> bool:
    """The running turn can read no message: it waits for an answer, or is ending for lack of one."""
    ruling = ticket.ruling
    ending = ruling and ruling.answer == "other" and ruling.attention.assignment == ticket.assignments
    return ticket.is_asking or bool(ending)


def ruling_for(run: TicketRun, question: RulingQuestion) -> Ruling | None:
    ruling = run.ticket and run.ticket.ruling
    return ruling if ruling and ruling.attention.id == question.attention_id else None


def is_settled(run: TicketRun, question: RulingQuestion) -> bool:
    ticket = run.ticket
    running = ticket and ticket.phase == "working" and ticket.assignments == question.assignment
    return not running or ruling_for(run, question) is not None


def takes(t: TicketCore, item: Input) -> bool:
    """Rule on a message that answers. True: it is used up, and starts no turn."""
    ticket, trigger = t.ticket, item.trigger
    if not (gives_rulings(t.run) and trigger and trigger.kind == "message"):
        return False
    if not (item.authority and item.wakes and item.by_person):
        return False
    attention = ticket.attention if ticket.attention and ticket.attention.action else None
    answer = read_answer(trigger.text, attention.choices if attention else ())
    if answer != "other" and (refusal := _why_no_answer(t, trigger, attention)):
        t.dispose(trigger, "filtered", refusal)
        t.write(t.response(trigger, refusal, "refused"))
        return True
    if attention is None or (answer == "other" and _is_earlier(trigger, attention)):
        return False
    at_once = is_waited_for(t) and answer != "other"
    if at_once:  # it stands in for the turn's earlier answer, so that answers never fill the queue
        earlier = ticket.ruling and ticket.ruling.attention.assignment == ticket.assignments and ticket.ruling
        ticket.running = [*(it for it in ticket.running if not earlier or it.id != earlier.trigger_id), item]
    _rule(t, attention, answer, trigger)
    return at_once


def _why_no_answer(t: TicketCore, trigger: Trigger, attention: Attention | None) -> Phrase | None:
    """An old button, a second yes, or an "ok" in another place must not allow what its sender has not seen."""
    if _is_for_another(t, trigger, attention):
        return say("permission_stale")
    if attention is None or trigger.replies_to_write == attention.id:
        return None
    in_sight = sight.sees_post(trigger, attention.destination, t.ticket.binding)
    return None if in_sight else say("permission_elsewhere")


def _is_for_another(t: TicketCore, trigger: Trigger, attention: Attention | None) -> bool:
    aimed_at = trigger.replies_to_write
    if attention is None:
        return trigger.only_a_reply and aimed_at in t.ticket.seen
    if aimed_at and attention.id and (trigger.only_a_reply or aimed_at in t.ticket.seen):
        return aimed_at != attention.id
    return _is_earlier(trigger, attention)


def _is_earlier(trigger: Trigger, attention: Attention) -> bool:
    return attention.asked_at is not None and trigger.at < attention.asked_at - CLOCK_SLACK


def _rule(t: TicketCore, attention: Attention, answer: Answer, trigger: Trigger) -> None:
    ticket = t.ticket
    ticket.attention, ticket.ruling = None, Ruling(attention=attention, answer=answer, trigger_id=trigger.id)
    for grant in attention.grants if answer == "task" else ():
        remember(ticket.grants, grant, MAX_GRANTS)
    what = {"by": trigger.actor.name, "text": attention.question, "rules": ", ".join(attention.grants)}
    t.dispose(trigger, "fanned_out", say(f"ruled_{answer}", **what))
    if answer == "other":
        t.write(t.compose(trigger.reply_to, phrase=say("nothing_allowed")))


def begin_turn(t: TicketCore) -> Ruling | None:
    """The Ruling that the new turn's Inputs bring. A message from before the question closes it too."""
    ticket = t.ticket
    written = [item.trigger for item in ticket.running if item.trigger and item.wakes and item.by_person]
    if ticket.attention and ticket.attention.id and written:
        _rule(t, ticket.attention, "other", written[-1])
    ruling = ticket.ruling
    return ruling if ruling and any(item.id == ruling.trigger_id for item in ticket.running) else None


def give_up(t: TicketCore, question: Report) -> Attention | None:
    """The turn has ended on this question. Returns it if it is still open."""
    ticket, ruling = t.ticket, t.ticket.ruling
    assert question.attention is not None
    ask(t, question)
    if ruling and ruling.attention.id == question.attention.id:  # the answer came just too late
        ticket.inputs[:0] = [item for item in ticket.running if item.id == ruling.trigger_id]
        ticket.running = [item for item in ticket.running if item.id != ruling.trigger_id]
    return ticket.attention


def withdraw_question(t: TicketCore) -> None:
    """At an interrupt, or a press of any of its buttons would set the agent to work again."""
    if gives_rulings(t.run) and t.ticket.attention and t.ticket.attention.id:
        t.ticket.attention = None


def keep_for_answer(t: TicketCore, note: Input) -> None:
    """The waiting turn was cut off. Run again, it would only ask again, so its Inputs wait for the answer."""
    t.ticket.inputs[:0] = [note, *(item.model_copy(update={"wakes": False}) for item in t.ticket.running)]
    t.trim_context()
