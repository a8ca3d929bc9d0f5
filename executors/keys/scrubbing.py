"""Takes secrets out of a server's answer, since a server may repeat a header. No I/O."""

from collections.abc import Iterable

from schemas.masking import MASK, MIN_SECRET_CHARS


class Scrubber:
    """Of a stream it holds back only what may be the start of a secret, so each event arrives at once."""

    def __init__(self, secrets: Iterable[str]) -> None:
        real = (secret.encode() for secret in secrets if len(secret) >= MIN_SECRET_CHARS)
        self._secrets = sorted(real, key=len, reverse=True)
        self.held = b""

    def whole(self, data: bytes) -> bytes:
        for secret in self._secrets:
            data = data.replace(secret, MASK.encode())
        return data

    def feed(self, chunk: bytes) -> bytes:
        data = self.whole(self.held + chunk)
        sizes = (size for it in self._secrets for size in range(1, len(it)) if data.endswith(it[:size]))
        cut = len(data) - max(sizes, default=0)
        self.held = data[cut:]
        return data[:cut]
