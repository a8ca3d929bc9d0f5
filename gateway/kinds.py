"""Finds Source kinds and hooks: ours and plugins' alike, by entry point. Each is imported only when used."""

from importlib.metadata import EntryPoint, distribution, entry_points
from inspect import iscoroutinefunction
from typing import Any

from gateway.connector import Connector
from schemas.hooks import HOOK_NAMES, Hooks

SOURCES_GROUP = "threadwork.sources"
HOOKS_GROUP = "threadwork.hooks"


class BadPlugin(Exception):
    """Its message names the plugin, the cause and the fix."""


def _built_in_kinds() -> dict[str, EntryPoint]:
    return {
        point.name: point for point in distribution("threadwork").entry_points.select(group=SOURCES_GROUP)
    }


def plugin_kinds() -> dict[str, EntryPoint]:
    """A plugin cannot take a built-in kind's name."""
    ours = _built_in_kinds()
    return {point.name: point for point in entry_points(group=SOURCES_GROUP) if point.name not in ours}


def connector_type(kind: str) -> type[Connector[Any]]:
    found: type[Connector[Any]] = (_built_in_kinds().get(kind) or plugin_kinds()[kind]).load()
    return found


def plugin_hooks() -> list[Hooks]:
    """In the order of their names, so that every worker calls them in the same order."""
    return [_hooks(point) for point in sorted(entry_points(group=HOOKS_GROUP), key=lambda point: point.name)]


def _hooks(point: EntryPoint) -> Hooks:
    """A broken plugin is not passed over, since it may be what refuses a spawn."""
    try:
        hooks = point.load()()
        if not isinstance(hooks, Hooks):
            raise TypeError(f"{point.value} is not a subclass of schemas.hooks.Hooks")
        for name in HOOK_NAMES:
            if not iscoroutinefunction(getattr(hooks, name)):
                raise TypeError(f"{name} is not async")
    except Exception as error:
        package = point.dist.name if point.dist else point.module
        raise BadPlugin(
            f"The hooks {point.name!r} do not load ({error!r}); repair or uninstall the package {package}."
        ) from error
    return hooks
