"""What a check found."""

from typing import Literal

from schemas.base import Value


class Finding(Value):
    status: Literal["ok", "warning", "failed"]  # with a warning, requests are still answered
    subject: str
    text: str  # unless it is ok, the cause and the fix


def ok(subject: str, text: str) -> Finding:
    return Finding(status="ok", subject=subject, text=text)


def warning(subject: str, text: str) -> Finding:
    return Finding(status="warning", subject=subject, text=text)


def failed(subject: str, text: str) -> Finding:
    return Finding(status="failed", subject=subject, text=text)
