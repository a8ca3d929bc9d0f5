"""Finds Source kinds and hooks: ours by name, plugins' by entry point. Each is imported only when used."""

from importlib.metadata import EntryPoint, entry_points
from typing import Any

from gateway.connector import Connector
from schemas.hooks import Hooks

SOURCES_GROUP = "threadwork.sources"
HOOKS_GROUP = "threadwork.hooks"

_BUILT_IN = {
    "discord": "gateway.discord.connector:DiscordConnector",
    "http": "gateway.http.connector:HttpConnector",
}


def plugin_kinds() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=SOURCES_GROUP) if point.name not in _BUILT_IN}


def connector_type(kind: str) -> type[Connector[Any]]:
    point = EntryPoint(kind, _BUILT_IN[kind], SOURCES_GROUP) if kind in _BUILT_IN else plugin_kinds()[kind]
    found: type[Connector[Any]] = point.load()
    return found


def plugin_hooks() -> list[Hooks]:
    """In the order of their names, so that every worker calls them in the same order."""
    return [point.load()() for point in sorted(entry_points(group=HOOKS_GROUP), key=lambda point: point.name)]
