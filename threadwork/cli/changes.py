"""The commands for a Ticket's work: diff and checkout."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from threadwork.cli.ask import Target
from threadwork.cli.inspect import reading_store
from threadwork.cli.options import ConfigOption, TokenOption, UrlOption
from threadwork.cli.output import JsonOption, inert, print_json
from threadwork.errors import UserError
from threadwork.remote import remote_of

if TYPE_CHECKING:
    from schemas.checkpoint import Changes
    from threadwork.api_client import ApiClient

MAX_TURN = 1_000_000


def register(app: typer.Typer) -> None:
    for command in (diff, checkout):
        app.command()(command)


def diff(
    target: Target,
    turn: Annotated[
        int | None, typer.Option(min=1, max=MAX_TURN, metavar="N", help="Only what this turn changed.")
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
    url: UrlOption = None,
    token: TokenOption = None,
) -> None:
    """Print what a Ticket has changed, as a patch."""
    from schemas.phrases.render import render
    from workflows.rules.changes import summary

    if remote := remote_of(url, token):
        from threadwork.api_client import ApiClient

        changes = _fetch(ApiClient(remote), target, turn=turn)
    else:
        from store import checkpoints

        with reading_store(config) as store:
            try:
                changes = store.read_now(checkpoints.changes_of, target, turn)
            except LookupError as error:
                raise UserError(str(error)) from None
    if as_json:
        print_json(changes)
        return
    if sys.stdout.isatty():
        print(inert(changes.patch), end="", flush=True)
    else:  # exactly, for `git apply`
        sys.stdout.buffer.write(changes.patch.encode())
        sys.stdout.flush()
    for phrase in summary(changes, max_named=0):
        typer.echo(inert(render(phrase)), err=True)


def checkout(
    target: Target,
    repo: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of its repositories. By default this clone's.")
    ] = None,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="The local branch. By default named as the Ticket's.")
    ] = None,
    config: ConfigOption = None,
    url: UrlOption = None,
    token: TokenOption = None,
) -> None:
    """In your own clone, switch to a new branch that has a Ticket's work so far."""
    from threadwork.api_client import ApiClient
    from threadwork.config.load import load_deployment
    from threadwork.takeover import take_over

    api = ApiClient(remote_of(url, token) or load_deployment(config))
    for line in take_over(api, _fetch(api, target, files=False), repo, branch):
        print(inert(line))


def _fetch(api: "ApiClient", target: str, **params: object) -> "Changes":
    from schemas.checkpoint import Changes
    from threadwork.api_client import segment

    return Changes.model_validate(api.get(f"/tickets/{segment(target)}/changes", **params))
