"""Gives each failure a page that says what to do."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from panel.forms import Refusal
from panel.render import Renderer
from panel.wiring import Wiring
from schemas.ports import InboxUnavailable
from store.db import StoreUnavailable


class SignedOut(Exception):
    pass


def explain_failures(app: FastAPI, render: Renderer, wiring: Wiring) -> None:
    @app.exception_handler(SignedOut)
    async def signed_out(request: Request, _error: SignedOut) -> Response:
        return await render(request, "signin", 401, wrong=False, then=None)

    @app.exception_handler(Refusal)
    async def refused(request: Request, refusal: Refusal) -> Response:
        """What was typed comes back on the page, so it is not lost."""
        fields = getattr(request.state, "fields", {})
        again = request.url.path if fields and refusal.status == 503 else None
        return await render(request, "refused", refusal.status, refusal=refusal, fields=fields, again=again)

    @app.exception_handler(404)
    async def unknown(request: Request, _error: Exception) -> Response:
        return await refused(request, Refusal(404, "There is no such page."))

    @app.exception_handler(405)
    async def only_a_form(request: Request, _error: Exception) -> Response:
        return await refused(request, Refusal(405, "There is no such page."))

    @app.exception_handler(ValidationError)
    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: ValidationError | RequestValidationError) -> Response:
        field = next((part for part in error.errors()[0]["loc"] if part not in ("query", "path")), "")
        sentence = "The value of “{field}” cannot be used. Correct it, and try again."
        return await refused(request, Refusal(422, sentence, field=field))

    @app.exception_handler(InboxUnavailable)
    @app.exception_handler(StoreUnavailable)
    async def away(request: Request, error: Exception) -> Response:
        sentence = "Temporal or the store does not answer. Once it is back, a repeat is safe."
        return await refused(request, Refusal(503, sentence, wiring.deployment.mask(str(error))))
