"""A Ticket's repository: settling it before the first Assignment, and saving the work of one that is cut off."""

from schemas.calls import ChooseRepo, RepoChoice, SaveCheckpoint
from schemas.jobs import Failed
from schemas.phrase import say
from schemas.ticket import Input
from schemas.turn import Cleanup
from schemas.versions import SECOND_RULES
from workflows.rules.ticket.core import ASSIGNMENT_LANE, MAX_CONTEXT_INPUTS, TicketCore

MAX_LATER_MESSAGES = 10


def is_unsettled(t: TicketCore) -> bool:
    ticket = t.ticket
    wanted = t.run.rules_version >= SECOND_RULES and ticket.terms.has_repos
    return wanted and not ticket.repo_settled and not ticket.assignments


def choose(t: TicketCore) -> None:
    """The Ticket is `working` meanwhile, so that a stop or an interrupt finds it as it would a turn."""
    ticket = t.ticket
    later = [item.trigger for item in ticket.running if item.trigger and item.by_person and item.authority]
    t.outbox.add(
        ASSIGNMENT_LANE,
        ChooseRepo(
            mandate=ticket.mandate,
            agent=ticket.agent.id,
            request=ticket.request,
            later=tuple(trigger for trigger in later if trigger.id != ticket.request.id)[
                -MAX_LATER_MESSAGES:
            ],
            suggested=ticket.suggested_repo,
            asked=ticket.attention is not None,
        ),
    )


def hold_for_answer(t: TicketCore, held: list[Input]) -> None:
    t.ticket.retryable = [item.model_copy(update={"unread": True}) for item in held[:MAX_CONTEXT_INPUTS]]
    for item in held[MAX_CONTEXT_INPUTS:]:
        if item.trigger:
            t.dispose(item.trigger, "filtered", say("passed_over"))


def settle(t: TicketCore, choice: RepoChoice) -> None:
    ticket = t.ticket
    ticket.mandate = ticket.mandate.model_copy(update={"repo": choice.repo})
    ticket.repo_settled, ticket.attention, ticket.last_report = True, None, None
    # The answer to our question is no order: a `command` would run it.
    ticket.running = [
        item.model_copy(
            update={"authority": item.authority and item.id not in choice.answers, "unread": False}
        )
        for item in ticket.running
    ]
    if choice.notice:
        t.write(t.compose(ticket.requester, phrase=choice.notice))
        ticket.running.append(Input(id=f"repo:{ticket.id}", kind="policy", note=choice.notice, wakes=False))
    t.changed()


def save_work(t: TicketCore, number: int, host: str | None) -> None:
    """A job of its own, so that a stop is confirmed without waiting for it. The next turn does wait."""
    if t.run.rules_version >= SECOND_RULES and t.ticket.terms.has_repos:
        t.outbox.add(ASSIGNMENT_LANE, SaveCheckpoint(ticket_id=t.ticket.id, host=host, number=number))


def on_saved(t: TicketCore, request: SaveCheckpoint, result: Cleanup | Failed) -> None:
    """If it failed, the next turn's checkpoint has that work too."""
