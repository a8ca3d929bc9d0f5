"""What the forms do. Each ends on a page that shows, live, what came of it."""

from typing import Literal
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from panel import forms, triggers
from panel.forms import Name, Refusal, fields_of
from panel.render import is_asking
from panel.wiring import Wiring
from schemas.ids import ticket_id_for
from schemas.trigger import Command, Trigger
from store import ledger, threads, tickets, timeline
from store import triggers as stored_triggers


def action_routes(wiring: Wiring) -> APIRouter:
    router, store = APIRouter(), wiring.store

    async def submit(trigger: Trigger) -> None:
        if triggers.SOURCE not in wiring.deployment.settings.accounts:
            raise Refusal(403, "The http Source is off. Set channels.http.enabled to true.")
        await wiring.inbox.submit([trigger])

    async def refuse_unless_repeated(form: forms.Action, sentence: str) -> None:
        """The second of two clicks finds that the first has changed things, which is no error."""
        if await store.read(stored_triggers.get, triggers.trigger_id(form.key)) is None:
            raise Refusal(409, sentence)

    @router.post("/tickets")
    async def spawn(request: Request) -> Response:
        form = forms.Spawn.model_validate(await fields_of(request))
        trigger = triggers.command(form.key, form.text, Command(name="spawn", agent=form.agent or None))
        await submit(trigger)
        return _show(f"/tickets/{ticket_id_for(trigger.id)}", form)

    @router.post("/tickets/{ticket_id}/answer")
    async def answer(request: Request, ticket_id: Name) -> Response:
        form = forms.Answer.model_validate(await fields_of(request))
        ticket = await store.read(tickets.get, ticket_id)
        asked = ticket.attention if ticket and is_asking(ticket) else None
        if ticket is None or asked is None or triggers.question_id(asked) != form.question:
            await refuse_unless_repeated(form, "That question is no longer open, so nothing was sent.")
        elif way := await store.read(timeline.way_in, ticket):
            await submit(triggers.answer(form.key, form.text, ticket.id, *way))
        else:
            raise Refusal(
                409, "No Thread leads to this Ticket now. Use /attach with its id, and answer there."
            )
        return _show(f"/tickets/{ticket_id}", form)

    @router.post("/tickets/{ticket_id}/{name}")
    async def order(request: Request, ticket_id: Name, name: Literal["stop", "retry"]) -> Response:
        form = forms.Action.model_validate(await fields_of(request))
        await submit(triggers.command(form.key, f"/{name} {ticket_id}", Command(name=name, target=ticket_id)))
        return _show(f"/tickets/{ticket_id}", form)

    @router.post("/bindings/unbind")
    async def unbind(request: Request) -> Response:
        form = forms.Unbind.model_validate(await fields_of(request))
        binding = await store.read(threads.binding_of, form.thread)
        if binding and binding.id == form.binding:
            await submit(triggers.unbind(form.key, binding))
        else:
            await refuse_unless_repeated(form, "That binding is already gone.")
        return _show("/bindings", form)

    @router.post("/writes/{write_id}/resend")
    async def resend(request: Request, write_id: Name) -> Response:
        """Its key is the time of the failure that the page showed, so each failure is sent again once."""
        key, row = (await fields_of(request)).get("key"), await store.read(ledger.get, write_id)
        if row and row.status == "undelivered" and str(row.finished_at) == key:
            await wiring.resend(write_id)
        return RedirectResponse(f"/writes/{quote(write_id)}", 303)

    return router


def _show(path: str, form: forms.Action) -> Response:
    return RedirectResponse(f"{quote(path)}?did={form.key}", 303)
