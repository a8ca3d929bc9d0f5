"""Carries out the commands that concern no Ticket.

A command's effect and its response enter the store together. So a retry does nothing twice, and a list of notes
never passes through a history.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from sqlmodel import Session
from temporalio import activity

from activities.commands import guide, jobs, notes, proposals
from activities.commands.asked import Asked, Response
from activities.delivery import enter
from activities.registry import performs
from schemas.base import utcnow
from schemas.calls import Respond, Responded
from schemas.deployment import Deployment
from schemas.phrase import say
from schemas.ports import ChannelRefused, ChannelUnavailable, Edges
from schemas.trigger import CommandName, Trigger
from schemas.write import Write
from store import ledger
from store.db import Store, hold
from store.policies import CurrentPolicy
from workflows.rules import responses
from workflows.rules.sight import is_private
from workflows.rules.thread.targets import Refused

MAX_LOOK_UPS = 6
DAY = timedelta(days=1)

_HANDLERS: dict[CommandName, Callable[[Asked], Response]] = {
    "accept": proposals.accept,
    "decline": proposals.decline,
    "forget": notes.forget,
    "help": guide.give_help,
    "jobs": jobs.manage,
    "memory": notes.show,
    "remember": notes.remember,
    "usage": guide.show_usage,
}


class CommandActivities:
    def __init__(self, deployment: Deployment, store: Store, policy: CurrentPolicy, edges: Edges) -> None:
        self._deployment, self._store, self._policy, self._edges = deployment, store, policy, edges

    @performs(Respond)
    async def respond(self, request: Respond) -> Responded:
        if request.turn_away:
            return Responded(write=await self._store.write(self._tell_unlisted, request.trigger))
        try:
            facts = await self._look_up(request.trigger)
        except ChannelUnavailable:
            if activity.info().attempt < MAX_LOOK_UPS:
                raise
            facts = None
        return Responded(write=await self._store.write(self._carry_out, request, facts))

    async def _look_up(self, trigger: Trigger) -> dict[str, Any]:
        name, facts = trigger.command and trigger.command.name, {}
        if name in ("remember", "accept") and not trigger.direct:
            with suppress(ChannelRefused):  # in doubt, it is private
                facts["open_place"] = await self._edges.is_open(trigger)
        return facts | ({"job_channel": await self._job_channel(trigger)} if name == "accept" else {})

    async def _job_channel(self, trigger: Trigger) -> str | None:
        """A thread of a channel lapses, so a job answers in the channel, unless that shows it to more people."""
        leaves = self._deployment.settings.binding_terms(trigger.source) and not is_private(trigger)
        for channel in dict.fromkeys([*trigger.places[-1:] * bool(leaves), trigger.reply_to.channel]):
            with suppress(ChannelRefused):
                await self._edges.address(trigger.source, channel, "check")
                return channel
        return None

    def _carry_out(self, session: Session, request: Respond, facts: dict[str, Any] | None) -> Write:
        trigger = request.trigger
        assert trigger.command is not None
        write_id = responses.write_id(trigger.id, "response")
        hold(session, "response", write_id)
        if (row := ledger.get(session, write_id)) is None:
            try:
                if facts is None:
                    raise Refused(say("service_away"))
                policy = self._policy.read(session)
                asked = Asked(
                    session, self._deployment, policy, trigger, request.standing, request.ticket_ids, **facts
                )
                phrase, lines = _HANDLERS[trigger.command.name](asked)
                write = responses.notice(trigger, phrase, "ok", lines)
            except Refused as refused:
                write = responses.notice(trigger, refused.phrase, "refused", refused.lines)
            write = write.model_copy(update={"id": write_id})
            row = enter(session, write, write.address, self._deployment, self._edges)
        return Write.model_validate_json(row.body).model_copy(update={"lines": ()})

    def _tell_unlisted(self, session: Session, trigger: Trigger) -> Write | None:
        """The ledger knows when they were last told, since the write's id has their name and the day."""
        account, now = self._deployment.settings.accounts.get(trigger.source), utcnow()
        hold(session, "unlisted", trigger.sender)
        today, yesterday = (
            responses.write_id(trigger.sender, "unlisted", it.date()) for it in (now, now - DAY)
        )
        for row in filter(None, (ledger.get(session, it) for it in (today, yesterday))):
            if now - row.created_at < DAY:
                told = Write.model_validate_json(row.body)
                return told if trigger.id in told.answers else None
        if not (account and account.unlisted_reply):
            return None
        words = {"id": today, "phrase": None, "text": self._deployment.mask(account.unlisted_reply)}
        write = responses.notice(trigger, say("received"), "refused").model_copy(update=words)
        enter(session, write, write.address, self._deployment, self._edges)
        return write
