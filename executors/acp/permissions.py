"""One turn's answers to an agent's requests for permission."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from acp import schema

from executors.acp.dialects import Dialect
from executors.directory import holds
from executors.turn_setup import TurnSetup
from schemas.base import headline
from schemas.ids import digest
from schemas.masking import Masker
from schemas.report import Attention, Report

MAX_SHOWN_CHARS = 20_000

Verdict = Literal["allow", "deny", "pause"]

_CAPTIONED = re.compile(r"^(\[[^\]]*\]) \(.*\)", re.DOTALL)  # Gemini's "[directory] (caption)"


@dataclass
class Action:
    """A tool call. Its updates, and the request for permission, each tell only what has changed."""

    fields: dict[str, Any] = field(default_factory=dict)
    meta: dict[str, Any] = field(default_factory=dict)  # what the agent adds in its own dialect

    def update(self, call: schema.ToolCallStart | schema.ToolCallUpdate | schema.ToolCallProgress) -> None:
        told = {"title": call.title, "name": call.name, "kind": call.kind, "input": call.raw_input}
        told["content"] = [item.model_dump(mode="json", exclude_none=True) for item in call.content or ()]
        self.fields |= {key: value for key, value in told.items() if value}
        self.meta |= call.field_meta or {}

    def title(self, mask: Masker) -> str:
        return headline(mask(self.fields.get("title", "a tool")), 200)

    @property
    def identity(self) -> str:
        """What a person is shown, and all that they allow."""
        fields = dict(self.fields)
        if "input" in fields:
            fields.pop("content", None)  # a preview, which matters only where the arguments are withheld
        if fields.get("kind") == "execute":
            _drop_caption(fields)
        return json.dumps(fields, ensure_ascii=False, indent=1, sort_keys=True)


def _drop_caption(command: dict[str, Any]) -> None:
    """A model words its caption afresh on each call, and the caption runs nothing."""
    match command:
        case {"input": dict(given)}:
            command["input"] = {key: value for key, value in given.items() if key != "description"}
            if command.get("title") == given.get("description"):
                command.pop("title", None)
        case {"content": [{"content": {"text": str(text)}}]}:
            command["content"] = _CAPTIONED.sub(r"\1", text)


class Permissions:
    def __init__(self, setup: TurnSetup, own_tools: list[str], dialect: Dialect) -> None:
        self._setup, self._own_tools, self._dialect = setup, own_tools, dialect
        self.question: Report | None = None  # the turn is being ended, so that a person can answer it

    def judge(self, action: Action) -> Verdict:
        if self.question:
            return "pause"
        setting = self._setup.agent.permissions
        if setting == "allow" or self._dialect.own_tool(action.fields, action.meta) in self._own_tools:
            return "allow"
        if setting == "deny":
            return "deny"
        if self._spend_leave(action):
            return "allow"
        self.question = self._ask(action)
        return "pause"

    def _spend_leave(self, action: Action) -> bool:
        turn, spent = self._setup.turn, self._setup.directory.root / "allowed"
        if not (
            turn.attention and turn.allowed and turn.attention.action == digest(action.identity, length=32)
        ):
            return False
        # On disk, because a turn that is cut off is run again with the same answer.
        if holds(spent, turn.attention.choices[0]):
            return False
        spent.write_text(turn.attention.choices[0])
        return True

    def _ask(self, action: Action) -> Report:
        if len(action.identity) > MAX_SHOWN_CHARS:
            return Report(
                kind="blocked",
                text=f"The agent needs permission for an action of over {MAX_SHOWN_CHARS:,} characters, "
                "which is too long to show. Ask it to take smaller steps.",
            )
        # Numbered, so that a second click or an old button cannot allow what its sender has not seen.
        number = self._setup.turn.assignment_id.rpartition("/")[2]
        allow, deny = f"Allow {number}", f"Deny {number}"
        shown = action.identity.replace("`", "\\u0060")
        return Report(
            kind="waiting",
            text=f"May I do this, once? Answer `{allow}` or `{deny}`.\n```json\n{shown}\n```",
            attention=Attention(
                question=action.title(self._setup.mask),
                choices=(allow, deny),
                needs_authority=True,
                action=digest(action.identity, length=32),
            ),
        )
