"""The first page."""

from typing import get_args

from fastapi import APIRouter, Request, Response
from sqlmodel import Session

from panel import plots
from panel.pages.reading import Reading
from panel.pages.sources import states_of
from panel.render import Renderer
from panel.wiring import Wiring
from schemas.decision import DispositionKind
from schemas.ticket import Ticket
from schemas.write import Reply
from store import ledger, overview


def overview_routes(wiring: Wiring, render: Renderer) -> APIRouter:
    router, reading = APIRouter(), Reading(wiring)

    @router.get("/")
    async def show_overview(request: Request) -> Response:
        found = await wiring.store.read(overview.overview, list(wiring.deployment.settings.accounts))
        tokens = {
            day: {"input": it.input_tokens, "output": it.output_tokens} for day, it in found.spend.items()
        }
        states = states_of(found.sources, wiring)
        lost = found.undelivered._replace(rows=await reading.worded(request, found.undelivered.rows))
        asked = await reading.worded(request, await wiring.store.read(_questions, found.asking.rows))
        return await render(
            request,
            "overview",
            found=found._replace(undelivered=lost),
            activity=plots.stacked(found.activity, get_args(DispositionKind)),
            tokens=plots.stacked(tokens, ("input", "output")),
            cost=sum(item.cost_usd or 0 for item in found.spend.values()),
            states=states,
            questions={write.write_id: write.text for write in asked},
            down=[it for it in found.sources if states[it.source] == "down"],
        )

    return router


def _questions(session: Session, asking: list[Ticket]) -> list[Reply]:
    """A request for permission is whole, with its command or its diff, only in the write that asked."""
    rows = (ledger.get(session, it.attention.id) for it in asking if it.attention and it.attention.id)
    return [ledger.reply_of(row) for row in rows if row]
