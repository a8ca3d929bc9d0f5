"""The team's ways, which agents are given: `instructions`, `skills`, `mcpServers` and `models`."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, field_validator, model_validator

from schemas.settings.base import Id, Section
from schemas.settings.variables import VariableName, VariableSettings, header_safe, server_url

MAX_INSTRUCTION_CHARS = 40_000  # of one text or file

_FILE_NAME = re.compile(r"\S+\.(md|txt)", re.IGNORECASE)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class InstructionSettings(Section):
    """`instructions: TEXT` is short for `{text: TEXT}`, and one word that ends in .md or .txt for `{file: …}`."""

    text: str | None = Field(None, max_length=MAX_INSTRUCTION_CHARS)
    """The words themselves."""
    file: Id | None = None
    """A UTF-8 file on the worker, from the config's folder. It is read for each turn."""

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, given: object) -> object:
        if isinstance(given, str):
            return {"file" if _FILE_NAME.fullmatch(given) else "text": given}
        return given

    @model_validator(mode="after")
    def _one_of_them(self) -> Self:
        if (self.text is None) == (self.file is None):
            raise ValueError("give either `text` or `file`")
        return self


class McpServerSettings(Section):
    """An entry of `.mcp.json`: a `command`, or a `url`."""

    type: Literal["stdio", "http", "streamable-http"] | None = None
    """It follows from the other keys, and may be left out."""
    command: Id | None = None
    """The program of a stdio server, which runs inside the agent's sandbox."""
    args: tuple[Annotated[str, Field(coerce_numbers_to_str=True)], ...] = ()
    """Its arguments."""
    env: dict[VariableName, VariableSettings] = Field(default_factory=dict)
    """Its variables. The agent can read them."""
    url: SecretStr | None = None
    """The address of a Streamable HTTP server, which the worker connects to. The agent never sees it."""
    headers: dict[str, Annotated[SecretStr, AfterValidator(header_safe)]] = Field(default_factory=dict)
    """What the worker adds to each request. The agent never sees them."""

    @field_validator("type", mode="before")
    @classmethod
    def _current_transport(cls, kind: object) -> object:
        if kind == "sse":
            raise ValueError("the older SSE transport is not supported; use the server's `http` address")
        return kind

    @field_validator("url")
    @classmethod
    def _address(cls, url: SecretStr | None) -> SecretStr | None:
        """A secret, since many services put the key in the address."""
        return url and SecretStr(server_url(url.get_secret_value()))

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("give either `command`, for a stdio server, or `url`")
        if self.type and (self.type == "stdio") != bool(self.command):
            raise ValueError(f"a {self.type} server needs `{'url' if self.command else 'command'}`")
        if self.url and (self.args or self.env):
            raise ValueError("only a server with `command` has `args` and `env`; use `headers`")
        if self.command and self.headers:
            raise ValueError("only a server with `url` has `headers`; use `env`")
        if wrong := [name for name in self.headers if not _HEADER_NAME.fullmatch(name)]:
            raise ValueError(f"{wrong[0]!r} cannot name a header; write it like X-Api-Key")
        return self

    @property
    def argv(self) -> tuple[str, ...]:
        return (self.command, *self.args) if self.command else ()

    def plain_headers(self) -> dict[str, str]:
        return {name: value.get_secret_value() for name, value in self.headers.items()}

    def plain_env(self) -> dict[str, str]:
        return {name: variable.reveal() for name, variable in self.env.items()}


def _server_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*", name) or len(name) > 32:
        raise ValueError(f"{name!r} cannot name a server; use up to 32 letters and digits, joined by - or _")
    if name.lower().startswith("threadwork"):
        raise ValueError("its tools would pass for Threadwork's own; give the server another name")
    return name


def _model_name(name: str) -> str:
    if not re.fullmatch(r"[^\s`]{1,64}", name):
        raise ValueError(f"{name!r} cannot be typed after `model:`; use one word of up to 64 characters")
    return name


def _named_by_themselves(given: object) -> object:
    return {str(name): name for name in given} if isinstance(given, list) else given


McpServers = dict[Annotated[Id, AfterValidator(_server_name)], McpServerSettings]
Models = Annotated[
    dict[Annotated[Id, AfterValidator(_model_name)], Id], BeforeValidator(_named_by_themselves)
]
