"""Reads YAML as text, lists and mappings, and remembers the line of every key.

YAML's own guesses at types are left out: they turn `off` into False, `0123` into 83 and `12:30` into 750.
The settings models know what each key should be, and convert its text.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from types import EllipsisType

import yaml

from schemas.base import scrub
from threadwork.errors import UserError

MAX_FILE_BYTES = 256 * 1024
MAX_DEPTH = 20
MAX_VALUES = 20_000  # counted with aliases expanded, since a few of those can stand for billions
MAX_CHARS = 2**20  # of all keys and values, likewise, and again of what variables stand for

Key = tuple[str | int, ...]
Tree = str | list["Tree"] | dict[str, "Tree"] | EllipsisType | None  # `...` is a value left blank

_NOT_TEXT: dict[str, Tree] = {"": ..., "~": None, "null": None, "Null": None, "NULL": None}
_MERGE = "<<"
# What copying from a web page or a word processor leaves, and YAML would take for part of a value.
_NO_BREAK_SPACE = re.compile(r"^[ -]*([\w.]+: *)?\u00a0", re.MULTILINE)
CURLY_QUOTED = re.compile("[\u201c\u2018][^\u201c\u2018]*[\u201d\u2019]")


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise UserError(f"{path} is larger than {MAX_FILE_BYTES // 1024} KiB; is it the right file?")
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise UserError(f"Cannot read {path} ({error.strerror}); check its path and permissions.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}:{line}: this is not UTF-8; save the file as UTF-8.") from None
    return text


def key_text(key: Key) -> str:
    # With no space after its colon, `token:abc` is one key, and the rest of it may be a secret.
    parts = (f"[{p}]" if isinstance(p, int) else "." + re.sub(r"(?s)([:=\s]).+", r"\1...", p) for p in key)
    return "".join(parts).removeprefix(".")


@dataclass
class Document:
    path: Path
    tree: Tree
    lines: dict[Key, int]

    def problem(self, key: Key, text: str) -> str:
        """Places a sentence at the key's line or, if the file lacks the key, at its section's."""
        line = next((self.lines[key[:n]] for n in range(len(key), 0, -1) if key[:n] in self.lines), None)
        place = f"{self.path}:{line}" if line else str(self.path)
        return ": ".join(filter(None, (place, key_text(key), text)))


def read_document(path: Path) -> Document:
    text = read_text(path)
    if match := _NO_BREAK_SPACE.search(text):
        line = text.count("\n", 0, match.end()) + 1
        raise UserError(f"{path}:{line}: replace the no-break space (U+00A0) with an ordinary one.")
    document = Document(path, ..., {})
    try:
        _check_events(path, text)
        if root := yaml.compose(text, yaml.BaseLoader):
            document.tree = _Builder(document).build(root, ())
    except yaml.MarkedYAMLError as error:
        raise UserError(_syntax_problem(path, text, error)) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise UserError(
            f"{path}:{line}: remove the control character U+{error.character:04X}, and save as UTF-8."
        ) from None
    except (ValueError, OverflowError):  # the scanner leaves the range of an escape to chr()
        raise UserError(f"{path}: not valid YAML: a \\U escape names no character; correct it.") from None
    return document


def _check_events(path: Path, text: str) -> None:
    """Runs before composing, which recurses without a limit and drops tags silently."""
    depth = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        assert event.start_mark is not None
        place = f"{path}:{event.start_mark.line + 1}"
        if depth > MAX_DEPTH:
            raise UserError(f"{place}: nested more than {MAX_DEPTH} levels deep; check the brackets.")
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise UserError(f"{place}: YAML tags are not read; put quotes around a value that starts with !.")


def _syntax_problem(path: Path, text: str, error: yaml.MarkedYAMLError) -> str:
    """In our own words: the parser's would quote the file, secrets included."""
    mark, begun = error.problem_mark, error.context_mark
    assert mark is not None
    problem, context = error.problem or "", error.context or ""
    if begun and ("quoted scalar" in context or "simple key" in context):
        mark = begun
    if "\\t" in problem:
        fix = "replace the tab with spaces"
    elif "'`'" in problem:
        fix = "remove the Markdown fence, or put quotes around a value that starts with a backtick"
    elif "another document" in problem:
        fix = "a second document starts here; remove the ---"
    elif "alias" in problem + context or "anchor" in context:
        fix = "* and & start an alias and an anchor; check the name, or put quotes around the value"
    elif "escape" in problem:
        fix = "a backslash inside double quotes starts an escape; use single quotes"
    elif "quoted scalar" in context:
        fix = "close the quote that opens here"
    elif text[: mark.index + 1].endswith("${"):
        fix = 'inside [] or {}, a variable needs quotes: "${NAME}"'
    elif begun and "flow" in context:
        fix = f"check the commas and the closing bracket of what opens on line {begun.line + 1}"
    else:
        fix = "check the indentation and the space after each key's colon, and quote values with punctuation"
    return f"{path}:{mark.line + 1}: not valid YAML: {fix}."


class _Builder:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._values = self._chars = 0

    def build(self, node: yaml.Node, key: Key) -> Tree:
        self._values += 1
        if self._values > MAX_VALUES:
            raise self._error(key[:1], f"more than {MAX_VALUES} values, aliases included; use fewer.")
        if len(key) > MAX_DEPTH:
            raise self._error(key[:1], f"aliases nest more than {MAX_DEPTH} levels deep; write them out.")
        if isinstance(node, yaml.ScalarNode):
            self._check(node, key)
            if node.style is None and CURLY_QUOTED.fullmatch(node.value):
                raise self._error(key, 'these are curly quotes; use straight ones (").')
            return _NOT_TEXT.get(node.value, node.value) if node.style is None else str(node.value)
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key)
        for index, item in enumerate(node.value):
            self._document.lines[*key, index] = item.start_mark.line + 1
        return [self.build(item, (*key, index)) for index, item in enumerate(node.value)]

    def _mapping(self, node: yaml.MappingNode, key: Key) -> Tree:
        found: dict[str, Tree] = {}
        for name, value in node.value:
            if not isinstance(name, yaml.ScalarNode):
                raise self._error(key, "a key is a list or a mapping; put quotes around it.")
            self._check(name, key)
            here = (*key, name.value)
            first = self._document.lines.get(here)
            self._document.lines[here] = name.start_mark.line + 1
            if name.value in found:
                raise self._error(here, f"already set on line {first}; keep one of the two.")
            found[name.value] = self.build(value, here)
        merged = found.pop(_MERGE, {})
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise self._error((*key, _MERGE), "only mappings can be merged; give the alias of one.")
            found |= {name: value for name, value in defaults.items() if name not in found}
        return found

    def _check(self, node: yaml.ScalarNode, key: Key) -> None:
        if scrub(node.value) != node.value:  # it would load, and then fit no payload or argument
            raise self._error(
                key, "an escape here is a NUL or half of a character; write the character itself."
            )
        self._chars += len(node.value)
        if self._chars > MAX_CHARS:
            raise self._error(key[:1], f"more than {MAX_CHARS:,} characters, aliases included; use fewer.")

    def _error(self, key: Key, text: str) -> UserError:
        return UserError(self._document.problem(key, text))
