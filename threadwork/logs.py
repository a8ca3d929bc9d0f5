"""Logging for the long-running processes: to stderr, readable on a terminal and JSON elsewhere."""

import json
import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType

from schemas.masking import Masker
from threadwork.inert import inert

# At INFO these log every request or migration step, and a request's URL can hold a webhook's token.
_CHATTY = ("temporalio.worker._worker", "alembic", "discord", "httpcore", "httpx", "mcp", "uvicorn")

STARTUP = "startup"  # the logger of what a person should read before going on

_IDS: ContextVar[Mapping[str, str]] = ContextVar("log_ids", default=MappingProxyType({}))


@contextmanager
def logging_with(**ids: str | None) -> Iterator[None]:
    """Every line from this task, and from the tasks that it starts, carries these ids."""
    token = _IDS.set({**_IDS.get(), **{name: value for name, value in ids.items() if value}})
    try:
        yield
    finally:
        _IDS.reset(token)


class _Formatter(logging.Formatter):
    """Masks the finished text, so that arguments and tracebacks are covered too."""

    def __init__(self, role: str, mask: Masker) -> None:
        super().__init__()
        self._role, self._mask = role, mask

    def text_of(self, record: logging.LogRecord) -> str:
        return self._mask(super().format(record))


class _Readable(_Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if record.name == STARTUP:
            return inert(self.text_of(record))
        text, pairs = self.text_of(record), (f" {name}={self._mask(it)}" for name, it in _IDS.get().items())
        ids = "".join(pair for pair in pairs if pair not in text)
        start = f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} {self._role} {record.levelname}"
        return inert(f"{start} {record.name}{ids}: {text}")


class _Json(_Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "role": self._role,
            "logger": record.name,
            "message": self.text_of(record),
        }
        ids = {name: self._mask(value) for name, value in _IDS.get().items()}
        return json.dumps(line | ids, ensure_ascii=False)


def set_up_logging(role: str, mask: Masker) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter((_Readable if sys.stderr.isatty() else _Json)(role, mask))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in _CHATTY:
        logging.getLogger(name).setLevel(logging.WARNING)
