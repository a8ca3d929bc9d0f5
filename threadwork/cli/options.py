"""Options that commands share."""

from pathlib import Path
from typing import Annotated

import typer

from threadwork.remote import TOKEN_VARIABLE, URL_VARIABLE


def _or_from_before_the_command(context: typer.Context, value: Path | None) -> Path | None:
    found = value or context.find_root().params.get("config")
    return Path(found) if found else None


ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="FILE",
        help="The config. By default $THREADWORK_CONFIG, else threadwork.yaml here.",
        callback=_or_from_before_the_command,
    ),
]
UrlOption = Annotated[
    str | None,
    typer.Option("--url", metavar="URL", envvar=URL_VARIABLE, help="A server on another machine."),
]
TokenOption = Annotated[
    str | None, typer.Option("--token", metavar="TOKEN", envvar=TOKEN_VARIABLE, help="That server's token.")
]
