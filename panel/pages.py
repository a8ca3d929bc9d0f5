"""The pages. They read only the store, so they work while Temporal is away."""

import re
from datetime import UTC, datetime
from itertools import zip_longest
from typing import Annotated, Any, Literal, NamedTuple, get_args

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import AwareDatetime
from sqlmodel import Session

from panel import plots
from panel.forms import KEY_PATTERN, Name, Refusal
from panel.render import Renderer, language_of, trigger_path
from panel.triggers import trigger_id
from panel.wiring import Wiring
from panel.wording import R, reworded
from schemas.decision import Disposition, DispositionKind
from schemas.policy import Policy
from schemas.story import WriteRecord
from schemas.write import Reply
from store import browse, ledger, overview, policies, story, timeline, titles, triggers
from workflows.rules.story import tell

MAX_POLICY_CHANGES = 20

Did = Annotated[str | None, Query(pattern=KEY_PATTERN)]
Before = Annotated[
    AwareDatetime | None, Query(gt=datetime(1970, 1, 1, tzinfo=UTC), lt=datetime(9999, 1, 1, tzinfo=UTC))
]
Words = Annotated[str, Query(max_length=500, pattern=r"^[^\x00]*$")]
_REFERENCE = re.compile(r"\S*[:\d]\S*")  # an id or a link, rather than words
_SETTING = re.compile(r"(.+?)\.((?:admission\.)?\w+)", re.DOTALL)  # its section, and its key there


class Outcome(NamedTuple):
    """What has come of an action so far."""

    trigger_id: str
    notices: list[Reply]
    dispositions: list[Disposition]


def _outcome(session: Session, key: str) -> Outcome:
    name = trigger_id(key)
    notices = [reply for reply in ledger.answers_to(session, name) if reply.kind == "notice"]
    return Outcome(name, notices, triggers.dispositions_of(session, [name]))


def page_routes(wiring: Wiring, render: Renderer) -> APIRouter:
    router, store, settings = APIRouter(), wiring.store, wiring.deployment.settings

    async def worded(request: Request, writes: list[R]) -> list[R]:
        return await store.read(reworded, writes, language_of(request), wiring.deployment.mask)

    async def outcome(request: Request, did: str | None) -> Outcome | None:
        if not did:
            return None
        found = await store.read(_outcome, did)
        return found._replace(notices=await worded(request, found.notices))

    @router.get("/")
    async def show_overview(request: Request) -> Response:
        found = await store.read(overview.overview, list(settings.accounts))
        tokens = {
            day: {"input": it.input_tokens, "output": it.output_tokens} for day, it in found.spend.items()
        }
        states = {it.source: it.state if it.source in wiring.leased else "on" for it in found.sources}
        return await render(
            request,
            "overview",
            found=found._replace(undelivered=await worded(request, found.undelivered)),
            limit=overview.MAX_LISTED,
            activity=plots.stacked(found.activity, get_args(DispositionKind)),
            tokens=plots.stacked(tokens, ("input", "output")),
            cost=sum(item.cost_usd or 0 for item in found.spend.values()),
            states=states,
            down=[it for it in found.sources if states[it.source] == "down"],
        )

    @router.get("/tickets")
    async def list_tickets(
        request: Request,
        q: Words = "",
        show: Annotated[str, Query(pattern=f"^({'|'.join(browse.TICKET_FILTERS)})?$")] = "",
        agent: Words = "",
        before: Before = None,
        last: Words = "",
    ) -> Response:
        after = browse.Cursor(before, last) if before else None
        rows, more = await store.read(browse.ticket_page, after, q.strip(), show, agent)
        where, filters = await store.read(titles.of_tickets, rows), list(browse.TICKET_FILTERS)
        return await render(request, "tickets", rows=rows, more=more, filters=filters, where=where)

    @router.get("/tickets/new")
    async def new_ticket(request: Request) -> Response:
        return await render(request, "new")

    @router.get("/tickets/{ticket_id}")
    async def show_ticket(request: Request, ticket_id: Name, did: Did = None) -> Response:
        if found := await store.read(timeline.of_ticket, ticket_id):
            writes = [entry.item for entry in found.entries if isinstance(entry.item, WriteRecord)]
            texts = {write.write_id: write.text for write in await worded(request, writes)}
            ticket = found.ticket
            threads = [*ticket.subscriptions, *([ticket.binding.thread] if ticket.binding else [])]
            named = await store.read(titles.of_threads, threads)
            return await render(
                request, "ticket", found=found, texts=texts, titles=named, outcome=await outcome(request, did)
            )
        if did:
            return await render(request, "unborn", outcome=await outcome(request, did))
        raise Refusal(404, "There is no such Ticket.")

    @router.get("/triggers")
    async def list_triggers(
        request: Request,
        q: Words = "",
        kind: DispositionKind | Literal[""] = "",
        source: Words = "",
        before: Before = None,
        last: Words = "",
    ) -> Response:
        if _REFERENCE.fullmatch(q := q.strip()) and (found := await store.read(story.explain_message, q)):
            return RedirectResponse(trigger_path(found.trigger.id), 303)
        after = browse.Cursor(before, last) if before else None
        rows, more = await store.read(browse.trigger_page, after, q, kind, source)
        return await render(request, "triggers", rows=rows, more=more, kinds=get_args(DispositionKind))

    @router.get("/why")
    async def show_trigger(request: Request, id: Words) -> Response:
        found = await store.read(story.explain_message, id)
        if found is None:
            raise Refusal(404, "The record has no such Trigger.")
        found = found.model_copy(update={"writes": tuple(await worded(request, list(found.writes)))})
        named = await store.read(titles.of_threads, [found.trigger.home])
        return await render(request, "trigger", story=found, lines=tell(found), titles=named)

    @router.get("/writes/{write_id}")
    async def show_write(request: Request, write_id: Name) -> Response:
        row = await store.read(ledger.get, write_id)
        if row is None:
            raise Refusal(404, "The ledger has no such write.")
        [write] = await worded(request, [story.write_record(row)])
        return await render(request, "write", write=write)

    @router.get("/bindings")
    async def list_bindings(request: Request, did: Did = None) -> Response:
        rows = await store.read(overview.bound)
        named = await store.read(titles.of_threads, [binding.thread for binding, _ in rows])
        return await render(
            request,
            "bindings",
            rows=rows,
            titles=named,
            limit=overview.MAX_BINDINGS,
            outcome=await outcome(request, did),
        )

    @router.get("/policy")
    async def show_policy(request: Request) -> Response:
        return await render(request, "policy", **await store.read(_policy, wiring))

    return router


def _policy(session: Session, wiring: Wiring) -> dict[str, Any]:
    rows = policies.changes(session, MAX_POLICY_CHANGES + 1)
    versions = [Policy.model_validate_json(row.body) for row in rows]
    current = versions[0] if versions else wiring.deployment.settings.current_policy
    history = [
        (row, list(wiring.policy_changes(before, after)) if before else [])
        for row, after, before in zip_longest(rows, versions, versions[1:])
    ]
    return {
        "policy": current,
        "sections": _sections(wiring.policy_settings(current)),
        "history": history[:MAX_POLICY_CHANGES],
        "observed": overview.observed(session),
    }


def _sections(settings: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By account, route and agent. The page shows the rules and the accept mode elsewhere."""
    sections: dict[str, dict[str, Any]] = {}
    for key, value in settings.items():
        if not key.startswith("policy.") and (found := _SETTING.fullmatch(key)):
            sections.setdefault(found[1], {})[found[2]] = value
    return sections
