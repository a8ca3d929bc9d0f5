"""An OpenClaw config that remembers what was taken from it, so that the rest can be listed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

from threadwork.errors import UserError

Path = tuple[str | int, ...]
Tree = dict[str, Any]

NO_COUNTERPART = "Threadwork has no such setting, or another key overrides it."
NAME = r"[A-Z_][A-Z0-9_]*"
_NO_REFERENCE = re.compile(rf"(?<!\$)\$\{{(?!{NAME}\}})")  # OpenClaw reads this as plain text


@dataclass
class Findings:
    taken: set[Path] = field(default_factory=set)
    reasons: dict[Path, str] = field(default_factory=dict)  # for what was looked at and left
    variables: dict[str, str] = field(default_factory=dict)  # those that we made up, and where each value is
    advice: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Node:
    """A value in the config. One that is absent holds None, and so do its children."""

    value: Any
    findings: Findings
    path: Path = ()

    def __getitem__(self, name: str) -> "Node":
        return Node((self._expect(dict, "an object") or {}).get(name), self.findings, (*self.path, name))

    def __bool__(self) -> bool:
        return self.value is not None

    @property
    def key(self) -> str:
        return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path)[1:]

    def entries(self) -> dict[str, "Node"]:
        return {name: self[name] for name in self._expect(dict, "an object") or {}}

    def items(self) -> list["Node"]:
        values = self._expect(list, "a list") or []
        return [Node(value, self.findings, (*self.path, index)) for index, value in enumerate(values)]

    def text(self) -> str:
        return str(self.value) if type(self.value) is int else self._expect(str, "text") or ""

    def is_off(self) -> bool:
        return self._expect(bool, "true or false") is False

    def _expect(self, kind: type, words: str) -> Any:
        """Guessing at a value of the wrong shape could overlook a restriction."""
        if self and not isinstance(self.value, kind):
            raise UserError(f"{self.key or 'The config'} is not {words}; correct it, and import again.")
        return self.value

    def take(self) -> "Node":
        self.findings.taken.add(self.path)
        return self

    def leave(self, reason: str) -> None:
        self.findings.reasons.setdefault(self.path, reason)

    def advise(self, text: str) -> None:
        if text not in self.findings.advice:
            self.findings.advice.append(text)

    def carry(self, into: Tree, key: str, model: type[BaseModel]) -> None:
        """Copy the value, unless the section has that key already or would then not load."""
        if not self:
            return
        if key in into:
            self.leave(f"Another key has set {key}.")
            return
        value = escaped(self.value) if isinstance(self.value, str) else self.value
        try:
            model.model_validate(into | {key: value})
        except ValidationError as error:
            self.leave(f"It does not fit {key}: {error.errors()[0]['msg']}.")
        else:
            into[key] = value
            self.take()

    def secret(self, suggestion: str) -> str:
        """A `${NAME}` reference: the config's own where it has one. The secret itself is never copied."""
        self.take()
        given = self.value
        if isinstance(given, dict) and given.get("source") == "env":
            given = f"${{{given.get('id')}}}"
        if isinstance(given, str) and re.fullmatch(rf"\$\{{{NAME}\}}", given):
            return given
        name, where = re.sub(r"[^A-Z0-9]", "_", suggestion.upper()), self.key if self else ""
        name = f"_{name}" if name[0].isdigit() else name
        while self.findings.variables.setdefault(name, where) != where:
            name += "_2"
        return f"${{{name}}}"

    def children(self) -> list["Node"]:
        with suppress(UserError):
            return self.items() if isinstance(self.value, list) else list(self.entries().values())
        return []

    def leftovers(self) -> Iterator[tuple[str, str]]:
        """The widest keys of which nothing was taken, each with the reason. Never a value."""
        taken, reasons, depth = self.findings.taken, self.findings.reasons, len(self.path)
        if self.path in taken or self.value in (None, {}, []):
            return
        if self.path in reasons:
            yield self.key, reasons[self.path]
        elif not self.path or any(path[:depth] == self.path for path in (*taken, *reasons)):
            for child in self.children():
                yield from child.leftovers()
        else:
            yield self.key, NO_COUNTERPART


def escaped(text: str) -> str:
    return _NO_REFERENCE.sub("$${", text)
