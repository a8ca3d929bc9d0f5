"""`threadwork stop` on a worker's own host, when the stop cannot go through Temporal."""

from contextlib import closing, suppress

from executors.stops import KeptStops
from schemas.base import utcnow
from schemas.deployment import Deployment
from schemas.ids import ticket_id_in
from schemas.phrase import say
from schemas.phrases.render import render
from schemas.settings.http import OPERATOR
from schemas.write import Reply
from store import tickets
from store.db import BadStoreUrl, Store, StoreUnavailable
from threadwork.errors import UserError
from workflows.rules.commands import match_target


def stop_on_host(deployment: Deployment, target: str) -> Reply | None:
    """None unless the target means one Ticket, whose directory is here."""
    kept = KeptStops(deployment.state_dir)
    found = _named(deployment, kept, target) if kept.is_open() else {}
    if len(found) != 1:
        return None
    [(ticket_id, label)] = found.items()
    if not kept.with_directory(ticket_id):
        return None
    try:
        kept.stop(ticket_id)
    except OSError as error:
        raise UserError(
            f"The stop of {ticket_id} could not be kept on this host ({error}), so the Ticket may go on; "
            "send it again as the worker's user, or once Temporal is back."
        ) from None
    stopped = render(say("stopped", label=label, by=OPERATOR))
    text = f"{stopped} Its agent was killed on this host, and a worker here tells Temporal as soon as it can."
    return Reply(
        write_id="",
        kind="notice",
        text=text,
        outcome="ok",
        status="pending",
        ticket_id=ticket_id,
        at=utcnow(),
    )


def _named(deployment: Deployment, kept: KeptStops, target: str) -> dict[str, str]:
    """Labels by id. An id, or its start, needs no store."""
    if ticket_id := ticket_id_in(target):
        return {ticket_id: ticket_id}
    with suppress(BadStoreUrl, StoreUnavailable), closing(Store.of(deployment)) as store:
        cards = store.read_now(tickets.cards_named, target)
        return {card.id: card.label for card in match_target(target, cards, place="")}
    by_prefix = kept.with_directory(target.lower()) if len(target) >= tickets.MIN_PREFIX_CHARS else []
    return {ticket_id: ticket_id for ticket_id in by_prefix}
