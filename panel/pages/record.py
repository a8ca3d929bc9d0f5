"""The pages of one Trigger and one write, and the list of bindings."""

from fastapi import APIRouter, Request, Response

from panel.forms import Name, Refusal
from panel.pages.lists import Start, Words
from panel.pages.reading import Did, Reading
from panel.render import Renderer
from panel.wiring import Wiring
from schemas.decision import fate_of
from store import bound, ledger, story
from workflows.rules.story import tell


def record_routes(wiring: Wiring, render: Renderer) -> APIRouter:
    router, store, reading = APIRouter(), wiring.store, Reading(wiring)

    @router.get("/why")
    async def show_trigger(request: Request, id: Words) -> Response:
        found = await store.read(story.explain_message, id)
        if found is None:
            raise Refusal(
                404, "The record has no such Trigger. Old ones are removed after cleanup.recordDays."
            )
        found = found.model_copy(update={"writes": tuple(await reading.worded(request, list(found.writes)))})
        return await render(
            request, "trigger", story=found, lines=tell(found), fate=fate_of(found.dispositions)
        )

    @router.get("/writes/{write_id}")
    async def show_write(request: Request, write_id: Name) -> Response:
        row = await store.read(ledger.get, write_id)
        if row is None:
            raise Refusal(404, "The record has no such write. Old ones are removed after cleanup.recordDays.")
        [write] = await reading.worded(request, [story.write_record(row)])
        return await render(request, "write", write=write)

    @router.get("/bindings")
    async def list_bindings(request: Request, start: Start, did: Did = None) -> Response:
        found = await store.read(bound.listed, start)
        outcome = await reading.outcome(request, did)
        return await render(request, "bindings", found=found, outcome=outcome)

    return router
