"""The command line. Commands import what they need when they run, so that --help answers at once."""

import sys
from typing import Annotated

import typer

from threadwork.cli import (
    ask,
    changes,
    codec,
    import_openclaw,
    inspect,
    log,
    panel,
    policy,
    roles,
    server,
    setup,
    usage,
    writes,
)
from threadwork.cli.options import ConfigOption
from threadwork.errors import UserError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"threadwork {version('threadwork')}")
        raise typer.Exit


VersionOption = Annotated[
    bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
]


@app.callback()
def _threadwork(config: ConfigOption = None, version: VersionOption = False) -> None:
    """An AI teammate for a team's chat, on Temporal. Start with `threadwork dev`."""


setup.register(app)
roles.register(app)
server.register(app)
panel.register(app)
ask.register(app)
inspect.register(app)
log.register(app)
changes.register(app)
import_openclaw.register(app)
policy.register(app)
writes.register(app)
usage.register(app)
codec.register(app)


def main() -> None:
    if any("\udc80" <= character <= "\udcff" for character in "".join(sys.argv[1:])):  # undecoded bytes
        sys.exit("An argument is not UTF-8 text; type it again.")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="threadwork")
    except UserError as error:
        sys.exit(str(error))
