"""The commands that act, through the gateway's API: ask, stop, retry and handoff."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from threadwork.cli.completion import ticket_ids
from threadwork.cli.options import ConfigOption, TokenOption, UrlOption
from threadwork.cli.output import JsonOption, inert, print_json
from threadwork.errors import UserError
from threadwork.remote import Remote, remote_of

if TYPE_CHECKING:
    from schemas.deployment import Deployment
    from schemas.write import Reply

STOP_WAITS_SECONDS = 3  # for Temporal, before an agent on this host is killed without it

Target = Annotated[
    str,
    typer.Argument(
        metavar="ID", help="A Ticket's id or its prefix, label or session key.", autocompletion=ticket_ids
    ),
]


def register(app: typer.Typer) -> None:
    for command in (ask, stop, retry, handoff):
        app.command()(command)


def ask(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The message, or - to read it from stdin.")],
    thread: Annotated[
        str | None, typer.Option(metavar="NAME", help="Messages with the same name are one conversation.")
    ] = None,
    own_id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="The same id runs once, and has the same reply.")
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
    url: UrlOption = None,
    token: TokenOption = None,
) -> None:
    """Send a message and print the reply."""
    from gateway.http.wire import Message, new_id

    own_id = new_id() if own_id is None else own_id
    with _explained():
        message = Message(text=_read_stdin() if text == "-" else text, thread=thread, id=own_id)
    try:
        reply = _exchange(remote_of(url, token) or _deployment(config), "/messages", message.model_dump())
    except KeyboardInterrupt:
        print(f"The work goes on; ask again with --id {own_id} for its reply.", file=sys.stderr)
        raise
    _print(reply, as_json)
    raise typer.Exit(0 if reply.outcome == "ok" else 1)


def stop(
    target: Target,
    as_json: JsonOption = False,
    config: ConfigOption = None,
    url: UrlOption = None,
    token: TokenOption = None,
) -> None:
    """Stop a Ticket for good. On its worker's host this needs neither Temporal nor a gateway."""
    from pydantic import TypeAdapter

    from gateway.http.wire import Name, new_id
    from threadwork.api_client import segment

    with _explained():
        TypeAdapter(dict[str, Name]).validate_python({"ID": target})
    path, body = f"/tickets/{segment(target)}/stop", {"id": new_id()}
    remote = remote_of(url, token)
    reply = _exchange(remote, path, body) if remote else _stop_here(_deployment(config), target, path, body)
    _print(reply, as_json)
    raise typer.Exit(0 if reply.outcome in ("ok", "stopped") else 1)


def retry(
    target: Target,
    as_json: JsonOption = False,
    config: ConfigOption = None,
    url: UrlOption = None,
    token: TokenOption = None,
) -> None:
    """Run a failed or interrupted turn again. It prints the reply."""
    ask(f"/retry {target}", as_json=as_json, config=config, url=url, token=token)


def handoff(
    target: Target,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="The agent that takes over.")],
    as_json: JsonOption = False,
    config: ConfigOption = None,
    url: UrlOption = None,
    token: TokenOption = None,
) -> None:
    """Hand a Ticket to another agent."""
    if agent.split() != [agent]:
        raise UserError(f"{agent!r} is not an agent's id; give one of the keys under `agents`.")
    ask(f"/handoff {agent} {target}", as_json=as_json, config=config, url=url, token=token)


def _stop_here(deployment: "Deployment", target: str, path: str, body: dict[str, Any]) -> "Reply":
    from threadwork.api_client import ApiClient

    if reply := ApiClient(deployment).try_exchange(path, body, STOP_WAITS_SECONDS):
        return reply
    from threadwork.host_stop import stop_on_host

    return stop_on_host(deployment, target) or _exchange(deployment, path, body)


def _read_stdin() -> str:
    from schemas.trigger import MAX_TEXT_CHARS

    try:
        return sys.stdin.read(MAX_TEXT_CHARS + 1)
    except UnicodeDecodeError as error:
        raise UserError(f"The input is not {error.encoding} text; convert it first.") from None


@contextmanager
def _explained() -> Iterator[None]:
    from pydantic import ValidationError

    from gateway.http.wire import explain

    try:
        yield
    except ValidationError as error:
        raise UserError(explain(error.errors()[0])) from None


def _deployment(config: Path | None) -> "Deployment":
    from store.disk import blame_disk
    from threadwork.config.load import load_deployment

    deployment = load_deployment(config)
    if full := blame_disk(deployment.state_dir, otherwise=""):  # a request may be taken, and then only wait
        print(full, file=sys.stderr)
    return deployment


def _exchange(server: "Deployment | Remote", path: str, body: dict[str, Any]) -> "Reply":
    from threadwork.api_client import ApiClient

    if not sys.stderr.isatty():
        return ApiClient(server).exchange(path, body)
    from threadwork.cli.waiting import waiting

    with waiting() as shown:
        return ApiClient(server, shown.now, shown.step).exchange(path, body)


def _print(reply: "Reply", as_json: bool) -> None:
    if as_json:
        print_json(reply)
    elif reply.text:
        print(inert(reply.text).removesuffix("\n"))
