"""Puts the Policy of a changed config file in force, and says what else waits for a restart."""

import asyncio
import logging
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from schemas.deployment import Deployment
from schemas.settings.accounts import AccountSettings
from schemas.settings.agents import AgentSettings
from schemas.settings.policy import PolicySettings
from store import policies
from store.db import Store, StoreUnavailable
from threadwork.config.load import load_deployment
from threadwork.errors import UserError

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5

_IN_POLICY: dict[type[BaseModel], set[str]] = {
    PolicySettings: {"accept_mode", "rules"},
    AgentSettings: {"allow_from", "allow_agents"},
    AccountSettings: {"allow_from", "allow_bots", "admission", "guests", "routes"},
}


async def watch_config(deployment: Deployment, store: Store) -> None:
    """A file is read once it has held still for one poll, so that half of a save is never applied."""
    path = deployment.config_path
    if path is None:
        return
    seen, handled = _stamp(path), None  # read once at first: it may have changed while this process started
    while True:
        await asyncio.sleep(POLL_SECONDS)
        before, seen = seen, _stamp(path)
        if seen != before or seen == handled:
            continue
        try:
            settings = (await asyncio.to_thread(load_deployment, path)).settings
            if _stamp(path) != seen:
                continue
            if deployment.settings.model_fields_set and not settings.model_fields_set:
                raise UserError(f"{path} is empty, as a failed save leaves it; restore it.")
            if await store.write(policies.apply, settings.current_policy, "config"):
                log.info("policy.applied version=%s from %s", settings.current_policy.version, path)
            if keys := list(keys_to_restart_for(deployment.settings, settings)):
                log.warning(
                    "config.restart_needed: restart the worker and the gateway for %s", ", ".join(keys)
                )
        except UserError as error:
            log.error("config.refused: the Policy in force stays. %s", error)
        except StoreUnavailable as error:
            log.warning("policy.not_applied: %s", error)
            continue
        handled = seen


def _stamp(config: Path) -> list[tuple[int, int, int] | None]:
    def of(path: Path) -> tuple[int, int, int] | None:
        try:
            status = path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    return [of(config), of(config.with_name(".env"))]


def keys_to_restart_for(running: object, written: object, key: str = "") -> Iterator[str]:
    """The keys that differ and are not part of the Policy. Their values may be secret, so they are left out."""
    old, new = _keys(running), _keys(written)
    if old is None or new is None:
        yield from [key] if running != written else []
        return
    for name in old | new:
        yield from keys_to_restart_for(old.get(name), new.get(name), f"{key}.{name}".removeprefix("."))


def _keys(value: object) -> dict[str, object] | None:
    if not isinstance(value, BaseModel):
        return value if isinstance(value, dict) else None
    live = next((names for kind, names in _IN_POLICY.items() if isinstance(value, kind)), set())
    fields = type(value).model_fields
    keys = {field.alias or name: getattr(value, name) for name, field in fields.items() if name not in live}
    if isinstance(value, AccountSettings):  # the one part of a route that the Source holds
        keys["routes[].listen"] = {route.channel for route in value.routes if route.listen == "all"}
    return keys
