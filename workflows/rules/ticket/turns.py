"""Assignments: when one starts, and what its ending does to the Ticket."""

from collections.abc import Sequence
from typing import Any

from schemas.calls import ChooseRepo, RecordTicket, RepoChoice, RunAssignment, SettleAssignment
from schemas.firing import VIA_SCHEDULE
from schemas.jobs import Failed
from schemas.phrase import Phrase, say
from schemas.report import AssignmentResult, Report, ReportKind
from schemas.ticket import Input, Phase
from schemas.versions import SECOND_RULES
from workflows.rules.lifecycles import TicketEvent
from workflows.rules.ticket import bindings, permissions, repository, steering
from workflows.rules.ticket.core import ASSIGNMENT_LANE, MAX_CONTEXT_INPUTS, MAX_QUEUED_WRITES, TicketCore

MAX_CUT_OFFS = 3
MAX_MISFIRES = 10
MAX_BOT_TURNS = 5
MAX_CARRIED = 10  # Inputs and Dispositions in the record that an Assignment carries, which the history keeps
LAST_CALL_SECONDS = 5  # for a host that people have been told is gone, in case it has come back

_EVENT: dict[ReportKind, TicketEvent] = {
    "progress": "waiting",
    "waiting": "waiting",
    "ready": "ready",
    "blocked": "blocked",
    "dropped": "dropped",
}
# A later turn that says nothing leaves the Ticket as it was.
_BACK_TO: dict[Phase, ReportKind] = {"ended": "dropped", "finishing": "ready", "blocked": "blocked"}


def plan(t: TicketCore) -> None:
    ticket = t.ticket
    if ticket.phase in ("blocked", "interrupted") and any(i.wakes and i.by_person for i in ticket.inputs):
        t.move("release")
    if ticket.phase not in ("waiting", "finishing") or t.outbox.busy(ASSIGNMENT_LANE):
        return
    waking = [item for item in ticket.inputs if item.wakes]
    by_bots = all(item.kind == "trigger" and not item.by_person for item in waking)
    if waking and not (by_bots and ticket.bot_turns >= MAX_BOT_TURNS):
        if t.queued_writes() < MAX_QUEUED_WRITES:
            ticket.bot_turns = _bot_turns(ticket.bot_turns, waking, by_bots)
            _start(t)
    elif waking and ticket.bot_turns == MAX_BOT_TURNS:
        ticket.bot_turns += 1  # so that this is said once
        t.write(t.compose(ticket.requester, phrase=say("bots_held", count=MAX_BOT_TURNS)))
    elif ticket.phase == "finishing" and not _has_dependents(t):
        closed = next(
            (item.trigger for item in reversed(ticket.inputs) if item.trigger and item.trigger.closes), None
        )
        if closed:
            t.write(t.compose(ticket.requester, phrase=say("all_done", label=ticket.label), text=closed.text))
        t.move("dependents_done")
        _rest(t, say("child_ready", label=ticket.label, ticket=ticket.id))
    elif ticket.phase == "waiting" and not ticket.last_run and not ticket.inputs and not ticket.retryable:
        t.move("dropped")  # the request was deleted before it began
        _rest(t, say("child_dropped", label=ticket.label, ticket=ticket.id))


def _bot_turns(count: int, waking: Sequence[Input], by_bots: bool) -> int:
    if by_bots:
        return count + 1
    return 0 if any(item.by_person or item.authority for item in waking) else count


def _has_dependents(t: TicketCore) -> bool:
    return bool(t.ticket.awaited) or any(not child.done for child in t.ticket.children)


def _unread(t: TicketCore) -> list[Input]:
    """Someone wrote instead of retrying. What no agent has seen goes along as context, and is not acted on."""
    unread = [item for item in t.ticket.retryable if item.unread and item.trigger]
    if t.ticket.agent.reads_context:
        return [
            item.model_copy(update={"wakes": False, "authority": False})
            for item in unread[-MAX_CONTEXT_INPUTS:]
        ]
    for item in unread:
        assert item.trigger is not None
        t.dispose(item.trigger, "filtered", say("passed_over"))
    return []


def _start(t: TicketCore) -> None:
    ticket = t.ticket
    choosing = repository.is_unsettled(t)
    held = ticket.retryable if choosing and ticket.attention else _unread(t)
    ticket.running, ticket.inputs, ticket.retryable = [*held, *ticket.inputs], [], []
    ticket.cleaned, ticket.trouble, ticket.interrupted_at = False, None, None
    t.move("wake")
    if choosing:
        repository.choose(t)
    else:
        _assign(t)


def on_repo_choice(t: TicketCore, _: ChooseRepo, choice: RepoChoice) -> None:
    if choice.report is None:
        repository.settle(t, choice)
        _assign(t)
        return
    held = t.ticket.running
    _conclude(t, choice.report)
    if choice.report.attention:
        repository.hold_for_answer(t, held)


