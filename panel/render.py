"""Fills the templates, in one language. Every value is escaped; only `markdown` and `names` make HTML."""

import asyncio
import operator
import re
import secrets
from functools import partial
from pathlib import Path
from typing import Any, get_args
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from sqlmodel import Session

from panel import forms, glossary
from panel.chinese import CHINESE
from panel.language import COOKIE, COOKIE_SECONDS, HEADER, language_of, span, translate
from panel.markdown import highlighted, markdown, without_colours
from panel.names import Names
from panel.naming import Naming
from panel.triggers import question_id
from panel.wiring import Wiring
from panel.wording import said, stored, via
from schemas.base import clip, headline, last_line, utcnow
from schemas.ids import thread_workflow_id, ticket_workflow_id
from schemas.settings.accounts import Language
from schemas.ticket import Ticket
from store import config_states, policies
from workflows.rules.story import moment

_WEB_LINK = re.compile(r"https?://", re.IGNORECASE)


def state_of(ticket: Ticket) -> str:
    """One word for how it stands. Stopping a Ticket that has ended does not change how it ended."""
    if ticket.is_asking:
        return "attention"
    report = ticket.last_report
    if (
        (ticket.phase == "ended" or ticket.stopped_after_end)
        and report
        and report.kind in ("ready", "failed")
    ):
        return report.kind
    return ticket.phase


def trigger_path(trigger_id: str) -> str:
    return "/why?" + urlencode({"id": trigger_id})


def compact(number: float) -> str:
    for suffix, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= size:
            return f"{round(number / size, 1):g}{suffix}"
    return f"{number:g}"


class Renderer:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring, self.naming = wiring, Naming(wiring)
        self._environments = {language: self._environment(language) for language in get_args(Language)}

    async def __call__(self, request: Request, page: str, status: int = 200, **values: Any) -> Response:
        language, query = language_of(request), dict(request.query_params)
        # After a form, the address is one that takes no GET.
        path = quote(request.scope["path"]) if request.method == "GET" else "/"
        values |= {
            "page": page,
            "query": query,
            "csrf": getattr(request.state, "csrf", None),
            "here": lambda **changes: f"{path}?{urlencode(_without_none(query | changes))}".rstrip("?"),
        }
        # The Sources share this event loop and the store's threads, and should not wait for a long page.
        html, names = await asyncio.to_thread(self._wiring.store.read_now, self._fill, language, page, values)
        self.naming.want(names.asked)
        response = HTMLResponse(html, status)
        if "lang" in query and HEADER not in request.headers:
            response.set_cookie(COOKIE, language, COOKIE_SECONDS, httponly=True)
        return response

    def _fill(
        self, session: Session, language: Language, page: str, values: dict[str, Any]
    ) -> tuple[str, Names]:
        """The session connects only once a template asks, so an error's page needs no store."""
        names = Names(session, list(self._wiring.deployment.settings.accounts), operator=bool(values["csrf"]))
        reading = {
            "names": names,
            "config_states": partial(config_states.of_all, session),
            "version_in_force": partial(policies.current_version, session),
        }
        return self._environments[language].get_template(f"{page}.html").render(values | reading), names

    def _history(self, workflow_id: str) -> str | None:
        base, namespace = self._wiring.temporal_ui, self._wiring.deployment.settings.temporal.namespace
        return base and f"{base.rstrip('/')}/namespaces/{namespace}/workflows/{quote(workflow_id, safe='')}"

    def _environment(self, language: Language) -> Environment:
        environment = Environment(
            loader=FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        settings = self._wiring.deployment.settings
        environment.globals.update(
            language=language,
            t=partial(translate, language),
            now=utcnow,
            new_key=partial(secrets.token_hex, 12),
            settings=settings,
            forms=forms,
            glossary=glossary,
            chinese=CHINESE,
            ticket_history=lambda name: self._history(ticket_workflow_id(name)),
            thread_history=lambda key: self._history(thread_workflow_id(key)),
        )
        environment.filters.update(
            clip=clip,
            compact=compact,
            headline=lambda text, limit: headline(without_colours(text[: 8 * limit]), limit),
            highlighted=highlighted,
            last_line=last_line,
            markdown=markdown,
            moment=moment,
            plain=without_colours,
            question_id=question_id,
            said=partial(said, language),
            span=partial(span, language),
            state=state_of,
            stored=partial(stored, language),
            trigger_path=trigger_path,
            via=partial(via, language),
        )
        environment.tests.update(
            contains=operator.contains, web_link=lambda link: bool(link and _WEB_LINK.match(link))
        )
        return environment


def _without_none(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
