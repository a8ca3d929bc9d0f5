"""Long texts and files, which histories only name."""

import hashlib

from sqlmodel import Session

from schemas.base import utcnow
from store.db import insert_new
from store.tables import BlobRow


def put(session: Session, content: bytes) -> str:
    key = hashlib.sha256(content).hexdigest()[:32]
    insert_new(session, BlobRow, id=key, created_at=utcnow(), content=content)
    return key


def get(session: Session, key: str) -> bytes:
    return session.get_one(BlobRow, key).content


def whole_text(session: Session, text: str, body: str | None) -> str:
    return get(session, body).decode() if body else text
