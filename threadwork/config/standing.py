"""Tells the panel why this process does not run the config as it is saved."""

import socket
from datetime import timedelta

from schemas.base import clip, utcnow
from schemas.config_state import ConfigState
from schemas.deployment import Deployment
from store import config_states
from store.db import Store

MAX_REFUSAL_CHARS = 2_000
MAX_KEYS = 50


class ConfigStanding:
    def __init__(self, role: str, deployment: Deployment, store: Store) -> None:
        self._process, self._deployment, self._store = f"{role} on {socket.gethostname()}", deployment, store
        self._state: ConfigState | None = None
        self._renew_at = utcnow()

    async def set(self, refusal: str | None = None, restart_for: list[str] | None = None) -> None:
        state = ConfigState(
            refusal=refusal and clip(self._deployment.mask(refusal), MAX_REFUSAL_CHARS),
            restart_for=tuple((restart_for or ())[:MAX_KEYS]),
            started_with=self._deployment.settings.current_policy.version,
        )
        self._state = state if refusal or restart_for else None
        if self._state is not None or await self._store.read(config_states.is_noted, self._process):
            await self._save()

    async def renew(self) -> None:
        if self._state and utcnow() > self._renew_at:
            await self._save()

    async def _save(self) -> None:
        await self._store.write(config_states.save, self._process, self._state)
        self._renew_at = utcnow() + timedelta(seconds=config_states.LASTS_SECONDS / 3)
