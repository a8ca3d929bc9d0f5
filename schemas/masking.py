"""Keeps configured secrets out of text that is stored, logged or posted."""

import re
from collections import deque
from collections.abc import Iterable

MASK = "[secret]"
MAX_FETCHED = 100
MIN_SECRET_CHARS = 8  # masking a placeholder such as "none" would mangle ordinary words


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._configured = list(secrets)
        self._fetched: deque[str] = deque(maxlen=MAX_FETCHED)
        self._compile()

    def add(self, secret: str) -> None:
        """A credential that was fetched at use, and expires."""
        self._fetched.append(secret)
        self._compile()

    def keep(self, secret: str) -> None:
        """One that lasts, and is not in the config."""
        self._configured.append(secret)
        self._compile()

    def _compile(self) -> None:
        secrets = {*self._configured, *self._fetched}
        # Longest first, so that a secret which contains another is masked whole.
        real = self.secrets = sorted(
            (s for s in secrets if len(s) >= MIN_SECRET_CHARS), key=len, reverse=True
        )
        self._pattern = re.compile("|".join(map(re.escape, real))) if real else None

    def __call__(self, text: str) -> str:
        return self._pattern.sub(MASK, text) if self._pattern else text
