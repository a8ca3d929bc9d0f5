"""One Ticket: its conversation, each turn's transcript and its changes, for the operator or through a link."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from sqlmodel import Session

from panel import diffs
from panel.forms import Name, Refusal
from panel.pages.reading import Did, Reading
from panel.render import Renderer
from panel.wiring import Wiring
from schemas.decision import Disposition
from schemas.ids import ThreadKey
from schemas.story import WriteRecord
from schemas.ticket import DEAD_PHASES
from store import bound, checkpoints, pull_requests, ticket_links, timeline, transcripts

MAX_TURN = 2**31 - 1


class View(NamedTuple):
    ticket_id: str
    base: str  # the path of its first page
    thread: ThreadKey | None = None  # where its link was posted; None for the operator


class Seen(NamedTuple):
    view: View
    found: timeline.Timeline
    whole: bool  # no turn is hidden, so all of its changes may be shown


def ticket_routes(wiring: Wiring, render: Renderer) -> APIRouter:
    router = APIRouter(prefix="/tickets")

    @router.get("/new")
    async def new_ticket(request: Request) -> Response:
        return await render(request, "new")

    async def view_of(ticket_id: Name) -> View:
        return View(ticket_id, f"/tickets/{ticket_id}")

    router.include_router(_routes(wiring, render, view_of), prefix="/{ticket_id}")
    return router


def shared_routes(wiring: Wiring, render: Renderer) -> APIRouter:
    async def view_of(key: Name) -> View:
        if (link := await wiring.store.read(ticket_links.find, key)) is None:
            raise Refusal(
                404, "This link has expired, or is not whole. The agent's next status has a new one."
            )
        return View(link.ticket_id, f"/shared/{key}", link.thread)

    router = APIRouter()
    router.include_router(_routes(wiring, render, view_of), prefix="/shared/{key}")
    return router


def _routes(wiring: Wiring, render: Renderer, view_of: Callable[..., Any]) -> APIRouter:
    router, store, reading = APIRouter(), wiring.store, Reading(wiring)

    async def existing(view: Annotated[View, Depends(view_of)]) -> Seen:
        if (seen := await store.read(_seen, view)) is None:
            raise Refusal(404, "There is no such Ticket. Old ones are removed after cleanup.recordDays.")
        return seen

    @router.get("")
    async def show_ticket(
        request: Request, view: Annotated[View, Depends(view_of)], did: Did = None
    ) -> Response:
        outcome = None if view.thread else await reading.outcome(request, did)
        if (seen := await store.read(_seen, view)) is None:
            record: list[Disposition] = await store.read(timeline.never_started, view.ticket_id)
            if view.thread is None and (record or outcome):
                return await render(request, "unborn", record=record, outcome=outcome)
            seen = await existing(view)
        writes = [entry.item for entry in seen.found.entries if isinstance(entry.item, WriteRecord)]
        texts = {write.write_id: write.text for write in await reading.worded(request, writes)}
        beside = await store.read(_beside, seen)
        return await render(request, "ticket", **seen._asdict(), **beside, texts=texts, outcome=outcome)

    @router.get("/turns/{number}")
    async def show_turn(
        request: Request, seen: Annotated[Seen, Depends(existing)], number: Annotated[int, Path(le=MAX_TURN)]
    ) -> Response:
        if not (number in seen.found.turns or (seen.whole and 0 < number <= seen.found.ticket.assignments)):
            raise Refusal(404, "This Ticket has no such turn.")
        steps = await store.read(transcripts.steps, seen.view.ticket_id, number)
        return await render(request, "turn", **seen._asdict(), number=number, steps=steps)

    @router.get("/changes")
    async def show_changes(
        request: Request,
        seen: Annotated[Seen, Depends(existing)],
        turn: Annotated[int | None, Query(ge=1, le=MAX_TURN)] = None,
        file: Annotated[str | None, Query(max_length=5_000)] = None,
    ) -> Response:
        if not seen.whole:
            raise Refusal(
                403, "Some of this work was asked for elsewhere, so this link does not show its changes."
            )
        changes = await store.read(checkpoints.changes, seen.view.ticket_id, turn)
        shown = [(checkout, diffs.shown(checkout.files, file)) for checkout in changes.checkouts]
        pulls = await store.read(pull_requests.of_ticket, seen.view.ticket_id)
        return await render(request, "changes", **seen._asdict(), changes=changes, shown=shown, pulls=pulls)

    return router


def _seen(session: Session, view: View) -> Seen | None:
    if (found := timeline.of_ticket(session, view.ticket_id)) is None:
        return None
    if view.thread is None:
        return Seen(view, found, True)
    part = found.seen_from(view.thread)
    return Seen(view, part, not found.clipped and part.turns.keys() == found.turns.keys())


def _beside(session: Session, seen: Seen) -> dict[str, Any]:
    ticket, turns = seen.found.ticket, seen.found.turns
    last = turns.get(ticket.assignments)
    unfolded = last and (last.row.state == "running" or (last.report and last.report.kind == "failed"))
    return {
        "open_steps": {ticket.assignments: transcripts.steps(session, ticket.id, ticket.assignments)}
        if unfolded
        else {},
        "changed": checkpoints.changes(session, ticket.id, files=False).turns,
        "bound": ticket.binding and bound.of(session, ticket.binding, ticket),
        "listens": ticket.phase not in DEAD_PHASES
        and ticket.mandate_standing == "valid"
        and (ticket.phase == "starting" or timeline.way_in(session, ticket) is not None),
    }
