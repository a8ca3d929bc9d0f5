"""Keeps configured secrets out of text that is stored, logged or posted.

Only a whole secret is recognised. So mask a text before cutting it, or pass what is kept through `before_cut` or
`after_cut`.
"""

import re
from collections import deque
from collections.abc import Iterable

MASK = "[secret]"
ELLIPSIS = "…"
MAX_FETCHED = 100
MIN_SECRET_CHARS = 8  # masking a placeholder such as "none" would mangle ordinary words
MIN_LINE_CHARS = 40  # of a key of several lines, whose shorter ones are headings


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
        # A diff, a numbered file or JSON puts something else between its lines.
        secrets |= {line for it in secrets for line in it.splitlines() if len(line) >= MIN_LINE_CHARS}
        # Longest first, so that a secret which contains another is masked whole.
        real = self.secrets = sorted(
            (s for s in secrets if len(s) >= MIN_SECRET_CHARS), key=len, reverse=True
        )
        self._pattern = re.compile("|".join(map(re.escape, real))) if real else None

    def __call__(self, text: str) -> str:
        if not self._pattern:
            return text
        for secret in self.secrets if ELLIPSIS in text else ():
            text = _mask_clipped(text, secret)
        return self._pattern.sub(MASK, text)

    def before_cut(self, text: str) -> str:
        """What came before a cut, without the start of a secret that the cut may have gone through."""
        return _without_last_part(text, self.secrets)

    def after_cut(self, text: str) -> str:
        """What came after a cut, without the end of such a secret."""
        return _without_last_part(text[::-1], [secret[::-1] for secret in self.secrets])[::-1]

    def abridged(self, text: str, room: int) -> str:
        """Both ends, since a build says what it does at the start and what went wrong at the end."""
        if len(text) <= room:
            return text
        start, end = self.before_cut(text[: room // 2]), self.after_cut(text[-(room // 2) :])
        return f"{start}\n[{len(text) - len(start) - len(end):,} characters left out]\n{end}"


class StreamMasker:
    """For a text that comes in chunks. It holds back what may be the start of a secret."""

    def __init__(self, mask: Masker) -> None:
        self._mask = mask
        self._held = ""
        self._given = 0  # so many of the held characters have been let out

    def feed(self, chunk: str) -> str:
        text, secrets = self._held + chunk, self._mask.secrets
        cut = max(len(self._mask.before_cut(text)), len(text) - len(secrets[0] if secrets else ""))
        safe, self._held = self._mask(text[:cut]), text[cut:]
        given, self._given = text[: min(self._given, cut)], max(0, self._given - cut)
        return safe.removeprefix(given)

    def pause(self) -> str:
        """A word's last letters, which are too few to give a secret away. Its rest would still be masked."""
        if len(self._held) >= MIN_SECRET_CHARS:
            return ""
        text, self._given = self._held[self._given :], len(self._held)
        return text

    def end(self) -> str:
        text = MASK if len(self._held) >= MIN_SECRET_CHARS else self.pause()
        self._held, self._given = "", 0
        return text


def _without_last_part(text: str, secrets: list[str]) -> str:
    text = text.rstrip("\N{REPLACEMENT CHARACTER}")  # a cut by bytes may go through a character
    starts = (
        len(text) - size
        for secret in secrets
        for size in range(1, len(secret))
        if text.endswith(secret[:size])
    )
    end = min(starts, default=len(text))
    # A whole secret may end as another begins. It stays whole, to be masked.
    for secret in secrets:
        start = text.rfind(secret, 0, end + len(secret) - 1)
        if start >= 0:
            end = max(end, start + len(secret))
    return text[:end]


def _mask_clipped(text: str, secret: str) -> str:
    """A Source shortens a service's error with `clip`, and has no secrets in hand to look for."""
    opening, pieces = secret[:MIN_SECRET_CHARS], text.split(ELLIPSIS)
    for index, piece in enumerate(pieces[:-1]):
        start = piece.find(opening, -len(secret) + 1)
        while start >= 0 and not secret.startswith(piece[start:]):
            start = piece.find(opening, start + 1)
        if start >= 0:
            pieces[index] = piece[:start] + MASK
    return ELLIPSIS.join(pieces)
