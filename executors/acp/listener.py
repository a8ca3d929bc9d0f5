"""Our side of the protocol: what an agent tells and asks us during one prompt."""

from typing import Any

from acp import schema

from executors.job import Job
from schemas.report import Report

MAX_REPLY_CHARS = 4 * 2**20

# One answer at a time: an agent may write "always" into its settings, where it would outlive ours.
_OPTION_KINDS = {"allow": ("allow_once", "allow_always"), "deny": ("reject_once", "reject_always")}
_STOP_REASONS = {
    "max_tokens": "The agent reached its model's token limit. Ask it to continue, or for less at once.",
    "max_turn_requests": "The agent reached its limit of steps for one turn. Ask it to continue.",
    "refusal": "The agent's model refused to continue. Try putting the request another way.",
    "cancelled": "The agent broke off the turn by itself. Ask it to continue.",
}


class Hearing:
    """Collects one turn's updates."""

    def __init__(self, job: Job, session_id: str, briefed: bool) -> None:
        self.job, self.session_id = job, session_id
        self.session_cost_usd: float | None = None
        self._briefed = briefed
        self._chunks: list[str] = []  # said since the last tool call
        self._chars = 0
        self._message_id: str | None = None
        self._narration = ""
        self._refused: str | None = None

    def hear(self, update: object) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                self._add(text, update.message_id)
            case schema.ToolCallStart():
                self._end_narration()
                self.job.host.progress(update.title)
            case schema.ToolCallProgress(title=str(title)) if update.status not in ("completed", "failed"):
                self.job.host.progress(title)
            case schema.AgentPlanUpdate(entries=entries):
                for number, entry in enumerate(entries, 1):
                    if entry.status != "completed":
                        self.job.host.progress(f"{number}/{len(entries)} {entry.content}")
                        break
            case schema.UsageUpdate(cost=schema.Cost(currency="USD", amount=amount)):
                self.session_cost_usd = amount
            case schema.AgentThoughtChunk():
                pass
            case _:
                return
        # Only an answer shows that the prompt arrived; a crash before it must not lose the Mandate.
        if not self._briefed:
            self._briefed = True
            self.job.directory.briefed.write_text(self.session_id)

    def choose(self, call: schema.ToolCallUpdate, options: list[schema.PermissionOption]) -> str | None:
        self._end_narration()
        if self.job.agent.permissions == "deny":
            self._refused = call.title or "a tool"
        kinds = _OPTION_KINDS[self.job.agent.permissions]
        return next((option.option_id for kind in kinds for option in options if option.kind == kind), None)

    def report(self, stop_reason: str) -> Report | None:
        final = "".join(self._chunks).strip()
        if self._refused and not final:  # some agents just end the turn, which must not pass for success
            return Report(
                kind="blocked",
                text=f"The agent stopped when it was refused a permission ({self._refused}). "
                f"To grant such requests, set `{self.job.key('permissions')}` to `allow`.",
            )
        if stop_reason in _STOP_REASONS:
            return Report(kind="failed", text=f"{_STOP_REASONS[stop_reason]}\n\n{final}".strip())
        text = final or self._narration
        return Report(kind="ready", text=text) if text else None

    def _add(self, text: str, message_id: str | None) -> None:
        if self._chars > MAX_REPLY_CHARS:
            return
        if message_id and message_id != self._message_id:
            self._message_id = message_id
            self._chunks.append("\n\n")
        self._chunks.append(text)
        self._chars += len(text)
        if self._chars > MAX_REPLY_CHARS:
            self._chunks.append(f"\n\n[The reply was cut after {MAX_REPLY_CHARS:,} characters.]")

    def _end_narration(self) -> None:
        self._narration = "".join(self._chunks).strip() or self._narration
        self._chunks, self._chars = [], 0


class Listener:
    """Outside a prompt it drops all updates, and so the history that `session/load` replays.

    No method suspends, so each update is handled before any response that followed it.
    """

    def __init__(self) -> None:
        self.hearing: Hearing | None = None

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        if self.hearing and session_id == self.hearing.session_id:
            self.hearing.hear(update)

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        chosen = self.hearing.choose(tool_call, options) if self.hearing else None
        if chosen is None:
            return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))
        outcome = schema.AllowedOutcome(outcome="selected", option_id=chosen)
        return schema.RequestPermissionResponse(outcome=outcome)
