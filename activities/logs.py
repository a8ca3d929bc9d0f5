"""Makes the file that `/log` sends."""

import json

from sqlmodel import Session

from activities.registry import performs
from schemas.calls import ExportLog, Shown, assignment_id
from schemas.phrase import say
from schemas.settings.root import Settings
from schemas.step_words import LogText
from schemas.write import File
from store import assignments, blobs, checkpoints, tickets, transcripts, triggers
from store.db import Store
from store.policies import CurrentPolicy
from workflows.rules.gate import barred_repos
from workflows.rules.sight import Viewpoint, is_hidden
from workflows.rules.thread.targets import Refused


class LogActivities:
    def __init__(self, settings: Settings, store: Store, policy: CurrentPolicy) -> None:
        self._settings, self._store, self._policy = settings, store, policy

    @performs(ExportLog)
    async def export(self, request: ExportLog) -> Shown:
        try:
            turn, text = await self._store.read(self._text, request)
        except Refused as refused:
            return Shown(lines=(refused.phrase,), outcome="refused")
        blob = await self._store.write(blobs.put, text.encode(), request.ticket_id)
        return Shown(
            lines=(say("log_file", number=turn),),
            file=File(name=f"{request.ticket_id}-turn-{turn}.txt", blob=blob),
        )

    def _text(self, session: Session, request: ExportLog) -> tuple[int, str]:
        if (turn := transcripts.last_turn(session, request.ticket_id)) is None:
            raise Refused(say("log_none"))
        if not self._may_read(session, request):
            raise Refused(say("repo_barred"))
        row = assignments.get(session, assignment_id(request.ticket_id, turn.turn))
        given = filter(None, (triggers.get(session, it) for it in json.loads(row.inputs if row else "[]")))
        if any(is_hidden(Viewpoint.of(request.trigger), it) for it in given):
            raise Refused(say("log_not_here", ticket=request.ticket_id))
        words = LogText(self._settings.language(request.trigger.reply_to.source))
        return turn.turn, words.whole(turn, transcripts.steps(session, request.ticket_id, turn.turn))

    def _may_read(self, session: Session, request: ExportLog) -> bool:
        """A log quotes the code of the Ticket's repositories."""
        ticket = tickets.get(session, request.ticket_id)
        saved = checkpoints.changes(session, request.ticket_id, files=False).checkouts
        names = {ticket.mandate.repo if ticket else None, *(it.checkpoint.repo for it in saved)}
        return names.isdisjoint(barred_repos(request.trigger.actor, self._policy.read(session)))
