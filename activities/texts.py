"""Agents' text on its way into a history: masked, and cut short where the store has the whole."""

from sqlmodel import Session

from schemas.base import clip, scrub
from schemas.masking import Masker
from schemas.trigger import INLINE_TEXT_CHARS
from store import blobs


def stow(session: Session, text: str, mask: Masker, ticket_id: str) -> dict[str, str | None]:
    """The `text` and `body` fields of a Report or a Post."""
    text = mask(scrub(text))
    body = blobs.put(session, text.encode(), ticket_id) if len(text) > INLINE_TEXT_CHARS else None
    return {"text": clip(text, INLINE_TEXT_CHARS), "body": body}
