"""What known agents do in their own way, where the protocol leaves it open. tests/agents/ runs each."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from acp import schema

from executors.acp import claude_sessions
from executors.tools.access import SERVER_NAME
from schemas.permission import ActionKind
from schemas.settings.permissions import PermissionSettings


class Login(NamedTuple):
    way: str
    meta: Mapping[str, Any] = {}


class Dialect:
    """For an agent that is not known, and for opencode."""

    key_logins: ClassVar[Mapping[str, str]] = {}  # from a variable to the way of logging in that reads it
    # The mode for each value of `permissions`, where the agent's own choice would not follow it.
    modes: ClassVar[Mapping[str, str]] = {}
    counts_cache_in_input = False
    counts_thoughts_in_output = False
    lists_tools_when_prompted = False  # until then it only connects to their server
    tools_hint = "Check that it starts the MCP servers that its client names."

    def login(self, environment: Mapping[str, str]) -> Login | None:
        return next((Login(way) for key, way in self.key_logins.items() if environment.get(key)), None)

    def own_tool(self, call: Mapping[str, Any], meta: Mapping[str, Any]) -> str | None:
        """Which of Threadwork's tools this calls. It rests on nothing that a model can word."""
        if call.get("kind", "other") != "other":  # a model can choose the title of a command or an edit
            return None
        name: str = call.get("name", call.get("title", ""))
        prefixes = (f"mcp__{SERVER_NAME}__", f"{SERVER_NAME}_")
        return next((name.removeprefix(prefix) for prefix in prefixes if name.startswith(prefix)), None)

    def tool_name(self, call: Mapping[str, Any], meta: Mapping[str, Any]) -> str | None:
        return _at(call, "name")

    def kind_of(self, call: Mapping[str, Any], meta: Mapping[str, Any]) -> ActionKind | None:
        """What a call is to the rules for permissions, where its own `kind` does not say."""
        return None

    def session_meta(self, rules: PermissionSettings) -> dict[str, Any]:
        """Makes it ask about what a rule denies, where it would go ahead by itself."""
        return {}

    def session_holds(self, home: Path, session_id: str, marks: Sequence[str]) -> set[str]:
        """Which of these a continued session would have in its prompts. In doubt none, so nothing is lost."""
        return set()

    def tells_of_failure(self, update: object) -> bool:
        """Whether the turn has failed, although it will end like any other, with the error as its text."""
        return False


class ClaudeCode(Dialect):
    modes: ClassVar = {"ask": "default", "deny": "default"}
    _tools: ClassVar = {"read": ("Read", "Grep", "Glob"), "edit": ("Edit", "Write"), "fetch": ("WebFetch",)}

    def session_meta(self, rules: PermissionSettings) -> dict[str, Any]:
        asked: list[str] = []
        for kind, _, pattern in (rule.partition(":") for rule in rules.deny):
            asked += [f"Bash({pattern or '*'})"] if kind == "shell" else self._tools.get(kind, ())
        return {"claudeCode": {"options": {"settings": {"permissions": {"ask": asked}}}}} if asked else {}

    def session_holds(self, home: Path, session_id: str, marks: Sequence[str]) -> set[str]:
        return claude_sessions.holds(home, session_id, marks)


class Codex(Dialect):
    key_logins: ClassVar = {"CODEX_API_KEY": "api-key", "OPENAI_API_KEY": "api-key"}
    # In its default mode `.git` is read-only, and a model of its own answers the requests for permission.
    modes: ClassVar = {"allow": "agent-full-access", "ask": "read-only", "deny": "read-only"}
    counts_thoughts_in_output = True

    def login(self, environment: Mapping[str, str]) -> Login | None:
        """It reads no variable for its server's address, so it is told."""
        key = next(filter(None, map(environment.get, self.key_logins)), None)
        if key and (url := environment.get("OPENAI_BASE_URL")):
            return Login(
                "gateway", {"gateway": {"baseUrl": url, "headers": {"Authorization": f"Bearer {key}"}}}
            )
        return super().login(environment)

    def own_tool(self, call: Mapping[str, Any], meta: Mapping[str, Any]) -> str | None:
        ours = meta.get("is_mcp_tool_call") and _at(call, "input", "server") == SERVER_NAME
        return _at(call, "input", "tool") if ours else None

    def tells_of_failure(self, update: object) -> bool:
        meta = update.field_meta if isinstance(update, schema.SessionInfoUpdate) else None
        return _at(meta, "codex", "threadStatus", "type") == "systemError"


class Gemini(Dialect):
    key_logins: ClassVar = {"GEMINI_API_KEY": "gemini-api-key"}
    counts_cache_in_input = True
    tools_hint = (
        "It starts them only in a trusted folder; set GEMINI_CLI_TRUST_WORKSPACE to true in its `env`."
    )

    def own_tool(self, call: Mapping[str, Any], meta: Mapping[str, Any]) -> str | None:
        ours = _at(meta, "gemini-cli", "mcp", "server_name") == SERVER_NAME
        return _at(meta, "gemini-cli", "mcp", "tool_name") if ours else None


class Goose(Dialect):
    modes: ClassVar = {"ask": "approve", "deny": "approve"}
    lists_tools_when_prompted = True

    def own_tool(self, call: Mapping[str, Any], meta: Mapping[str, Any]) -> str | None:
        server, _, tool = (_at(meta, "goose", "toolCall", "toolName") or "").partition("__")
        return tool if server == SERVER_NAME else None

    def tool_name(self, call: Mapping[str, Any], meta: Mapping[str, Any]) -> str | None:
        return _at(meta, "goose", "toolCall", "toolName")

    def kind_of(self, call: Mapping[str, Any], meta: Mapping[str, Any]) -> ActionKind | None:
        """It gives every call the kind `other`."""
        kinds: dict[str, ActionKind] = {"shell": "shell", "edit": "edit", "write": "edit", "tree": "read"}
        built_in = _at(meta, "goose", "toolCall", "extensionName") == "developer"
        return kinds.get(self.tool_name(call, meta) or "") if built_in else None

    def tells_of_failure(self, update: object) -> bool:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                return text.startswith("Ran into this error")
        return False


_BY_NAME = {
    "@agentclientprotocol/claude-agent-acp": ClaudeCode(),
    "@agentclientprotocol/codex-acp": Codex(),
    "gemini-cli": Gemini(),
    "goose": Goose(),
}


def dialect_of(agent: schema.Implementation | None) -> Dialect:
    return _BY_NAME.get(agent.name if agent else "", Dialect())


def needs_no_checkout_to_start(command: Sequence[str]) -> bool:
    """Claude Code's adapter looks at its directory only for a session. Others, and any wrapper, may at once."""
    program = Path(command[0])
    return program.name == "claude-agent-acp" and (program.is_absolute() or "/" not in command[0])


def _at(value: object, *path: str) -> str | None:
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value if isinstance(value, str) else None
