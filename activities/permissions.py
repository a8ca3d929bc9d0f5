"""Puts an agent's request for permission to a person, and waits a while for the Ruling."""

import asyncio
import re
import time
import unicodedata
from contextlib import suppress

from temporalio import activity
from temporalio.client import WorkflowUpdateFailedError, WorkflowUpdateRPCTimeoutOrCancelledError
from temporalio.service import RPCError

from activities.limits import Watch
from activities.texts import stow
from activities.tools.link import TicketLink
from activities.wording import word
from schemas.answers import CHOICES
from schemas.base import headline
from schemas.permission import RULING_UPDATE, Action, Ruling, RulingQuestion
from schemas.phrase import Phrase, say
from schemas.phrases.render import render
from schemas.ports import Edges
from schemas.report import Attention, Report
from schemas.signals import AskPermission
from store.db import StoreUnavailable
from workflows.rules.responses import write_id

MAX_SHOWN_CHARS = 20_000
MAX_REASON_CHARS = 300
LAST_SECONDS = 30  # of a turn's time, which it needs to end cleanly


class PermissionQuestions:
    def __init__(self, link: TicketLink, edges: Edges, watch: Watch) -> None:
        self._link, self._edges, self._watch = link, edges, watch
        self._request, self._mask = link.request, link.deployment.mask
        self._agent = link.deployment.settings.agents[link.request.agent_id]
        seconds = link.request.timeout_seconds or self._agent.timeout_seconds
        self._wait_until = time.monotonic() + seconds - min(LAST_SECONDS, seconds / 2)
        self._asked = 0

    def word(self, phrase: Phrase) -> str:
        return word(phrase, self._request.address.source, self._link.deployment, self._edges)

    async def ask(self, action: Action, grants: tuple[str, ...]) -> Ruling | Report:
        shown = "\n".join(self._shown(action))
        if len(shown) > MAX_SHOWN_CHARS:
            return Report(kind="blocked", text=self.word(say("permission_too_long", limit=MAX_SHOWN_CHARS)))
        self._asked += 1
        question = self._question(action, shown, grants)
        seconds = min(self._agent.permission_rules.wait_seconds, self._wait_until - time.monotonic())
        if not self._request.takes_rulings or seconds <= 0:
            return question
        waits = [asyncio.create_task(self._ruling(question)), asyncio.create_task(self._until_draining())]
        try:
            done, _ = await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in waits:
                task.cancel()
        ruling = waits[0].result() if waits[0] in done else None
        return ruling if ruling and ruling.answer != "other" else question

    async def _ruling(self, question: Report) -> Ruling | None:
        """None: the turn is to end, and its Report asks the question if that has not happened."""
        link, number = self._link, self._request.number
        assert question.attention and question.attention.id
        failures = (RPCError, WorkflowUpdateFailedError, WorkflowUpdateRPCTimeoutOrCancelledError)
        with suppress(StoreUnavailable, *failures):
            stowed = await link.store.write(stow, question.text, self._mask, self._request.ticket_id)
            await link.signal(AskPermission(assignment=number, question=question.model_copy(update=stowed)))
            asked = RulingQuestion(assignment=number, attention_id=question.attention.id)
            found = await link.ticket.execute_update(RULING_UPDATE, asked)
            return Ruling.model_validate(found) if found else None
        return None

    async def _until_draining(self) -> None:
        """A worker that is leaving would cut the turn off. Until then, an agent that waits is not stalled."""
        stall = self._agent.stall_limit
        while not activity.is_worker_shutdown():
            self._watch.alive()
            with suppress(TimeoutError):
                await asyncio.wait_for(activity.wait_for_worker_shutdown(), stall and stall / 3)

    def _question(self, action: Action, shown: str, grants: tuple[str, ...]) -> Report:
        request = self._request
        language = self._link.deployment.settings.language(request.address.source)
        attention = Attention(
            question=headline(
                self._mask(f"{action.kind}: {', '.join(action.subjects) or action.title}"), 200
            ),
            needs_authority=True,
            action=action.digest,
        )
        if request.takes_rulings:
            own = {"id": write_id(request.id, "permission", self._asked), "assignment": request.number}
            choices = tuple(render(say(key), language) for key in CHOICES.values())
            attention = attention.model_copy(update=own | {"choices": choices, "grants": grants})
            covered = ", ".join(_in_words(grant, language) for grant in grants)
            how = say(
                "permission_how_same" if grants == (action.same_call,) else "permission_how", rules=covered
            )
        else:  # the first rules cannot tell which question a button is on, so its words must
            attention = attention.model_copy(
                update={"choices": (f"Allow {request.number}", f"Deny {request.number}")}
            )
            how = say("permission_how_plain")
        reason = headline(self._mask(action.reason), MAX_REASON_CHARS)
        opening = self.word(say(f"permission_{action.kind}", because=reason))
        return Report(kind="waiting", text="\n".join([opening, shown, self.word(how)]), attention=attention)

    def _shown(self, action: Action) -> list[str]:
        """All that is allowed is shown, and only in code blocks, where no markup can hide a part of it."""
        subjects = "\n".join(action.subjects) or action.title
        in_diff = action.diff and all(f"@@ {path}" in action.diff.split("\n") for path in action.subjects)
        blocks = [] if in_diff else [("sh" * (action.kind == "shell"), subjects)]
        blocks += [("diff", action.diff)] if action.diff else []
        blocks += [("json", action.arguments)] if action.arguments else []
        return [f"```{language}\n{_visible(self._mask(text))}\n```" for language, text in blocks]


def _in_words(grant: str, language: str) -> str:
    kind, _, pattern = grant.partition(":")
    return f"`{pattern}`" if pattern else render(say("any_edit" if kind == "edit" else "any_read"), language)


def _visible(text: str) -> str:
    """Chats end a block at any three backticks, and show control and direction marks as nothing."""
    hidden = {char for char in set(text) - set("\n\t") if unicodedata.category(char) in ("Cc", "Cf", "Cs")}
    text = text.translate({ord(char): ascii(char)[1:-1] for char in hidden})
    return re.sub(r"`(?=``)|(?<=``)`", "`\N{ZERO WIDTH SPACE}", text)
