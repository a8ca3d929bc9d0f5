"""Options that commands share."""

from pathlib import Path
from typing import Annotated

import typer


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
