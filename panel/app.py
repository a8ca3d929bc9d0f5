"""The panel as an application, with its guards: Host, session, CSRF and the content security policy."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

from panel.access import LIFETIME_SECONDS, Keys, is_our_host, same
from panel.actions import action_routes
from panel.failures import SignedOut, explain_failures
from panel.forms import Refusal, fields_of, own_path, read_uploads
from panel.language import language_of, translate
from panel.pages.lists import list_routes
from panel.pages.overview import overview_routes
from panel.pages.policy import policy_routes
from panel.pages.record import record_routes
from panel.pages.sources import source_routes
from panel.pages.team import team_routes
from panel.pages.ticket import shared_routes, ticket_routes
from panel.render import Renderer
from panel.wiring import Wiring

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",  # with no-referrer, a browser hides a form's Origin from us too
    "X-Robots-Tag": "noindex",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}
STATIC = Path(__file__).with_name("static")
_PAGES = (
    overview_routes,
    list_routes,
    ticket_routes,
    record_routes,
    policy_routes,
    source_routes,
    team_routes,
)
_WRONG_HOST = "The panel does not answer under this name. Add it to http.panelHosts, or use the address."
_OTHER_ORIGIN = "This form came from another site. Behind a proxy, pass the Host header on unchanged."


def create_panel(wiring: Wiring) -> FastAPI:
    app, render, http = FastAPI(openapi_url=None), Renderer(wiring), wiring.deployment.settings.http
    # A browser keeps one set of cookies for all ports of a host.
    keys, cookie = Keys(wiring.token), f"threadwork_session_{http.port}"

    async def signed_in(request: Request) -> None:
        session = request.cookies.get(cookie, "")
        if not keys.holds("session", session):
            raise SignedOut
        request.state.csrf = csrf = keys.csrf(session)
        if request.method != "POST":
            return
        await read_uploads(request)
        if not same((await fields_of(request)).get("csrf", ""), csrf):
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
        then = own_path(fields)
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

    @guarded.get("/signin")
    async def sign_in_page() -> Response:
        """Whoever is not signed in gets the form here, as on any page."""
        return RedirectResponse("/", 303)

    @app.get("/glossary")
    async def show_glossary(request: Request) -> Response:
        with suppress(SignedOut):
            await signed_in(request)
        return await render(request, "glossary")

    @app.get("/offline.js")
    async def service_worker() -> Response:
        """At the root, since it may act only for the pages below it."""
        return FileResponse(STATIC / "offline.js")

    for routes in _PAGES:
        guarded.include_router(routes(wiring, render))
    guarded.include_router(action_routes(wiring))
    app.include_router(guarded)
    app.include_router(shared_routes(wiring, render))
    app.mount("/static", StaticFiles(directory=STATIC))
    explain_failures(app, render, wiring)
    return app
