"""Variables, addresses and headers, as several of an agent's settings have them."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr, ValidationInfo, field_validator, model_validator

from schemas.settings.base import Section


def _variable_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError(f"{name!r} cannot name a variable; use letters, digits and underscores")
    if name == "HOME" or name.startswith("THREADWORK_"):
        raise ValueError(f"{name} is set by Threadwork; to bring a login along, use `homeFiles`")
    return name


VariableName = Annotated[str, AfterValidator(_variable_name)]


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


def server_url(url: str) -> str:
    parts = urlsplit(url)
    plain = url.isascii() and url.isprintable() and " " not in url and "#" not in url
    if not (plain and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0):
        raise ValueError("this is not an address; write it like https://api.example.com/v1")
    if parts.username or parts.password:
        raise ValueError("a login cannot be part of the address; it goes in a header")
    return url


def header_safe(secret: SecretStr) -> SecretStr:
    """A key that was pasted or read from a file often ends in a line break."""
    text = secret.get_secret_value().strip()
    if not (text and text.isascii() and text.isprintable()):
        raise ValueError("this goes in a header, so it must be one line of ASCII that is not empty")
    return SecretStr(text)
