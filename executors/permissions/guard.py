"""One turn's answers to its agent's requests for permission."""

import asyncio
from dataclasses import replace
from typing import Literal

from executors.directory import holds
from executors.permissions import rules
from executors.turn_setup import TurnSetup
from schemas.base import headline
from schemas.permission import Action
from schemas.phrase import say
from schemas.report import Report

Verdict = Literal["allow", "deny", "pause"]


class Guard:
    def __init__(self, setup: TurnSetup) -> None:
        self._setup, self._granted = setup, list(setup.turn.grants)
        self._one_at_a_time = asyncio.Lock()  # a Ticket has one open question
        self.question: Report | None = None  # the turn is to end, so that a person can answer later
        self.refusal: Report | None = None  # the latest, for when the agent then says nothing

    async def judge(self, action: Action) -> Verdict:
        async with self._one_at_a_time:
            if self.question:
                return "pause"
            setup, title = self._setup, headline(self._setup.mask(action.title), 200)
            found = rules.judge(action, setup.agent.permission_rules, self._granted, setup.directory.work)
            if found.stance == "deny":
                key = setup.key("permissions") + ".deny" * bool(found.rule)
                refused = setup.host.word(say("permission_refused", text=title, key=key))
                self.refusal = Report(kind="blocked", text=refused)
            if found.stance != "ask":
                return found.stance
            if self._spend_leave(action):
                return "allow"
            grants = found.grants
            if any(setup.mask(grant) != grant for grant in grants):  # they go into the Ticket's history
                grants = (action.same_call,)
            return await self._ask(action, grants)

    async def _ask(self, action: Action, grants: tuple[str, ...]) -> Verdict:
        setup = self._setup
        if action.kind in ("read", "edit"):
            paths = (rules.relative(path, setup.directory.work) for path in action.subjects)
            action = replace(action, subjects=tuple(dict.fromkeys(paths)))
        ruling = await setup.host.ask_permission(action, grants)
        if isinstance(ruling, Report):
            self.question = ruling
            return "pause"
        if not ruling.allows:
            self.refusal = Report(kind="waiting", text=setup.host.word(say("permission_denied_silence")))
            return "deny"
        self._granted += grants if ruling.answer == "task" else ()
        setup.directory.allowed.write_text(ruling.attention.key)
        return "allow"

    def _spend_leave(self, action: Action) -> bool:
        """An answer that came after its turn had ended allows the same call in this one."""
        turn, spent = self._setup.turn, self._setup.directory.allowed
        if not (turn.attention and turn.allowed and turn.attention.action == action.digest):
            return False
        # On disk, because a turn that is cut off is run again with the same answer.
        if holds(spent, turn.attention.key):
            return False
        spent.write_text(turn.attention.key)
        return True
