"""Puts the Policy, jobs and assessor of a changed config file in force, and says what else waits for a restart."""

import asyncio
import logging
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from schemas.chore import Chore
from schemas.deployment import Deployment
from schemas.settings.accounts import AccountSettings
from schemas.settings.agents import AgentSettings
from schemas.settings.policy import PolicySettings
from schemas.settings.root import ChannelsSettings, Settings
from store import policies
from store.db import Store
from threadwork.config.load import load_deployment
from threadwork.config.standing import ConfigStanding
from threadwork.errors import UserError

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5

_LIVE: dict[type[BaseModel], set[str]] = {
    ChannelsSettings: {"schedule"},
    PolicySettings: {"accept_mode", "rules", "assessor"},
    AgentSettings: {"allow_from", "allow_agents"},
    AccountSettings: {"allow_from", "allow_bots", "admission", "guests", "routes"},
}


class ConfigWatch:
    """A file is read once it has held still for one poll, so that half of a save is never applied."""

    def __init__(self, deployment: Deployment, store: Store, role: str = "gateway") -> None:
        self._standing = ConfigStanding(role, deployment, store)
        self._path, self._running, self._store = deployment.config_path, deployment.settings, store
        self._mask, self._reloaded = deployment.mask, deployment.reloaded
        self._seen = _stamp(self._path) if self._path else None
        self._handled: object = None  # so it is read once at first: it may have changed since it was loaded

    def chore(self) -> Chore:
        return Chore("Watching the config", self._poll, POLL_SECONDS if self._path else None)

    async def _poll(self) -> None:
        if (path := self._path) is None:
            return
        await self._standing.renew()
        before, self._seen = self._seen, _stamp(path)
        if self._seen != before or self._seen == self._handled:
            return
        try:
            settings = (await asyncio.to_thread(load_deployment, path)).settings
            if _stamp(path) != self._seen:
                return
            await self._apply(path, settings)
        except UserError as error:
            log.error("config.refused: the Policy in force stays. %s", error)
            await self._standing.set(refusal=str(error))
        self._handled = self._seen

    async def _apply(self, path: Path, settings: Settings) -> None:
        if self._running.model_fields_set and not settings.model_fields_set:
            raise UserError(f"{path} is empty, as a failed save leaves it; restore it.")
        for secret in settings.secrets - set(self._mask.secrets):  # such as a new assessor's key
            self._mask.keep(secret)
        self._reloaded.settings = settings
        if await self._store.write(policies.apply, settings.current_policy, "config"):
            log.info("policy.applied version=%s from %s", settings.current_policy.version, path)
        if keys := list(keys_to_restart_for(self._running, settings)):
            log.warning("config.restart_needed: restart the worker and the gateway for %s", ", ".join(keys))
        await self._standing.set(restart_for=keys)


def _stamp(config: Path) -> list[tuple[int, int, int] | None]:
    def of(path: Path) -> tuple[int, int, int] | None:
        try:
            status = path.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    return [of(config), of(config.with_name(".env"))]


def keys_to_restart_for(running: object, written: object, key: str = "") -> Iterator[str]:
    """The keys that differ and take effect only at a start. Their values may be secret, so they are left out."""
    old, new = _keys(running), _keys(written)
    if old is None or new is None:
        yield from [key] if running != written else []
        return
    for name in old | new:
        yield from keys_to_restart_for(old.get(name), new.get(name), f"{key}.{name}".removeprefix("."))


def _keys(value: object) -> dict[str, object] | None:
    if not isinstance(value, BaseModel):
        return value if isinstance(value, dict) else None
    live = next((names for kind, names in _LIVE.items() if isinstance(value, kind)), set())
    fields = type(value).model_fields
    keys = {field.alias or name: getattr(value, name) for name, field in fields.items() if name not in live}
    if isinstance(value, AccountSettings):  # the one part of a route that the Source holds
        keys["routes[].listen"] = {route.channel for route in value.routes if route.listen == "all"}
    return keys
