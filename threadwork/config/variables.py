"""`${NAME}` in the config's values, from the environment or a `.env` file."""

import io
import os
import re
from functools import cached_property
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from threadwork.config.document import CURLY_QUOTED, MAX_CHARS, read_text

_REFERENCE = re.compile(r"\$\$\{|\$\{(?:(?P<name>[A-Za-z_][A-Za-z0-9_]*)\})?")
_SECRET_NAME = re.compile(r"token|secret|passw|credential|(key|pass|pwd|auth|(?<![a-z])pat)(?![a-z])", re.I)
_INVISIBLE = re.compile("[\u00a0\u200b\u2060\ufeff]")  # copied from a web page along with a token


class BadReference(Exception):
    """Its message names the cause and the fix."""


class Unset(BadReference):
    pass


def names_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


class Variables:
    """The file's values stay here: in os.environ every child process would inherit them."""

    def __init__(self, env_file: Path) -> None:
        self._env_file = env_file
        self._chars = 0
        self.secrets: set[str] = set()

    def substitute(self, text: str, *, secret: bool) -> str:
        def replace(match: re.Match[str]) -> str:
            if match[0] == "$${":
                return "${"
            if not (name := match["name"]):
                raise BadReference("write a variable as ${NAME}, with no default, or $${ for a literal ${.")
            value = os.environ.get(name) or self._from_file(name)
            self._chars += len(value)
            if self._chars > MAX_CHARS:
                raise BadReference(
                    f"variables stand for more than {MAX_CHARS:,} characters in all; use fewer."
                )
            if secret or names_secret(name):
                self.secrets.add(value)
            return value

        return _REFERENCE.sub(replace, text)

    def in_file(self, name: str) -> set[str | None]:
        return {entry.value for entry in self._entries if entry.key == name}

    @cached_property
    def _entries(self) -> list[Binding]:
        text = read_text(self._env_file) if self._env_file.is_file() else ""
        return list(parse_stream(io.StringIO(text, newline=None)))

    def _from_file(self, name: str) -> str:
        """Other programs may share the file, so only what concerns this variable is an error."""
        entries = [entry for entry in self._entries if entry.key == name]
        if len({entry.value for entry in entries}) > 1:
            lines = " and ".join(str(_line(entry)) for entry in entries)
            raise BadReference(f"{name} differs on lines {lines} of {self._env_file}; keep one.")
        if entries and (value := entries[0].value):
            place = f"{self._env_file}:{_line(entries[0])}"
            if "${" in value:
                raise BadReference(f"{name} refers to another variable at {place}; write its value out.")
            if CURLY_QUOTED.fullmatch(value):
                raise BadReference(f'{name} is in curly quotes at {place}; use straight ones (").')
            if hidden := _INVISIBLE.search(value):
                raise BadReference(f"{name} has an invisible U+{ord(hidden[0]):04X} at {place}; retype it.")
            return value
        if broken := next((e for e in self._entries if e.error and name in e.original.string), None):
            raise BadReference(f"cannot read {name} at {self._env_file}:{_line(broken)}; write {name}=value.")
        state = "empty" if entries or name in os.environ else "not set"
        raise Unset(f"{name} is {state}; export it, or put {name}=value in {self._env_file}.")


def _line(entry: Binding) -> int:
    """The parser counts an entry from the blank lines before it."""
    text = entry.original.string
    return entry.original.line + text[: len(text) - len(text.lstrip())].count("\n")
