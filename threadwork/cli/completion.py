"""Completes a Ticket's id in the shell."""

from contextlib import suppress

import typer

from threadwork.errors import UserError
from threadwork.remote import remote_of

NEWEST = 50


def ticket_ids(context: typer.Context, incomplete: str) -> list[tuple[str, str]]:
    """With their labels. It asks the gateway, and offers nothing if none answers."""
    from threadwork.api_client import ApiClient
    from threadwork.config.load import load_deployment

    given = context.params
    with suppress(UserError):
        server = remote_of(given.get("url"), given.get("token")) or load_deployment(given.get("config"))
        found = ApiClient(server).get("/tickets", limit=NEWEST)
        return [(it["id"], _plain(it["label"])) for it in found if it["id"].startswith(incomplete)]
    return []


def _plain(label: str) -> str:
    """zsh evaluates what it is given."""
    return "".join(character if character.isalnum() else " " for character in label)
