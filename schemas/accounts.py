"""Account ids. Every boundary calls these; nothing else trims or lowercases an id."""

import re

DEFAULT_ACCOUNT_ID = "default"
_MAX_LENGTH = 64
_VALID = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_OTHER = re.compile(r"[^a-z0-9_-]+")


def normalize_optional_account_id(value: str | None) -> str | None:
    text = (value or "").strip().lower()
    if _VALID.fullmatch(text):
        return text
    # The cut can expose a dash; stripping again keeps a second normalisation from changing the id.
    return _OTHER.sub("-", text).strip("-")[:_MAX_LENGTH].rstrip("-") or None


def normalize_account_id(value: str | None) -> str:
    return normalize_optional_account_id(value) or DEFAULT_ACCOUNT_ID
