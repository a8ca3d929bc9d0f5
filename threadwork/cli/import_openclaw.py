"""`threadwork import-openclaw`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from threadwork.cli.options import ConfigOption
from threadwork.cli.output import inert
from threadwork.errors import UserError


def register(app: typer.Typer) -> None:
    app.command()(import_openclaw)


def import_openclaw(
    file: Annotated[Path, typer.Argument(help="Usually ~/.openclaw/openclaw.json.")],
    config: ConfigOption = None,
) -> None:
    """Write a new config from OpenClaw's. It lists what did not carry over."""
    from threadwork.config.load import CONFIG_FILE, Locations
    from threadwork.openclaw.convert import convert

    target = (config or Locations().config or CONFIG_FILE).expanduser()
    result = convert(file.expanduser())
    try:
        with target.open("x", encoding="utf-8") as output:
            output.write(result.text)
    except FileExistsError:
        raise UserError(f"{target} exists, and is left as it is; name a new file with --config.") from None
    except OSError as error:
        raise UserError(f"Cannot write {target} ({error.strerror}); name another with --config.") from None
    print(f"Wrote {target}.")
    _section(
        f"It needs these variables, in the environment or in {target.with_name('.env')}:",
        (f"{name}: the secret at {key}" if key else name for name, key in result.variables.items()),
    )
    _section("Not carried over:", (f"{key}: {reason}" for key, reason in result.left))
    _section("Check:", result.advice)


def _section(heading: str, lines: Iterable[str]) -> None:
    if body := "".join(f"\n  {inert(line)}" for line in lines):
        print(f"\n{heading}{body}")
