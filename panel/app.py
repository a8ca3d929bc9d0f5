"""The panel as an application, with its guards: Host, session, CSRF and the content security policy."""

import re
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError

from panel.access import LIFETIME_SECONDS, Keys, is_our_host, same
from panel.actions import action_routes
from panel.forms import Refusal, fields_of
from panel.pages import page_routes
from panel.render import Renderer, language_of, translate
from panel.wiring import Wiring
from schemas.ports import InboxUnavailable
from store.db import StoreUnavailable

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",  # with no-referrer, a browser hides a form's Origin from us too
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
_WRONG_HOST = "The panel does not answer under this name. Add it to http.panelHosts, or use the address."
_OTHER_ORIGIN = "This form came from another site. Behind a proxy, pass the Host header on unchanged."


class SignedOut(Exception):
    pass


def create_panel(wiring: Wiring) -> FastAPI:
    app, render, http = FastAPI(openapi_url=None), Renderer(wiring), wiring.deployment.settings.http
    # A browser keeps one set of cookies for all ports of a host.
    keys, cookie = Keys(wiring.token), f"threadwork_session_{http.port}"

    async def signed_in(request: Request) -> None:
        session = request.cookies.get(cookie, "")
        if not keys.holds("session", session):
            raise SignedOut
        request.state.csrf = csrf = keys.csrf(session)
        if request.method == "POST" and not same((await fields_of(request)).get("csrf", ""), csrf):
            raise Refusal(403, "This form is from another session. Reload the page, and send it again.")

    @app.middleware("http")
    async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        response: Response
        if not is_our_host(host, http):
            response = PlainTextResponse(translate(language_of(request), _WRONG_HOST), 421)
        elif request.method == "POST" and origin not in (None, f"http://{host}", f"https://{host}"):
            response = PlainTextResponse(translate(language_of(request), _OTHER_ORIGIN), 403)
        else:
            response = await proceed(request)
        response.headers.update(HEADERS)
        response.headers["Cache-Control"] = "no-cache" if "etag" in response.headers else "no-store"
        return response

    @app.post("/signin")
    async def sign_in(request: Request) -> Response:
        fields = await fields_of(request)
        then = fields["next"] if _OWN_PATH.fullmatch(fields.get("next", "")) else "/"
        if not keys.admits(fields.get("secret", "").strip()):
            return await render(request, "signin", 401, wrong=True, then=then)
        response = RedirectResponse(then, 303)
        response.set_cookie(
            cookie,
            keys.issue("session"),
            LIFETIME_SECONDS["session"],
            httponly=True,
            samesite="lax",  # a link from a chat should open its page; no GET changes anything
            secure=request.headers.get("origin", "").startswith("https:"),
        )
        return response

    guarded = APIRouter(dependencies=[Depends(signed_in)])

    @guarded.post("/signout")
    async def sign_out() -> Response:
        response = RedirectResponse("/", 303)
        response.delete_cookie(cookie)
        return response

    guarded.include_router(page_routes(wiring, render))
    guarded.include_router(action_routes(wiring))
    app.include_router(guarded)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    _explain_failures(app, render, wiring)
    return app


def _explain_failures(app: FastAPI, render: Renderer, wiring: Wiring) -> None:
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
