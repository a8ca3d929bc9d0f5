"""What the forms do. Each ends on a page that shows, live, what came of it."""

from typing import Literal, TypeVar
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from panel import forms, triggers
from panel.forms import Name, Refusal, fields_of
from panel.wiring import Wiring
from schemas.base import scrub
from schemas.ids import ticket_id_for
from schemas.ticket import Ticket
from schemas.trigger import Attachment, Command, Trigger
from store import blobs, dismissals, ledger, overview, threads, tickets, timeline
from store import triggers as stored_triggers

F = TypeVar("F", bound=forms.Typed)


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

    async def typed(request: Request, kind: type[F]) -> F:
        files = [upload.digest for upload in request.state.uploads]
        return kind.model_validate(await fields_of(request) | {"files": files})

    async def with_files(request: Request, trigger: Trigger, ticket_id: str) -> Trigger:
        attachments = [
            Attachment(
                name=name, size=len(content), ref={"blob": await store.write(blobs.put, content, ticket_id)}
            )
            for name, content in request.state.uploads
        ]
        return trigger.model_copy(update={"attachments": tuple(attachments)})

    async def write_to(
        request: Request, ticket: Ticket | None, form: forms.Typed, asked_by: str | None = None
    ) -> None:
        way = await store.read(timeline.way_in, ticket) if ticket else None
        if ticket is None or way is None:
            await refuse_unless_repeated(form, "This Ticket no longer listens anywhere, so nothing was sent.")
            return
        trigger = await with_files(request, triggers.answer(form.key, form.text, ticket.id, *way), ticket.id)
        quoted = wiring.deployment.mask(triggers.echo_of(scrub(form.text)))
        echo = await store.write(blobs.put, quoted.encode(), ticket.id)
        await submit(trigger.model_copy(update={"echo": echo, "replies_to_write": asked_by}))

    @router.post("/tickets")
    async def spawn(request: Request) -> Response:
        form = await typed(request, forms.Spawn)
        order = Command(
            name="spawn", agent=form.agent or None, repo=form.repo or None, model=form.model or None
        )
        trigger = triggers.command(form.key, form.text, order)
        if form.after and (earlier := await store.read(tickets.get, form.after)):
            trigger = trigger.model_copy(update={"context": triggers.recap_of(earlier)})
        ticket_id = ticket_id_for(trigger.id)
        await submit(await with_files(request, trigger, ticket_id))
        return _show(f"/tickets/{ticket_id}", form)

    @router.post("/tickets/{ticket_id}/messages")
    async def follow_up(request: Request, ticket_id: Name) -> Response:
        form = await typed(request, forms.Typed)
        await write_to(request, await store.read(tickets.get, ticket_id), form)
        return _show(f"/tickets/{ticket_id}", form)

    @router.post("/tickets/{ticket_id}/answer")
    async def answer(request: Request, ticket_id: Name) -> Response:
        form = await typed(request, forms.Answer)
        ticket = await store.read(tickets.get, ticket_id)
        asked = ticket.attention if ticket and ticket.is_asking else None
        if asked is None or triggers.question_id(asked) != form.question:
            await refuse_unless_repeated(form, "That question is no longer open, so nothing was sent.")
        else:
            await write_to(request, ticket, form, asked.id)
        return _show(f"/tickets/{ticket_id}", form)

    @router.post("/dismiss")
    async def dismiss(request: Request) -> Response:
        form = forms.Dismiss.of(await fields_of(request))
        if not (form.failures or form.up_to):
            raise Refusal(422, "Tick what you want to dismiss first.")
        every = await store.read(overview.failures_up_to, form.up_to) if form.up_to else {}
        await store.write(dismissals.dismiss, every | form.failures)
        return RedirectResponse(forms.own_path(await fields_of(request)), 303)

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