def _assign(t: TicketCore) -> None:
    ticket = t.ticket
    ticket.assignments += 1
    t.run.spawns, ticket.steered = {}, []
    answered = any(item.wakes and item.by_person for item in ticket.running)
    ruling = permissions.begin_turn(t)
    patience = ticket.terms.host_patience_seconds
    t.outbox.add(
        ASSIGNMENT_LANE,
        RunAssignment(
            ticket_id=ticket.id,
            host=ticket.host,
            patience_seconds=min(patience, LAST_CALL_SECONDS) if ticket.host_gone else patience,
            number=ticket.assignments,
            agent_id=ticket.agent.id,
            model=ticket.model,
            label=ticket.label,
            mandate=ticket.mandate,
            inputs=tuple(ticket.running),
            first=not ticket.last_run,
            request=ticket.request,
            address=t.destinations(ticket.running)[-1],
            binding=ticket.binding,
            session_id=ticket.session_id,
            attention=ruling.attention if ruling else ticket.attention if answered else None,
            takes_rulings=permissions.gives_rulings(t.run),
            steerable=t.run.rules_version >= SECOND_RULES,
            ruling=ruling,
            grants=tuple(ticket.grants),
            subscriptions=tuple(ticket.subscriptions),
            timeout_seconds=ticket.run_timeout_seconds,
            heartbeat_seconds=ticket.terms.heartbeat_seconds,
            record=_record_to_carry(t),
        ),
    )


def _record_to_carry(t: TicketCore) -> RecordTicket | None:
    """The Assignment may never write it, so its Dispositions stay for the record that follows any turn."""
    run, ticket = t.run, t.ticket
    if run.rules_version < SECOND_RULES or len(ticket.running) + len(run.dispositions) > MAX_CARRIED:
        return None
    run.saved_revision, run.saved_closed = ticket.revision, False
    return RecordTicket(ticket=ticket.snapshot(), dispositions=tuple(run.dispositions))


def on_assignment(
    t: TicketCore, request: RunAssignment | SettleAssignment, result: AssignmentResult | Failed
) -> None:
    ticket = t.ticket
    if isinstance(result, Failed):
        t.kill()  # and so learn how far it got
        return
    if request.number > ticket.last_run:  # one that is settled again may name a directory that is gone
        if request.number > max(ticket.handed_over_at, ticket.renewed_at):
            ticket.session_id = result.session_id or ticket.session_id
        if result.ending != "never_ran":
            ticket.last_run, ticket.host, ticket.host_gone = request.number, result.host, False
    t.changed()
    if result.ending == "cut_off" and not result.elsewhere:
        repository.save_work(t, request.number, result.host)
    if ticket.phase != "working":
        return  # it was stopped, interrupted or handed over, and its result no longer counts
    if result.ending == "finished":
        ticket.cut_offs = ticket.misfires = 0
        steering.join_turn(t, result.steered)
        _finished(t, result.report)
    elif isinstance(request, RunAssignment) and result.elsewhere:
        _host_is_gone(t, result.elsewhere, result.can_move and t.run.rules_version >= SECOND_RULES)
    elif result.ending == "never_ran":
        ticket.misfires += 1
        _again(t, None, say("never_started") if ticket.misfires >= MAX_MISFIRES else None)
    elif ticket.agent.executor == "command" and not ticket.agent.rerun:
        _conclude(t, Report(kind="failed"), say("cut_off_command", agent=ticket.agent.id))
    else:
        ticket.cut_offs += 1
        note = Input(id=f"resume:{request.number}", kind="resume", note=say("note_cut_off"), wakes=False)
        if permissions.is_waited_for(t):
            permissions.keep_for_answer(t, note)
            _conclude(t, Report(kind="waiting", attention=ticket.attention), silent=True)
        else:
            too_often = ticket.cut_offs >= MAX_CUT_OFFS
            _again(t, note, say("cut_off_repeatedly", count=MAX_CUT_OFFS) if too_often else None)


def _host_is_gone(t: TicketCore, host: str, can_move: bool) -> None:
    """If going on elsewhere leaves work behind, it takes a `/retry` from someone who was told so."""
    ticket = t.ticket
    retried = any(item.kind == "resume" and item.authority for item in ticket.running)
    if can_move or (ticket.host_gone and retried):
        forget_directory(t)
        requeue(
            t, Input(id=f"moved:{ticket.assignments}", kind="resume", note=say("note_moved"), wakes=False)
        )
    else:
        ticket.host_gone = True
        _conclude(t, Report(kind="blocked", unread=True), say("host_gone", host=host))


def forget_directory(t: TicketCore) -> None:
    """The agent session lived in it."""
    t.ticket.host, t.ticket.host_gone, t.ticket.session_id = None, False, None


def _again(t: TicketCore, note: Input | None, give_up: Phrase | None) -> None:
    ticket = t.ticket
    if give_up:
        ticket.cut_offs = ticket.misfires = 0
        _conclude(t, Report(kind="blocked", unread=note is None), give_up)
    else:
        requeue(t, note)


