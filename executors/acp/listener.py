"""Our side of the protocol: what an agent tells and asks us during one prompt."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any

from acp import schema

from executors.acp.dialects import Dialect
from executors.acp.overflow import says_too_long
from executors.acp.tool_calls import ToolCall, output_of
from executors.permissions.guard import Guard, Verdict
from executors.seen import prompt_arrived
from executors.turn_setup import TurnSetup
from schemas.report import Report
from schemas.transcript import CallState, PlanItem

log = logging.getLogger(__name__)

AGENT_ERROR = "The agent reported an error."
CHECK_MODEL = "Check its model and key, then try again."

# Never "always", which an agent may write into its settings, where it would outlive ours.
_OPTION_KINDS = {"allow": "allow_once", "deny": "reject_once"}
_HARMLESS_KINDS = ("read", "search", "think")  # Claude Code shows its own compacting as the last
_OUTCOMES: dict[str, CallState] = {"completed": "ok", "failed": "failed"}
_STOP_REASONS = {
    "max_tokens": "The agent reached its model's token limit. Ask it to continue, or for less at once.",
    "max_turn_requests": "The agent reached its limit of steps for one turn. Ask it to continue.",
    "refusal": "The agent's model refused to continue. Try putting the request another way.",
    "cancelled": "The agent broke off the turn by itself. Ask it to continue.",
}


class Hearing:
    """Collects one turn's updates."""

    def __init__(
        self, setup: TurnSetup, session_id: str, briefed: bool, own_tools: list[str], dialect: Dialect
    ) -> None:
        self.setup, self.session_id = setup, session_id
        self.session_cost_usd: float | None = None
        self._dialect, self._transcript = dialect, setup.host.transcript
        self.answered = asyncio.Event()  # its model has said, thought or done something
        self._acted = False  # it has called a tool that may change something
        self._failed = False  # what it says is an error
        setup.host.alive()
        self._briefed = briefed
        self._chunks: list[str] = []  # said since the last tool call
        self._chars = 0
        self._message_id: str | None = None
        self._superseded = False  # a message came while it was saying this
        self._narration = self._reason = ""  # the latter only until it has explained a call
        self._own_tools, self._guard = own_tools, Guard(setup)
        self._actions: defaultdict[str, ToolCall] = defaultdict(ToolCall)  # those under way

    def hear(self, update: object) -> None:
        self.setup.host.alive()
        self._failed |= self._dialect.tells_of_failure(update)
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._add(text, update.message_id)
            case schema.ToolCallStart():
                self._end_narration()
                self._guard.refusal = None  # it has carried on
                self._acted |= update.kind not in _HARMLESS_KINDS
                self._track(update)
            case schema.ToolCallProgress():
                self._track(update)
            case schema.AgentPlanUpdate(entries=entries):
                plan = [PlanItem.model_validate({"text": it.content, "state": it.status}) for it in entries]
                self._transcript.set_plan(plan)
            case schema.UsageUpdate(cost=schema.Cost(currency="USD", amount=amount)):
                self.session_cost_usd = amount
            case schema.SessionUpdateNotice(title=title):
                self._transcript.note(": ".join(filter(None, (title, update.description))))
                return
            case schema.AgentThoughtChunk():
                pass
            case _:
                return
        if not self.answered.is_set():
            prompt_arrived(self.setup.directory)
        self.answered.set()
        # Only an answer shows that the prompt arrived; a crash before it must not lose the Mandate.
        if not self._briefed:
            self._briefed = True
            self.setup.directory.briefed.write_text(self.session_id)

    async def judge(self, update: schema.ToolCallUpdate) -> Verdict:
        self._end_narration()
        call = self._actions[update.tool_call_id]
        call.update(update)
        if self._dialect.own_tool(call.fields, call.meta) in self._own_tools:
            return "pause" if self._guard.question else "allow"
        said, self._reason = self._reason, ""
        return await self._guard.judge(call.action(self.setup.directory.work, self._dialect, said))

    @property
    def said(self) -> str:
        """Since its last tool call."""
        return self.setup.reply("".join(self._chunks)).strip()

    def refused_as_too_long(self, error: str) -> bool:
        # Once it has acted, the same prompt in a new session would do the work twice.
        return not self._acted and says_too_long(error)

    def found_no_room(self, stop_reason: str) -> bool:
        """The same, from an agent that ends the turn with no error."""
        if stop_reason == "max_tokens":
            return not self.answered.is_set()
        return self._failed and self.refused_as_too_long(self.said)

    def report(self, stop_reason: str) -> Report | None:
        if self._guard.question:
            return self._guard.question
        final = self.said
        if self._failed:
            return Report(kind="failed", text=f"{AGENT_ERROR} {CHECK_MODEL}\n\n{final}".strip())
        if (
            self._guard.refusal and not final
        ):  # some agents just end the turn, which must not pass for success
            return self._guard.refusal
        if stop_reason in _STOP_REASONS:
            return Report(kind="failed", text=f"{_STOP_REASONS[stop_reason]}\n\n{final}".strip())
        text = final or self._narration
        return Report(kind="ready", text=text, in_passing=not final) if text else None

    def steered(self) -> None:
        self._superseded = True

    def _track(self, update: schema.ToolCallStart | schema.ToolCallProgress) -> None:
        key = update.tool_call_id
        call = self._actions[key]
        call.update(update)
        state = _OUTCOMES.get(update.status or "", "running")
        if state != "running":
            del self._actions[key]
            self._reason = ""
        if state != "running" or call.is_spelt_out or update.status != "pending":
            verb, subject = call.step(self.setup.directory.work, self._dialect)
            told = state == "failed" or (state == "ok" and verb not in ("read", "edit"))
            self._transcript.call(key, verb, subject, state, output_of(update) if told else "")

    def _add(self, text: str, message_id: str | None) -> None:
        if message_id and message_id != self._message_id:
            self._message_id = message_id
            if self._superseded:
                self._end_narration()
            self._transcript.write("said", "\n\n" * bool(self._chunks))
            self._chunks += ["\n\n"] * (0 < self._chars <= self.setup.agent.max_output_chars)
        self._transcript.write("said", text)
        if self._chars <= self.setup.agent.max_output_chars:
            self._chunks.append(text)
            self._chars += len(text)

    def _end_narration(self) -> None:
        self._narration, self._reason = self.said or self._narration, self.said or self._reason
        self._chunks, self._chars, self._superseded = [], 0, False


class Listener:
    """Outside a prompt it drops all updates, and so the history that `session/load` replays.

    `session_update` never suspends, so each update is handled before any response that followed it.
    """

    def __init__(self, cancel: Callable[[str], Awaitable[None]]) -> None:
        self._cancel = cancel
        self.hearing: Hearing | None = None

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        if self.hearing and session_id == self.hearing.session_id:
            self.hearing.hear(update)

    async def auth_status_update(self, state: str, **_: Any) -> None:
        log.debug("agent.login state=%a", state)  # a login that is missing fails the next request anyway

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        hearing = self.hearing
        verdict = await hearing.judge(tool_call) if hearing else "deny"
        if self.hearing is not hearing:  # its turn has ended meanwhile
            verdict = "deny"
        elif verdict == "pause":
            await self._cancel(session_id)
        chosen = next(
            (option.option_id for option in options if option.kind == _OPTION_KINDS.get(verdict)), None
        )
        if chosen is None:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen)
        return schema.RequestPermissionResponse(outcome=outcome)
