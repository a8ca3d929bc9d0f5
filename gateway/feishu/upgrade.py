"""Takes over the topics and direct chats that 0.1.0 followed. Their positions are kept under the same names."""

import json

from sqlmodel import Session

from gateway.connector import Account
from gateway.kit.events import Place
from gateway.kit.positions import Positions
from schemas.ids import SourceId, ThreadKey, own_id_of, scoped
from schemas.settings.feishu import FeishuSettings
from store import ledger, triggers
from store import positions as stored


async def follow_as_before(account: Account[FeishuSettings], positions: Positions) -> None:
    for place, home, last_ms in await account.store.read(_followed, account.source):
        if positions.has_own(place) and not positions.following(place):
            for position in positions.of(place), last_ms:
                positions.follow(place, home, position)


def _followed(session: Session, source: SourceId) -> list[tuple[Place, ThreadKey, int]]:
    found = [
        (Place(chat, direct=True), scoped(source, chat), position)
        for stream, position in stored.read_all(session, source).items()
        if (chat := stream.removeprefix("direct:")) != stream
    ]
    for key, note in stored.notes(session, source, "topic:").items():
        anchor, topic = key.removeprefix("topic:"), json.loads(note)
        # Its note does not name its chat.
        heard = triggers.latest_in(session, topic["home"], 1)
        post = ledger.find_post(session, source, anchor)
        if chat := heard[0].reply_to.channel if heard else own_id_of(post.lane) if post else "":
            extra = {"topic": topic["id"]} if topic.get("id") else {}
            found.append((Place(chat, anchor, topic["direct"], extra=extra), topic["home"], topic["last_ms"]))
    return found
