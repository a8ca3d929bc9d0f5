"""The commands for writes that could not be delivered: undelivered and resend."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from threadwork.cli.inspect import reading_store
from threadwork.cli.options import ConfigOption
from threadwork.cli.output import JsonOption, inert, local_time, print_json

if TYPE_CHECKING:
    from schemas.settings.temporal import TemporalSettings
    from store.db import Store

MAX_LIMIT = 10_000
WAIT_SECONDS = 60


def register(app: typer.Typer) -> None:
    for command in (undelivered, resend):
        app.command()(command)


def undelivered(
    limit: Annotated[int, typer.Option(min=1, max=MAX_LIMIT, metavar="N", help="How many at most.")] = 50,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Print the writes that could not be delivered. They come whole, newest first."""
    from store import ledger
    from store.story import write_record

    with reading_store(config) as store:
        found = [write_record(row) for row in store.read_now(ledger.undelivered, limit + 1)]
    if as_json:
        print_json(found[:limit])
    elif not found:
        print("Nothing is undelivered.")
    else:
        for write in found[:limit]:
            ticket = f", from {write.ticket_id}" if write.ticket_id else ""
            print(inert(f"{write.write_id}: for {write.thread} at {local_time(write.at)}{ticket}"))
            print(inert(f"Not delivered: {write.error}"))
            for line in [
                *inert(write.text).splitlines(),
                *([f"[file {write.file.name!r}]"] if write.file else []),
            ]:
                print(f"    {line}")
    if len(found) > limit:
        typer.echo("There are older ones; raise --limit to see them.", err=True)


def resend(
    write_id: Annotated[str, typer.Argument(metavar="WRITE_ID", help="From `undelivered` or `why`.")],
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Send an undelivered write again. Parts that were posted are not repeated."""
    from store import ledger
    from store.story import write_record
    from threadwork.config.load import load_deployment

    with reading_store(config) as store:
        ended = asyncio.run(_resend(store, load_deployment(config).settings.temporal, write_id))
        row = store.read_now(ledger.get, write_id)
    assert row is not None
    if as_json:
        print_json(write_record(row))
    elif row.status == "delivered":
        print("Delivered.")
    elif ended:
        print(inert(f"Not delivered: {row.error}"))
    else:
        print("Not delivered yet. It stays queued; check that a worker is running, and its log.")
    raise typer.Exit(0 if row.status == "delivered" else 1)


async def _resend(store: "Store", settings: "TemporalSettings", write_id: str) -> bool:
    from threadwork.resend import start_resend
    from threadwork.telemetry.core import forward_core_logs
    from threadwork.temporal import connect

    forward_core_logs()
    workflow = await start_resend(store, await connect(settings), settings, write_id)
    with suppress(TimeoutError):
        await asyncio.wait_for(workflow.result(), WAIT_SECONDS)
        return True
    return False
