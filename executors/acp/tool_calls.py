"""An agent's tool call, as the protocol tells of it and as the rules for permissions see it."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, get_args

from acp import schema

from executors.acp.dialects import Dialect
from executors.permissions.diffs import diff_of
from executors.permissions.rules import relative
from schemas.permission import Action, ActionKind
from schemas.transcript import Verb

_KINDS: dict[str, ActionKind] = {
    "read": "read",
    "search": "read",
    "edit": "edit",
    "delete": "edit",
    "move": "edit",
    "execute": "shell",
    "fetch": "fetch",
}
_VERBS: dict[str, Verb] = {
    **{kind: kind for kind in get_args(Verb)},
    "execute": "run",
    "shell": "run",
}
_OUTPUT_KEYS = ("formatted_output", "aggregated_output", "output", "stdout", "error")
_FENCED = re.compile(r"\A(`{3,})\w*\n(.*)\n\1\s*\Z", re.DOTALL)
_PATH_KEYS = ("file_path", "filePath", "filepath", "notebook_path", "path")
_REASON_KEYS = ("description", "justification", "reason")
_CAPTIONED = re.compile(r"^(\[[^\]]*\]) \((.*)\)", re.DOTALL)  # Gemini's "[directory] (caption)"
_SHELL = re.compile(r"(?:/[\w/]*)?(?:ba|z)?sh")


@dataclass
class ToolCall:
    """Its updates, and the request for permission, each tell only what has changed."""

    fields: dict[str, Any] = field(default_factory=dict)
    meta: dict[str, Any] = field(default_factory=dict)  # what the agent adds in its own dialect
    locations: list[str] = field(default_factory=list)

    def update(self, call: schema.ToolCallStart | schema.ToolCallUpdate | schema.ToolCallProgress) -> None:
        told = {"title": call.title, "name": call.name, "kind": call.kind, "input": call.raw_input}
        told["content"] = [item.model_dump(mode="json", exclude_none=True) for item in call.content or ()]
        self.fields |= {key: value for key, value in told.items() if value}
        self.meta |= call.field_meta or {}
        self.locations = [location.path for location in call.locations or ()] or self.locations

    def action(self, work: Path, dialect: Dialect, said: str) -> Action:
        """`said` is what the agent told just before, which stands in for a reason that the call lacks."""
        given, title = self._input, self.fields.get("title", "a tool")
        kind = dialect.kind_of(self.fields, self.meta) or _KINDS.get(self.fields.get("kind", ""), "tool")
        made = partial(Action, kind, self._identity(), title, reason=next(self._reasons(), said))
        arguments = json.dumps(self.fields.get("input"), ensure_ascii=False, indent=1) if given else ""
        match kind:
            case "shell":
                command = _command(given.get("command", given.get("cmd"))) or (not given and title)
                folder = given.get("cwd", given.get("workdir", "."))
                here = command and isinstance(folder, str) and relative(folder, work) == "."
                return made((command,) if command else (), arguments="" if here else arguments)
            case "edit":
                diff = "\n".join(diff_of(path, old, new, work) for path, old, new in self._changes())
                if given.get("replace_all") or given.get("replaceAll"):  # which a diff of one place hides
                    return made(self._paths(), diff, arguments)
                return made(self._paths(), diff, "" if diff else arguments)
            case "read":
                return made(self._paths(), arguments="" if self._paths() else arguments)
            case "fetch" if isinstance(url := given.get("url"), str):
                return made((url,))
            case "fetch":
                return made(arguments=arguments)
        return made((dialect.tool_name(self.fields, self.meta) or title,), arguments=arguments)

    @property
    def is_spelt_out(self) -> bool:
        """Some agents announce a call before its model has said with what."""
        return bool(self._input or self.locations)

    def step(self, work: Path, dialect: Dialect) -> tuple[Verb, str]:
        """What it does, and to what."""
        if own := dialect.own_tool(self.fields, self.meta):  # Codex gives these the kind of a command
            return "use", own
        given, title = self._input, self.fields.get("title", "")
        verb = _VERBS.get(dialect.kind_of(self.fields, self.meta) or self.fields.get("kind", ""), "use")
        match verb:
            case "run":
                subject = _command(given.get("command", given.get("cmd")))
            case "search" | "fetch":
                subject = next((str(given[key]) for key in ("url", "pattern", "query") if key in given), None)
            case "use":
                subject = dialect.tool_name(self.fields, self.meta)
            case _:
                subject = ", ".join(dict.fromkeys(relative(path, work) for path in self._paths()))
        return (verb, subject) if subject else ("run" if verb == "run" else "use", title)

    @property
    def _input(self) -> dict[str, Any]:
        given = self.fields.get("input")
        return given if isinstance(given, dict) else {"input": given} if given else {}

    def _identity(self) -> str:
        fields = dict(self.fields)
        if "input" in fields:
            fields.pop("content", None)  # a preview, which matters only where the arguments are withheld
        if fields.get("kind") == "execute":
            _drop_caption(fields)
        return json.dumps(fields, ensure_ascii=False, indent=1, sort_keys=True)

    def _reasons(self) -> Iterator[str]:
        if self.fields.get("kind") == "execute":
            yield from (
                text for key in _REASON_KEYS if isinstance(text := self._input.get(key), str) and text
            )
            texts = (item.get("content", {}).get("text", "") for item in self.fields.get("content", ()))
            yield from (found[2] for found in map(_CAPTIONED.match, texts) if found)

    def _changes(self) -> list[tuple[str, str, str]]:
        diffs = (item for item in self.fields.get("content", ()) if item.get("type") == "diff")
        found = [(item["path"], item.get("old_text") or "", item["new_text"]) for item in diffs]
        match self._input:
            case {"path": str(path), "before": str(old), "after": str(new)} if not found:  # goose's
                return [(path, old, new)]
        return found

    def _paths(self) -> tuple[str, ...]:
        named = (path for key in _PATH_KEYS if isinstance(path := self._input.get(key), str))
        return tuple(dict.fromkeys([*(path for path, _, _ in self._changes()), *self.locations, *named]))


def output_of(update: schema.ToolCallStart | schema.ToolCallProgress) -> str:
    blocks = (getattr(item, "content", None) for item in update.content or ())
    if texts := [block.text for block in blocks if isinstance(block, schema.TextContentBlock)]:
        return "\n".join(_FENCED.sub(r"\2", text) for text in texts)
    raw = update.raw_output
    if isinstance(raw, dict):
        raw = next((raw[key] for key in _OUTPUT_KEYS if raw.get(key)), None)
    return raw if isinstance(raw, str) else ""


def _command(given: object) -> str | None:
    """Codex names the shell that runs it."""
    match given:
        case str():
            return given
        case [str(shell), "-c" | "-lc", str(script)] if _SHELL.fullmatch(shell):
            return script
        case [*words] if all(isinstance(word, str) for word in words):
            return shlex.join(map(str, words))
    return None


def _drop_caption(command: dict[str, Any]) -> None:
    """A model words its caption afresh on each call, and the caption runs nothing."""
    match command:
        case {"input": dict(given)}:
            command["input"] = {key: value for key, value in given.items() if key != "description"}
            if command.get("title") == given.get("description"):
                command.pop("title", None)
        case {"content": [{"content": {"text": str(text)}}]}:
            command["content"] = _CAPTIONED.sub(r"\1", text)