def requeue(t: TicketCore, note: Input | None) -> None:
    """The running turn's Inputs go back to the front, for the next Assignment."""
    ticket = t.ticket
    ticket.inputs = [*([note] if note else []), *ticket.running, *ticket.inputs]
    ticket.running = []
    t.trim_context()
    ticket.bot_turns = max(0, ticket.bot_turns - 1)
    t.move("waiting")


def _finished(t: TicketCore, report: Report | None) -> None:
    ticket = t.ticket
    if report and report.attention and report.attention.id:
        _conclude(t, Report(kind="waiting", attention=permissions.give_up(t, report)), silent=True)
    elif report is None and ticket.last_report is None:
        _conclude(t, Report(kind="blocked"), say("said_nothing"))
    elif report is None:
        attention = (
            None if any(item.wakes and item.by_person for item in ticket.running) else ticket.attention
        )
        _conclude(t, Report(kind=_BACK_TO.get(ticket.rested, "waiting"), attention=attention), silent=True)
    else:
        _conclude(t, report)


def _conclude(t: TicketCore, report: Report, trouble: Phrase | None = None, *, silent: bool = False) -> None:
    ticket = t.ticket
    inputs, ticket.running = ticket.running, []
    ticket.trouble, ticket.attention = trouble, report.attention
    if not silent:
        ticket.last_report = report
    if report.kind in ("failed", "blocked") and not silent:
        ticket.retryable = [item.model_copy(update={"unread": report.unread}) for item in inputs]
    if (
        report.attention and report.attention.needs_authority
    ):  # or a guest's message would use up the question
        guests = [item for item in ticket.inputs if item.trigger and not item.authority]
        ticket.inputs = [i.model_copy(update={"wakes": False}) if i in guests else i for i in ticket.inputs]
    _post(t, report, trouble, inputs, silent=silent)
    t.move(_event(t, report.kind))
    if ticket.phase in ("ended", "blocked"):
        _rest(t, trouble or say(f"child_{report.kind}", label=ticket.label, ticket=ticket.id))
    else:
        ticket.rested = ticket.phase


def _event(t: TicketCore, kind: ReportKind) -> TicketEvent:
    ticket = t.ticket
    waking = [item for item in ticket.inputs if item.wakes]
    if kind == "failed":
        # A person's message that came meanwhile is owed its turn, which an ending would not give it.
        lasting = ticket.mode == "session" or any(item.by_person for item in waking)
        lasting |= any(not child.done for child in ticket.children)  # and a stop here must still find them
        return "failed_in_session" if lasting else "failed_in_run"
    if (kind == "ready" and waking) or (kind in ("ready", "dropped") and _has_dependents(t)):
        return "ready_with_dependents"
    return "waiting" if kind == "dropped" and waking else _EVENT[kind]


def _rest(t: TicketCore, for_parent: Phrase) -> None:
    ticket = t.ticket
    ticket.rested = ticket.phase
    t.tell_parent(for_parent, ticket.last_report)
    if ticket.phase == "ended" and ticket.mode == "run":
        bindings.leave(t)


def end_idle(t: TicketCore) -> None:
    t.move("idle")
    _rest(t, say("child_idle", label=t.ticket.label, ticket=t.ticket.id))


def _post(
    t: TicketCore, report: Report, trouble: Phrase | None, inputs: Sequence[Input], *, silent: bool
) -> None:
    """One message for each result, question or failure, on each Channel that asked."""
    ticket = t.ticket
    fields: dict[str, Any] = {
        "kind": "reply",
        "text": report.text,
        "body": report.body,
        "persona": ticket.agent.persona,
        "choices": report.attention.choices if report.attention else (),
        "trace": next((item.trigger.trace for item in reversed(inputs) if item.trigger), None),
    }
    if silent or report.kind == "dropped" or (report.kind in ("waiting", "progress") and not report.text):
        fields = {"kind": "silence"}
    elif report.kind in ("failed", "blocked"):
        fields |= {"phrase": trouble or say(report.kind), "outcome": "failed"}
    elif not report.text:
        fields["phrase"] = say("done")
    elif ticket.request.parent and not ticket.parent_told and not ticket.binding:
        fields["phrase"] = say("announcement", label=ticket.label)
    if fields["kind"] == "reply" and t.run.rules_version >= SECOND_RULES and _is_a_jobs_post(t, inputs):
        said = fields.get("phrase")
        fields |= {"phrase": say("job_post", label=ticket.label), "lines": (said,) if said else ()}
    answers = tuple(item.id for item in inputs if item.wakes and item.kind in ("trigger", "resume"))
    for index, address in enumerate(reversed(t.destinations(inputs))):
        t.write(t.compose(address, **fields, answers=() if index else answers))


def _is_a_jobs_post(t: TicketCore, inputs: Sequence[Input]) -> bool:
    """Nobody there has just asked for it. Through the API, a program collects the answer as it is."""
    request = t.ticket.request
    asked = any(item.by_person and item.wakes and item.id != request.id for item in inputs)
    return request.via == VIA_SCHEDULE and not asked and not request.reply_to.source.startswith("http:")
