"""The commands that look: tickets, bindings and why. They read the store, so they work while all is down."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from threadwork.cli.options import ConfigOption, TokenOption, UrlOption
from threadwork.cli.output import JsonOption, inert, local_time, print_json, print_table
from threadwork.errors import UserError
from threadwork.remote import URL_VARIABLE, Remote, remote_of

if TYPE_CHECKING:
    from schemas.conversation import ThreadTitle
    from schemas.listing import ListedTicket
    from store.db import Store

MAX_LIMIT = 1_000_000


def register(app: typer.Typer) -> None:
    for command in (tickets, bindings, why):
        app.command()(command)


def tickets(
    only_open: Annotated[bool, typer.Option("--open", help="Leave out those that have ended.")] = False,
    limit: Annotated[int, typer.Option(min=1, max=MAX_LIMIT, metavar="N", help="How many at most.")] = 1_000,
    as_json: JsonOption = False,
    config: ConfigOption = None,
    url: UrlOption = None,
    token: TokenOption = None,
) -> None:
    """List Tickets, newest first."""
    if remote := remote_of(url, token):
        found = _tickets_at(remote, limit + 1, only_open)
    else:
        from store import listing

        with reading_store(config) as store:
            found = store.read_now(listing.tickets, limit + 1, only_open=only_open)
    shown = found[:limit]
    if as_json:
        print_json(shown)
    elif shown:
        rows = [
            (
                t.id,
                _status(t),
                t.agent,
                local_time(t.changed_at),
                t.mandate.sender.name,
                t.label,
                _where(t.where),
            )
            for t in shown
        ]
        print_table(("ID", "STATUS", "AGENT", "CHANGED", "ASKED BY", "LABEL", "WHERE"), rows)
    else:
        print("No open Tickets." if only_open else "No Tickets.")
    if len(found) > limit:
        typer.echo("There are older ones; raise --limit to see them.", err=True)


def _tickets_at(remote: Remote, limit: int, only_open: bool) -> list["ListedTicket"]:
    from gateway.http.wire import MAX_LISTED_TICKETS
    from schemas.listing import ListedTicket
    from threadwork.api_client import ApiClient

    found: dict[str, ListedTicket] = {}  # by id, since a new Ticket moves the others down a page
    for offset in range(0, limit, MAX_LISTED_TICKETS):
        size = min(limit - offset, MAX_LISTED_TICKETS)
        page = ApiClient(remote).get("/tickets", limit=size, offset=offset, open=only_open)
        found |= {item["id"]: ListedTicket.model_validate(item) for item in page}
        if len(page) < size:
            break
    return list(found.values())


def _status(ticket: "ListedTicket") -> str:
    if ticket.failed or ticket.phase == "discarded":
        return "failed"
    if ticket.queued:
        return "queued"
    if ticket.attention and ticket.state == "open":
        return "asking"
    return "done" if ticket.phase == "ended" else ticket.phase


def bindings(as_json: JsonOption = False, config: ConfigOption = None) -> None:
    """List the Threads that are bound to a Ticket."""
    from store import listing

    with reading_store(config) as store:
        found = store.read_now(listing.bindings)
    if as_json:
        print_json(found)
    elif found:
        rows = [
            (
                b.thread,
                b.ticket_id,
                local_time(b.expires_at) if b.expires_at else "never",
                b.bound_by,
                b.label,
                _where(b.where),
            )
            for b in found
        ]
        print_table(("THREAD", "TICKET", "EXPIRES", "BOUND BY", "AGENT", "WHERE"), rows)
    else:
        print("No bindings.")


def why(
    reference: Annotated[
        str, typer.Argument(metavar="ID", help="A message's id or link, a Trigger's id, or a Ticket.")
    ],
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Explain why a message did or did not start work."""
    from schemas.phrases.render import render
    from store import titles
    from store.story import explain
    from store.tickets import cards_named
    from workflows.rules.story import tell

    with reading_store(config) as store:
        story = store.read_now(explain, reference)
        home = store.read_now(titles.of_threads, [story.trigger.home] if story else [])
        if story is None and len(cards := store.read_now(cards_named, reference)) > 1:
            raise UserError(
                f"{reference!r} fits several Tickets; give one of {', '.join(c.id for c in cards)}."
            )
    if story is None:
        raise UserError(
            f"Nothing is recorded for {reference!r}; a message outside its Source's listening scope leaves "
            "no record (a route's `listen: all` widens it), and neither does one that no worker has routed yet. "
            "Old records are removed after cleanup.recordDays."
        )
    if as_json:
        print_json(story)
    else:
        if where := _where(home.get(story.trigger.home)):
            print(inert(f"In {where}"))
        for phrase in tell(story):
            print(inert(render(phrase, "en")))


def _where(title: "ThreadTitle | None") -> str:
    return f"{title.words} {title.link or ''}".strip() if title else ""


@contextmanager
def reading_store(config: Path | None) -> Iterator["Store"]:
    from store.db import StoreUnavailable
    from threadwork.config.load import load_deployment
    from threadwork.storage import open_store

    if config is None and os.environ.get(URL_VARIABLE):  # an empty store here would pass for the server's
        raise UserError(f"This command reads the store itself; run it on the server, without {URL_VARIABLE}.")
    deployment = load_deployment(config)
    try:
        with closing(open_store(deployment)) as store:
            yield store
    except StoreUnavailable as error:
        raise UserError(f"{deployment.mask(str(error))}. Try again.") from None
