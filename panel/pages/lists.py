"""The lists of Tickets, Triggers and undelivered writes, with their search."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Literal, get_args

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import AfterValidator, AwareDatetime

from panel.pages.reading import Reading
from panel.pages.sources import listening
from panel.render import Renderer, trigger_path
from panel.wiring import Wiring
from schemas.base import scrub
from schemas.decision import DispositionKind, Fate
from schemas.ids import own_id_of
from store import browse, indexing, overview, search, story
from store.db import StoreUnavailable

MAX_BATCHES = 3  # that one search indexes first; the gateway's chore does the rest

Words = Annotated[str, AfterValidator(lambda text: scrub(text[: search.MAX_QUERY_CHARS]).strip())]
Moment = Annotated[
    AwareDatetime | None, Query(gt=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9999, 1, 1, tzinfo=UTC))
]
_REFERENCE = re.compile(r"<?(\S*?[:\d]\S*?)>?")  # an id or a link, rather than words


async def _start(before: Moment = None, after: Moment = None, last: Words = "") -> browse.Cursor | None:
    at = before or after
    return browse.Cursor(at, last, newer=not before) if at else None


Start = Annotated[browse.Cursor | None, Depends(_start)]


def list_routes(wiring: Wiring, render: Renderer) -> APIRouter:
    router, store, reading = APIRouter(), wiring.store, Reading(wiring)

    async def prepare_search() -> bool:
        """False if some of the record is not in the index yet."""
        render.naming.want({place: (own_id_of(place),) for place in await store.read(search.places)})
        with suppress(StoreUnavailable):
            for _ in range(MAX_BATCHES):
                if not await indexing.catch_up(store):
                    return True
        return False

    @router.get("/tickets")
    async def list_tickets(
        request: Request,
        start: Start,
        q: Words = "",
        show: Annotated[str, Query(pattern=f"^({'|'.join(browse.TICKET_FILTERS)})?$")] = "",
        agent: Words = "",
    ) -> Response:
        whole = not q or await prepare_search()
        found = await store.read(browse.ticket_page, start, q, show, agent)
        return await render(request, "tickets", found=found, whole=whole, filters=list(browse.TICKET_FILTERS))

    @router.get("/triggers")
    async def list_triggers(
        request: Request,
        start: Start,
        q: Words = "",
        fate: Fate | Literal[""] = "",
        kind: DispositionKind | Literal[""] = "",
        source: Words = "",
    ) -> Response:
        reference = _REFERENCE.fullmatch(q)
        if reference and (told := await store.read(story.explain_message, reference[1])):
            return RedirectResponse(trigger_path(told.trigger.id), 303)
        whole = not (q or fate or kind) or await prepare_search()
        found = await store.read(browse.trigger_page, start, q, kind, source, fate)
        heard = listening(wiring.deployment.settings)
        return await render(request, "triggers", found=found, whole=whole, fates=get_args(Fate), heard=heard)

    @router.get("/writes")
    async def list_undelivered(request: Request, start: Start) -> Response:
        found = await store.read(overview.undelivered_page, start)
        return await render(
            request, "writes", found=found._replace(rows=await reading.worded(request, found.rows))
        )

    return router
