"""The commands that look after a server: service, backup, restore and store copy."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from threadwork.cli.options import ConfigOption
from threadwork.cli.output import inert, local_time
from threadwork.cli.roles import UiPortOption

MAX_NAMED_FILES = 5
MAX_NAME_CHARS = 120


class Role(StrEnum):
    worker = "worker"
    gateway = "gateway"


def register(app: typer.Typer) -> None:
    for command in (service, backup, restore):
        app.command()(command)
    store = typer.Typer(no_args_is_help=True, help="Move the store.", rich_markup_mode=None)
    store.command()(copy)
    app.add_typer(store, name="store")


def service(
    role: Annotated[Role | None, typer.Option(help="Only this role, for a Temporal of your own.")] = None,
    of_user: Annotated[bool, typer.Option("--user", help="For `systemctl --user`.")] = False,
    ui_port: UiPortOption = None,
    config: ConfigOption = None,
) -> None:
    """Print the systemd unit for this installation."""
    from threadwork.config.load import load_deployment
    from threadwork.server.unit import unit_for

    print(
        unit_for(load_deployment(config), role.value if role else "serve", ui_port, of_user=of_user), end=""
    )


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The archive to write, a .tar.gz.")],
    config: ConfigOption = None,
) -> None:
    """Save both databases and the Tickets' directories, even while the server runs."""
    from threadwork.backup.save import back_up
    from threadwork.config.load import load_deployment

    unreadable = back_up(load_deployment(config), file)
    print(f"Saved {file}, {file.stat().st_size / 1e6:,.1f} MB. Keep the config and its .env too.")
    if unreadable:
        names = inert(", ".join(name[:MAX_NAME_CHARS] for name in unreadable[:MAX_NAMED_FILES]))
        why = "that this user may not read, or that are nested too deep"
        typer.echo(f"Left out {len(unreadable):,} files {why}, such as {names}.", err=True)


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An archive from `threadwork backup`.")],
    latest: Annotated[
        bool, typer.Option("--latest", help="The server has not run since this backup, so hold nothing back.")
    ] = False,
    config: ConfigOption = None,
) -> None:
    """Bring a backup back, into an empty state directory."""
    from threadwork.backup.restore import restore
    from threadwork.config.load import load_deployment

    deployment = load_deployment(config)
    manifest = restore(deployment, file, latest=latest)
    print(f"Restored the backup of {local_time(manifest.at)} into {deployment.state_dir}.")
    if not latest:
        print("Nothing that was asked before now will run by itself, since it may have been answered.")
    if manifest.state_dir != deployment.state_dir.resolve():
        print(
            f"It was in {manifest.state_dir}; what agents installed under that path may need installing again."
        )
    print("Make sure that the old server is stopped, then run `threadwork serve`.")


def copy(
    url: Annotated[
        str, typer.Argument(metavar="URL", help="An empty database: postgresql://USER@HOST/NAME.")
    ],
    config: ConfigOption = None,
) -> None:
    """Copy the store to PostgreSQL, and check every row. Stop the server first."""
    from threadwork.backup.store_copy import copy_store
    from threadwork.config.load import load_deployment

    counts = copy_store(load_deployment(config), url)
    print(f"Copied and checked {sum(counts.values()):,} rows in {len(counts)} tables.")
    print("Set store.url to that URL before you start the server again. The old store is unchanged.")
