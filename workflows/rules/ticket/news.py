"""What a Ticket tells its Threads: its answers to their offers, and its phase.

Each signal costs two workflow tasks, so during a turn the answers to patient offers wait for the news of its end.
"""

from schemas.calls import RunAssignment
from schemas.ids import ThreadKey
from schemas.signals import Hurry, TicketNews
from schemas.ticket import BUSY_PHASES, DEAD_PHASES
from schemas.versions import SECOND_RULES
from workflows.rules.ticket.core import ASSIGNMENT_LANE, TicketCore

MAX_UNTOLD = 10  # to one Thread, which keeps each Trigger meanwhile


def on_hurry(t: TicketCore, signal: Hurry) -> None:
    if signal.thread in t.run.untold:
        t.run.told.pop(signal.thread, None)


def plan(t: TicketCore) -> None:
    """It goes last, so that what is told has the phase that this step ended in."""
    run, card = t.run, t.ticket.card
    for thread, answer in run.answers:
        t.to_thread(thread, answer.model_copy(update={"ticket": card}))
        run.told[thread] = card.phase
    run.answers = []
    for thread in dict.fromkeys([*t.ticket.subscriptions, *run.untold]):
        if _has_news(t, thread):
            _tell(t, thread)
    run.told = dict.fromkeys(t.ticket.subscriptions, card.phase)


def _has_news(t: TicketCore, thread: ThreadKey) -> bool:
    told, phase = t.run.told.get(thread), t.ticket.phase
    if taken := t.run.untold.get(thread):
        # That Thread takes this Ticket to be working, so in a turn there is nothing to correct.
        job = t.outbox.head(ASSIGNMENT_LANE)
        in_turn = job is not None and isinstance(job.effect, RunAssignment)
        return not in_turn or told is None or len(taken) >= MAX_UNTOLD
    return told != phase and not (told in BUSY_PHASES and phase in BUSY_PHASES)


def _tell(t: TicketCore, thread: ThreadKey) -> None:
    run, card = t.run, t.ticket.card
    news = TicketNews(ticket=card, taken=tuple(run.untold.pop(thread, ())), lost=run.lost)
    turn_ended = run.told.get(thread) == "working" and card.phase not in (*BUSY_PHASES, *DEAD_PHASES)
    t.to_thread(thread, news, early=turn_ended and run.rules_version >= SECOND_RULES)
