"""Fills the templates, in one language. Every value is escaped, and nothing is marked safe."""

import asyncio
import re
import secrets
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, get_args
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from panel.chinese import CHINESE
from panel.glossary import TERMS, VALUES
from panel.triggers import question_id
from panel.wiring import Wiring
from panel.wording import said, stored, via
from schemas.base import clip, headline, utcnow
from schemas.ids import source_of, thread_workflow_id, ticket_workflow_id
from schemas.settings.accounts import Language
from schemas.ticket import Ticket
from workflows.rules.story import moment

LANGUAGE_COOKIE = "threadwork_language"
LANGUAGE_SECONDS = 365 * 24 * 3600

_WEB_LINK = re.compile(r"https?://", re.IGNORECASE)
_UNITS = (("{n} d", 86_400), ("{n} h", 3_600), ("{n} min", 60), ("{n} s", 1))


def is_asking(ticket: Ticket) -> bool:
    return ticket.is_asking


def trigger_path(trigger_id: str) -> str:
    return "/why?" + urlencode({"id": trigger_id})


def translate(language: Language, text: str, **values: object) -> str:
    words = CHINESE[text] if language == "zh" and text in CHINESE else text.replace("_", " ")
    return words.format(**values) if values else words


def span(language: Language, length: timedelta, units: int = 1) -> str:
    """In its largest units, rounded down."""
    left, parts = max(0, int(length.total_seconds())), list[str]()
    for name, seconds in _UNITS:
        count, left = divmod(left, seconds)
        if count or parts or seconds == 1:
            parts.append(translate(language, name, n=count))
    return " ".join(parts[:units])


def compact(number: float) -> str:
    for suffix, size in (("B", 1e9), ("M", 1e6), ("k", 1e3)):
        if number >= size:
            return f"{round(number / size, 1):g}{suffix}"
    return f"{number:g}"


def language_of(request: Request) -> Language:
    chosen = request.query_params.get("lang") or request.cookies.get(LANGUAGE_COOKIE)
    return "zh" if (chosen or request.headers.get("accept-language", "")).startswith("zh") else "en"


class Renderer:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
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
        # The Sources share this event loop, and their heartbeats should not wait for a long page.
        html = await asyncio.to_thread(self._fill, language, page, values)
        response = HTMLResponse(html, status)
        if "lang" in query:
            response.set_cookie(LANGUAGE_COOKIE, language, LANGUAGE_SECONDS, httponly=True)
        return response

    def _fill(self, language: Language, page: str, values: dict[str, Any]) -> str:
        return self._environments[language].get_template(f"{page}.html").render(values)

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
            agents=list(settings.agents),
            sources=list(settings.accounts),
            terms=TERMS,
            term_values=VALUES,
            chinese=CHINESE,
            ticket_history=lambda name: self._history(ticket_workflow_id(name)),
            thread_history=lambda key: self._history(thread_workflow_id(key)),
        )
        environment.filters.update(
            clip=clip,
            compact=compact,
            headline=headline,
            moment=moment,
            question_id=question_id,
            said=partial(said, language),
            source=lambda key: source_of(key).removesuffix(":default"),
            span=partial(span, language),
            stored=partial(stored, language),
            trigger_path=trigger_path,
            via=partial(via, language),
        )
        environment.tests.update(asking=is_asking, web_link=lambda link: bool(link and _WEB_LINK.match(link)))
        return environment


def _without_none(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
