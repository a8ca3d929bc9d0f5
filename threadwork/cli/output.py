"""Printing what people and agents wrote, so that none of it can steer the terminal."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

import typer

from threadwork.inert import inert as inert

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def print_json(value: object) -> None:
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value), indent=2))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """One line to a row, never cut, so that it can be searched and copied from."""
    from rich.cells import cell_len, set_cell_size

    lines = [header, *([inert(" ".join(cell.split())) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(set_cell_size, line, widths)).rstrip())


def local_time(moment: datetime) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M")
