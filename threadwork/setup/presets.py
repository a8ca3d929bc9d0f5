"""The `acp` agents that Threadwork knows, and what each needs in its config. tests/agents/ runs each."""

from collections.abc import Mapping
from typing import NamedTuple


class Variable(NamedTuple):
    """One that is no secret."""

    value: str
    why: str


class Server(NamedTuple):
    """Where a key is used, and the variable through which the agent can be sent elsewhere."""

    url: str
    url_variable: str


class Preset(NamedTuple):
    command: tuple[str, ...]
    package: str  # on npm
    keys: Mapping[str, Server]  # the variables that log it in, the preferred one first
    login_files: tuple[str, ...] = ()  # for when there is no key
    refreshes_once: bool = True  # a copy of a refresh token in them logs its owner out when it is used
    settings_file: str = ""  # without which it has no model
    session_mode: str = ""
    key_hint: str = ""
    variables: Mapping[str, Variable] = {}


_ANTHROPIC = Server("https://api.anthropic.com", "ANTHROPIC_BASE_URL")
_OPENAI = Server("https://api.openai.com/v1", "OPENAI_BASE_URL")
_GOOGLE = Server("https://generativelanguage.googleapis.com", "GOOGLE_GEMINI_BASE_URL")

PRESETS = {
    "opencode": Preset(
        ("opencode", "acp"),
        "opencode-ai",
        keys={
            "ANTHROPIC_API_KEY": _ANTHROPIC._replace(url=f"{_ANTHROPIC.url}/v1"),
            "OPENAI_API_KEY": _OPENAI,
        },
        login_files=("~/.local/share/opencode/auth.json",),
        variables={
            "OPENCODE_PERMISSION": Variable('{"edit": "ask", "bash": "ask"}', "so that `permissions` decides")
        },
    ),
    "claude": Preset(
        ("claude-agent-acp",),
        "@agentclientprotocol/claude-agent-acp",
        keys={"ANTHROPIC_API_KEY": _ANTHROPIC, "CLAUDE_CODE_OAUTH_TOKEN": _ANTHROPIC},
        login_files=("~/.claude/.credentials.json",),
        session_mode="default",
        key_hint="`claude setup-token` makes the second, for a subscription.",
        variables={
            "CLAUDE_CODE_ENABLE_TODO_TOOLS": Variable(
                "true", "or newer models keep no plan for people to see"
            ),
            "CLAUDE_CODE_DISABLE_CRON": Variable("true", "its own schedules would end with its process"),
            "ENABLE_TOOL_SEARCH": Variable("false", "it would hide Threadwork's tools"),
            "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": Variable("false", "it costs a model call each turn"),
            "SLASH_COMMAND_TOOL_CHAR_BUDGET": Variable("30000", "or its own skills crowd out the team's"),
        },
    ),
    "codex": Preset(
        ("codex-acp",),
        "@agentclientprotocol/codex-acp",
        keys={"CODEX_API_KEY": _OPENAI, "OPENAI_API_KEY": _OPENAI},
        login_files=("~/.codex/auth.json",),
    ),
    "gemini": Preset(
        ("gemini", "--acp"),
        "@google/gemini-cli",
        keys={"GEMINI_API_KEY": _GOOGLE},
        login_files=("~/.gemini/oauth_creds.json", "~/.gemini/settings.json"),
        refreshes_once=False,
        variables={"GEMINI_CLI_TRUST_WORKSPACE": Variable("true", "or it gets none of Threadwork's tools")},
    ),
    "goose": Preset(
        ("goose", "acp"),
        "@aaif/goose-acp",
        keys={"ANTHROPIC_API_KEY": _ANTHROPIC._replace(url_variable="ANTHROPIC_HOST")},
        settings_file="~/.config/goose/config.yaml",
    ),
}
