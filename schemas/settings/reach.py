"""What an agent can reach: `keys` and `egress`."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr, field_validator

from schemas.settings.base import Section
from schemas.settings.variables import VariableName, header_safe, server_url

_HOST = re.compile(r"(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*(:[1-9]\d{0,4})?", re.ASCII)


class KeySettings(Section):
    value: Annotated[SecretStr, AfterValidator(header_safe)]
    """The real key, which stays in the worker."""
    url: Annotated[str, AfterValidator(server_url)]
    """The only address that gets it, with the paths below. It may be a private one."""
    url_variable: VariableName
    """The variable in which the agent gets a loopback address that stands for `url`."""

    @field_validator("url")
    @classmethod
    def _base_url(cls, url: str) -> str:
        if "?" in url:
            raise ValueError("the agent adds its own path to this address; remove the part from `?` on")
        return url.rstrip("/")

    @property
    def path(self) -> str:
        return urlsplit(self.url).path


def host_pattern(text: str) -> str:
    if not _HOST.fullmatch(pattern := text.lower().removesuffix(".")):
        raise ValueError(
            f'{text!r} is not a host; write it like docs.example.com, "*.example.com" or example.com:443'
        )
    return pattern


Egress = tuple[Annotated[str, AfterValidator(host_pattern)], ...]
