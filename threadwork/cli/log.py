"""`threadwork log`: what a Ticket's agent said and did."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from threadwork.cli.inspect import reading_store
from threadwork.cli.options import ConfigOption, TokenOption, UrlOption
from threadwork.cli.output import inert
from threadwork.errors import UserError
from threadwork.remote import remote_of

if TYPE_CHECKING:
    from schemas.transcript import Entry, TranscriptPage, TurnHeading

POLL_SECONDS = 0.25


def register(app: typer.Typer) -> None:
    app.command()(log)


def log(
    target: Annotated[str, typer.Argument(metavar="TICKET", help="Its id, the start of that, or its label.")],
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on while the agent works.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print each entry as a line of JSON.")] = False,
    config: ConfigOption = None,
    url: UrlOption = None,
    token: TokenOption = None,
) -> None:
    """Print what a Ticket's agent said and did."""
    from schemas.transcript import Position, TranscriptPage

    show = _print_entries if as_json else _print_text
    if remote := remote_of(url, token):
        from threadwork.api_client import ApiClient, segment

        client = ApiClient(remote)

        def fetch(name: str, after: str) -> TranscriptPage:
            return TranscriptPage.model_validate(client.get(f"/tickets/{segment(name)}/log", after=after))

        show(_pages(fetch, target, follow))
        return

    from store import transcripts

    with reading_store(config) as store:
        try:
            ticket_id = store.read_now(transcripts.ticket_named, target)
        except transcripts.NoSuchTicket as error:
            raise UserError(inert(str(error))) from None
        show(
            _pages(
                lambda name, at: store.read_now(transcripts.page, name, Position.parse(at)), ticket_id, follow
            )
        )


def _pages(
    read: Callable[[str, str], "TranscriptPage"], target: str, follow: bool
) -> Iterator["TranscriptPage"]:
    yield (page := read(target, "0.0"))
    while page.more or (follow and page.live):
        time.sleep(0 if page.more else POLL_SECONDS)
        yield (page := read(page.ticket_id, page.next))


def _print_entries(pages: Iterable["TranscriptPage"]) -> None:
    import json

    for page in pages:
        for entry in page.entries:
            print(json.dumps(entry.model_dump(mode="json", exclude_defaults=True)), flush=True)


def _print_text(pages: Iterable["TranscriptPage"]) -> None:
    printed = False
    for text in _texts(pages):
        print(inert(text), end="", flush=True)
        printed = True
    if not printed:
        typer.echo("No turn of it has started.", err=True)


def _texts(pages: Iterable["TranscriptPage"]) -> Iterator[str]:
    """What is there already is put together first, so that a finished call shows once."""
    from schemas.step_words import LogText
    from schemas.transcript import whole_steps

    words = LogText(zone=None)
    current: TurnHeading | None = None
    unprinted: list[Entry] = []

    def steps() -> str:
        text = "".join(map(words.step, whole_steps(unprinted)))
        unprinted.clear()
        return text

    for page in pages:
        for turn in page.turns:
            if current and turn.turn < current.turn:
                continue
            if current is None or turn.turn > current.turn:
                yield (f"{steps()}{words.end(current)}\n" if current else "") + words.start(turn)
            current = turn
            unprinted += (entry for entry in page.entries if entry.turn == turn.turn)
        if unprinted and not page.more:
            yield steps()
    if current:
        yield words.end(current)
