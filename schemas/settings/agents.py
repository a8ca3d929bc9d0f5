"""`agents`."""

from pathlib import PurePosixPath
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, ValidationInfo, field_validator, model_validator

from schemas.settings.base import Id, Seconds, Section
from schemas.ticket import AgentTerms
from schemas.write import Persona


def _variable_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f"{name!r} cannot name a variable; use letters, digits and underscores")
    if name == "HOME" or name.startswith("THREADWORK_"):
        raise ValueError(f"{name} is set by Threadwork; to bring a login along, use `homeFiles`")
    return name


def _home_file(text: str) -> str:
    path = PurePosixPath(text.removeprefix("~/"))
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError(f"{text!r} is not inside the home directory; write it like ~/.codex/auth.json")
    return str(path)


class VariableSettings(Section):
    """`NAME: text` is short for `NAME: {value: text}`."""

    secret: bool = True
    """Whether the value is masked wherever the agent repeats it."""
    value: str | SecretStr
    """What the variable holds."""
    description: str = ""
    """What it is for. An `acp` agent is told of the variables that have one."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, given: object) -> object:
        return given if isinstance(given, dict) else {"value": given}

    @field_validator("value", mode="plain", json_schema_input_type=str)
    @classmethod
    def _hidden(cls, value: object, info: ValidationInfo) -> str | SecretStr:
        if isinstance(value, SecretStr):
            return value
        if type(value) not in (str, int) or "\0" in str(value):
            raise ValueError("a variable holds text; put the value in quotes")
        return SecretStr(str(value)) if info.data.get("secret", True) else str(value)

    def reveal(self) -> str:
        return self.value if isinstance(self.value, str) else self.value.get_secret_value()


class AgentSettings(Section):
    executor: Literal["command", "acp"]
    """How the agent is run."""
    command: tuple[Id, ...] = ()
    """The program and its arguments. No shell reads them."""
    label: str | None = Field(None, min_length=1, max_length=80)
    """The name that people see. By default the agent's id."""
    avatar_url: str | None = None
    """The picture of its persona."""
    allow_from: tuple[Id, ...] | None = None
    """Narrows who may use this agent, among those whom the Source admits."""
    allow_agents: tuple[Id, ...] = ()
    """Other agents that it may spawn; `*` is any."""
    rerun: bool = False
    """Whether a `command` that a crash cut off is safe to run again."""
    timeout_seconds: Seconds = 3600
    """The longest that one turn may take."""
    prepare: str | None = None
    """A shell command that fills a Ticket's empty directory before its first turn, such as a `git clone`."""
    prepare_timeout_seconds: Seconds = 600
    """The longest that `prepare` may take."""
    env: dict[Annotated[str, AfterValidator(_variable_name)], VariableSettings] = Field(default_factory=dict)
    """Variables for the agent and for `prepare`. Of the worker's own they get only the path and locale."""
    home_files: tuple[Annotated[str, AfterValidator(_home_file)], ...] = ()
    """Files to copy from the worker's home directory into each Ticket's, such as the agent's login."""
    permissions: Literal["allow", "deny"] = "allow"
    """The answer when an `acp` agent asks whether it may use a tool."""
    idle_seconds: float = Field(300, ge=0, le=86_400)
    """How long an `acp` agent's process waits for the next turn before it is stopped."""

    @model_validator(mode="after")
    def _has_command(self) -> Self:
        if not self.command:
            raise ValueError("`command` is missing; give the program as a list, such as [opencode, acp]")
        return self

    def terms(self, agent_id: str) -> AgentTerms:
        persona = Persona(label=self.label or agent_id, avatar_url=self.avatar_url)
        return AgentTerms(id=agent_id, executor=self.executor, persona=persona, rerun=self.rerun)
