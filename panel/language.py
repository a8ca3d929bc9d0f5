"""The reader's language, and the panel's own words in it."""

from datetime import timedelta

from fastapi import Request

from panel.chinese import CHINESE
from schemas.settings.accounts import Language

COOKIE = "threadwork_language"
COOKIE_SECONDS = 365 * 24 * 3600
HEADER = "threadwork-language"  # an open page says which it is in, since another tab may change the cookie

_UNITS = (("{n} d", 86_400), ("{n} h", 3_600), ("{n} min", 60), ("{n} s", 1))
_PLAIN = {
    "attention": "has a question",
    **{f"file_{it}": it for it in ("added", "deleted", "modified", "renamed")},
    **{f"pull_{it}": it for it in ("open", "merged", "closed")},
    "plan_completed": "done",
    "plan_in_progress": "now",
    "plan_pending": "to do",
    "evaluated": "judged",
    "fanned_out": "passed on",
    "filtered": "ignored",
    "ready": "done",
    "started": "started work",
    "undismissed": "failed, not dismissed",
}


def language_of(request: Request) -> Language:
    chosen = request.headers.get(HEADER) or request.query_params.get("lang") or request.cookies.get(COOKIE)
    return "zh" if (chosen or request.headers.get("accept-language", "")).startswith("zh") else "en"


def translate(language: Language, text: str, **values: object) -> str:
    if language == "zh" and text in CHINESE:
        words = CHINESE[text]
    else:
        words = _PLAIN.get(text) or (text.replace("_", " ") if text.isidentifier() else text)
    return words.format(**values) if values else words


def span(language: Language, length: timedelta, units: int = 1) -> str:
    """In its largest units, rounded down."""
    left, parts = max(0, int(length.total_seconds())), list[str]()
    for name, seconds in _UNITS:
        count, left = divmod(left, seconds)
        if count or parts or seconds == 1:
            parts.append(translate(language, name, n=count))
    return " ".join(parts[:units])
