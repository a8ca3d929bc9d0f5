"""Makes the file that `/log` sends."""

from sqlmodel import Session

from activities.registry import performs
from schemas.calls import ExportLog, Shown
from schemas.phrase import say
from schemas.settings.root import Settings
from schemas.step_words import LogText
from schemas.write import File
from store import blobs, transcripts
from store.db import Store


class LogActivities:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store

    @performs(ExportLog)
    async def export(self, request: ExportLog) -> Shown:
        turn, text = await self._store.read(self._text, request)
        if not turn:
            return Shown(lines=(say("log_none"),), outcome="refused")
        blob = await self._store.write(blobs.put, text.encode(), request.ticket_id)
        return Shown(
            lines=(say("log_file", number=turn),),
            file=File(name=f"{request.ticket_id}-turn-{turn}.txt", blob=blob),
        )

    def _text(self, session: Session, request: ExportLog) -> tuple[int, str]:
        if (turn := transcripts.last_turn(session, request.ticket_id)) is None:
            return 0, ""
        words = LogText(self._settings.language(request.trigger.reply_to.source))
        return turn.turn, words.whole(turn, transcripts.steps(session, request.ticket_id, turn.turn))
