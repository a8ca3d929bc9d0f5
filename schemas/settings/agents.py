"""`agents`."""

from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from schemas.settings.agent_limits import AgentLimits
from schemas.settings.base import Id, Seconds, Section
from schemas.settings.models import PROVIDERS, ModelSettings
from schemas.settings.permissions import PermissionSettings, Stance
from schemas.settings.reach import Egress, KeySettings
from schemas.settings.repo import RepoSettings
from schemas.settings.variables import VariableName, VariableSettings
from schemas.settings.ways import InstructionSettings, McpServers, Models
from schemas.ticket import AgentTerms, ExecutorKind
from schemas.write import Persona

ACP_MAX_RUNNING = 10  # each takes hundreds of megabytes
STALL_SECONDS = 900


def _home_file(text: str) -> str:
    path = PurePosixPath(text.removeprefix("~/"))
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError(f"{text!r} is not inside the home directory; write it like ~/.codex/auth.json")
    return str(path)


def _absolute(text: str) -> str:
    if not PurePosixPath(text).is_absolute():
        raise ValueError(f"{text!r} is not an absolute path; write it like /etc/threadwork/prompts")
    return text


def _mount(text: str) -> str:
    if not text.startswith(("/", "~/")) or not text.strip("/"):
        raise ValueError(f"{text!r} cannot be mounted; write a full path, like /opt/tools or ~/.rustup")
    return text


def _host_and_port(text: str) -> str:
    host, _, port = text.rpartition(":")
    if not (host and port.isdecimal()) or "/" in host or "*" in host:
        raise ValueError(f"{text!r} is not a host and a port; write it like git.example.com:443")
    return text


