"""Tokens: a personal one, or a GitHub App's installation token, fetched at use."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta

import jwt

from gateway.github.wire import InstallationToken
from schemas.base import utcnow
from schemas.masking import Masker
from schemas.phrases.render import worded
from schemas.ports import ChannelRefused
from schemas.settings.github import GitHubSettings

RENEW_BEFORE = timedelta(minutes=15)  # longer than a push may take
JWT_BACKDATED_SECONDS = 60  # for a clock that is ahead of GitHub's
JWT_SECONDS = 540  # GitHub refuses more than ten minutes


class BadCredentials(ChannelRefused):
    pass


class Tokens:
    def __init__(self, settings: GitHubSettings, key: str, mask: Masker) -> None:
        self._settings, self._key, self._mask = settings, key, mask
        self._current: InstallationToken | None = None
        self._fetching = asyncio.Lock()

    def app_jwt(self) -> str:
        settings, now = self._settings, int(time.time())
        assert settings.private_key is not None
        claims = {"iss": settings.app_id, "iat": now - JWT_BACKDATED_SECONDS, "exp": now + JWT_SECONDS}
        try:
            return jwt.encode(claims, settings.private_key.get_secret_value(), "RS256")
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise BadCredentials(
                f"{self._key}.privateKey is not an RSA private key; set it to the whole of the App's .pem file."
            ) from None

    async def get(self, fetch: Callable[[], Awaitable[InstallationToken]]) -> str:
        if self._settings.app_id is None:
            assert self._settings.token is not None
            return self._settings.token.get_secret_value()
        async with self._fetching:
            if self._current is None or self._current.expires_at - utcnow() < RENEW_BEFORE:
                self._current = await fetch()
                self._mask.add(self._current.token)
            return self._current.token

    def discard(self) -> bool:
        """After a 401. True if another token can be had."""
        self._current = None
        return self._settings.app_id is not None

    def refusal(self) -> BadCredentials:
        keys = "appId, installationId and privateKey" if self._settings.app_id else "token"
        return BadCredentials(worded("github_bad_credentials", keys=keys, key=self._key))
