"""Keeps configured secrets out of text that is stored, logged or posted."""

import re
from collections.abc import Iterable

MASK = "[secret]"
MIN_SECRET_CHARS = 8  # masking a placeholder such as "none" would mangle ordinary words


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        # Longest first, so that a secret which contains another is masked whole.
        real = self.secrets = sorted(
            (s for s in secrets if len(s) >= MIN_SECRET_CHARS), key=len, reverse=True
        )
        self._pattern = re.compile("|".join(map(re.escape, real))) if real else None

    def __call__(self, text: str) -> str:
        return self._pattern.sub(MASK, text) if self._pattern else text