class AgentSettings(Section):
    executor: ExecutorKind
    """How the agent is run."""
    command: tuple[Id, ...] = ()
    """The program and its arguments. No shell reads them."""
    model: str | None = None
    """The model of a `builtin` agent: `openai-chat:NAME`, `openai:NAME` or `anthropic:NAME`."""
    base_url: str | None = None
    """That model's server, such as `http://localhost:11434/v1`. By default the provider's own."""
    api_key: SecretStr | None = None
    """Its key, which is needed unless `baseUrl` is set."""
    models: Models = Field(default_factory=dict, max_length=25)
    """What `model:NAME` and `/model` choose among: a list, or short names with the model of each. The default
    is a `builtin` agent's `model`, and otherwise the first."""
    max_steps: int = Field(100, ge=1, le=10_000)
    """How many times a `builtin` agent may call its model in one turn."""
    context_tokens: int = Field(64_000, ge=4_000, le=2_000_000)
    """Roughly how much of its conversation a `builtin` agent shows its model. Keep it below the model's window."""
    label: str | None = Field(None, min_length=1, max_length=80)
    """The name that people see. Without one, it speaks under the bot's name."""
    avatar_url: str | None = Field(None, max_length=2_048)
    """The picture of its persona."""
    allow_from: tuple[Id, ...] | None = None
    """Narrows who may use this agent, among those whom the Source admits."""
    allow_agents: tuple[Id, ...] = ()
    """Other agents that it may spawn; `*` is any."""
    rerun: bool = False
    """Whether a `command` that a crash cut off is safe to run again."""
    timeout_seconds: Seconds = 3600
    """The longest that one turn may take."""
    stall_seconds: float | None = Field(None, ge=0, le=7 * 86_400)
    """How long it may give no sign of life in a turn. 0 is off. By default 900, and off for a `command`."""
    max_running: int | None = Field(None, ge=1)
    """How many of its Assignments one worker runs at once. By default 10 for `acp`, else `limits.maxRunning`."""
    max_output_chars: int = Field(4 * 2**20, ge=1_000, le=16 * 2**20)
    """The longest reply, and the most bytes that a command may print before it is killed."""
    repo: RepoSettings | None = None
    """A git repository, of which each Ticket gets a checkout on a branch of its own."""
    repos: tuple[Id, ...] | None = None
    """Narrows which of `repos` it may work in. By default all of them."""
    prepare: str | None = None
    """A shell command that runs in a Ticket's directory before its first turn, such as `npm ci`."""
    prepare_timeout_seconds: Seconds = 600
    """The longest that `prepare` may take, and likewise the checkout of `repo`."""
    env: dict[VariableName, VariableSettings] = Field(default_factory=dict)
    """Variables for the agent and for `prepare`. Of the worker's own they get only the path and locale."""
    keys: dict[VariableName, KeySettings] = Field(default_factory=dict, max_length=20)
    """Keys that the agent uses without holding them. It gets a placeholder in each of these variables."""
    home_files: tuple[Annotated[str, AfterValidator(_home_file)], ...] = ()
    """Files to copy from the worker's home directory into each Ticket's, such as the agent's login."""
    limits: AgentLimits = Field(default_factory=AgentLimits)
    """What one Ticket may use of the machine. Past one, its turn fails."""
    sandbox: Literal["auto", "on", "off"] = "auto"
    """Whether the agent is confined. `auto`: where the host can; `on`: the worker does not start otherwise."""
    mounts: tuple[Annotated[str, AfterValidator(_mount)], ...] = ()
    """More of the host's files and folders for a confined agent to read."""
    host_ports: tuple[Annotated[int, Field(ge=1024, le=65535)], ...] = Field((), max_length=100)
    """Ports on the host's 127.0.0.1 that a confined agent finds on its own, such as a local model's."""
    allow_hosts: tuple[Annotated[str, AfterValidator(_host_and_port)], ...] = ()
    """Servers, as host:port, that a confined agent's proxy connects to although they are not public."""
    egress: Egress | None = None
    """The only public hosts that a confined agent may reach, such as `*.example.com`. By default any."""
    prepare_egress: Egress | None = None
    """The same for `prepare`. By default `egress`."""
    instructions: InstructionSettings | None = None
    """What the agent is told, after the top level's `instructions`."""
    skills: tuple[Id, ...] = ()
    """More skills, beside the top level's."""
    mcp_servers: McpServers = Field(default_factory=dict, max_length=20)
    """MCP servers whose tools the agent gets, in the form of `.mcp.json`."""
    permissions: Stance | PermissionSettings = "allow"
    """What an `acp` or `builtin` agent may do with its tools: one answer for all, or rules."""
    session_mode: str | None = None
    """The `acp` agent's own mode to work in. By default its choice; for a preset, one that follows `permissions`."""
    prompts: Annotated[str, AfterValidator(_absolute)] | None = None
    """The absolute path of a folder whose files replace the prompts of the same name."""
    idle_seconds: float = Field(300, ge=0, le=86_400)
    """How long an `acp` agent's process waits for the next turn before it is stopped."""

    @model_validator(mode="after")
    def _fits_executor(self) -> Self:
        if self.executor == "builtin":
            if self.command:
                raise ValueError("a `builtin` agent runs no `command`; remove it, or change `executor`")
            used = [self.model_settings(model) for model in (None, *self.models.values())]
            if not self.base_url and len({model.provider == "anthropic" for model in used}) > 1:
                raise ValueError("`models` would send one provider's `apiKey` to another; add a second agent")
        elif self.executor == "command" and (self.models or self.mcp_servers or self.instructions):
            raise ValueError("a `command` gets no `models`, `mcpServers` or `instructions`; remove them")
        elif not self.command:
            raise ValueError("`command` is missing; give the program as a list, such as [opencode, acp]")
        elif self.model or self.base_url or self.api_key:
            raise ValueError("only a `builtin` agent has `model`, `baseUrl` and `apiKey`; use `env` instead")
        return self

    @model_validator(mode="after")
    def _one_value_for_each_variable(self) -> Self:
        urls: dict[str, str] = {}
        for name, key in self.keys.items():
            if clash := {name, key.url_variable} & self.env.keys():
                raise ValueError(f"`keys` sets {min(clash)}; remove it from `env`")
            if key.url_variable in self.keys or urls.setdefault(key.url_variable, key.url) != key.url:
                raise ValueError(f"`keys` sets {key.url_variable} twice; give {name} another `urlVariable`")
        return self

    @property
    def model_choices(self) -> dict[str, str]:
        """From the name that people type to the model. The first is the default."""
        if not (self.model and self.models):
            return self.models
        default = next((name for name, model in self.models.items() if model == self.model), None)
        return {default or self.model.partition(":")[2]: self.model} | self.models

    def model_settings(self, model: str | None = None) -> ModelSettings:
        """Its problems are reported under this agent's keys, which have the same names."""
        if model and model.partition(":")[0] not in PROVIDERS:  # one of `models` may leave its provider out
            model = f"{self.model_settings().provider}:{model}"
        given = {"model": model or self.model, "baseUrl": self.base_url, "apiKey": self.api_key}
        return ModelSettings.model_validate({key: value for key, value in given.items() if value is not None})

    @property
    def permission_rules(self) -> PermissionSettings:
        given = self.permissions
        return PermissionSettings(default=given) if isinstance(given, str) else given

    @property
    def running_limit(self) -> int | None:
        return self.max_running or (ACP_MAX_RUNNING if self.executor == "acp" else None)

    @property
    def stall_limit(self) -> float | None:
        """A program that is silent until it ends is normal, so a `command` has none unless it is given one."""
        if self.stall_seconds is None:
            return None if self.executor == "command" else STALL_SECONDS
        return self.stall_seconds or None

    def terms(self, agent_id: str) -> AgentTerms:
        persona = Persona(label=self.label or agent_id, avatar_url=self.avatar_url)
        models = tuple(self.model_choices)
        return AgentTerms(
            id=agent_id, executor=self.executor, persona=persona, rerun=self.rerun, models=models
        )
