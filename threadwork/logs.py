"""Logging for the long-running processes: to stderr, with configured secrets masked."""

import logging

from schemas.masking import Masker

# At INFO these log every request or migration step, and a request's URL can hold a webhook's token.
_CHATTY = ("alembic", "discord", "httpcore", "httpx", "mcp", "uvicorn")


class _MaskingFormatter(logging.Formatter):
    """Masks the finished text, so that arguments and tracebacks are covered too."""

    def __init__(self, role: str, mask: Masker) -> None:
        super().__init__(f"%(asctime)s {role} %(levelname)s %(name)s: %(message)s", "%Y-%m-%d %H:%M:%S")
        self._mask = mask

    def format(self, record: logging.LogRecord) -> str:
        return self._mask(super().format(record))


def set_up_logging(role: str, mask: Masker) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_MaskingFormatter(role, mask))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in _CHATTY:
        logging.getLogger(name).setLevel(logging.WARNING)
