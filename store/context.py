"""What was said before a batch of Triggers, for its assessment."""

from collections.abc import Sequence

from sqlmodel import Session, col, select

from schemas.ids import ThreadKey
from schemas.trigger import Trigger
from store import triggers
from store.tables import TriggerRow

LOOK_BACK = 4  # times as many rows as are wanted, since some are not to be shown


def before(session: Session, thread: ThreadKey, batch: Sequence[Trigger], limit: int) -> list[Trigger]:
    """A Thread's last readable Triggers, oldest first, without the batch's own."""
    here = col(TriggerRow.thread) == thread
    if thread != batch[0].home and thread == batch[0].place:
        # A channel is only Correlation: each message in it has a home of its own.
        here = (col(TriggerRow.place) == thread) & (col(TriggerRow.thread) != batch[0].home)
    query = select(TriggerRow.body).where(
        here,
        col(TriggerRow.deleted).is_(False),
        col(TriggerRow.id).not_in([trigger.id for trigger in batch]),
        TriggerRow.at <= max(trigger.at for trigger in batch),
    )
    bodies = session.exec(query.order_by(col(TriggerRow.at).desc()).limit(limit * LOOK_BACK)).all()
    found = [Trigger.model_validate_json(body) for body in reversed(bodies)]
    # The channel's other threads may be private, and a direct answer could repeat what they hold.
    found = [trigger for trigger in found if trigger.home == thread or len(trigger.places) == 1]
    return triggers.readable_of(session, found, batch[0].sender)[-limit:]
