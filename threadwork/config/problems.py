"""Turns pydantic's errors into sentences with a place and a fix. No value is quoted: it may be a secret."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from threadwork.config.document import Document, Key, key_text
from threadwork.config.shapes import keys_of, shapes_at

MAX_EXPLAINED = 200  # each unknown key is looked for in every section

_LIST = "write a list, such as [a, b]"
_SECTION = "write keys under it, each as `key: value` on its own indented line"
_NUMBER = "write a plain number, such as 12 or 0.5, with no unit"
_WHOLE = "write a whole number"
_BOOLEAN = "write true or false"
_TEXT = "write one value, in quotes if it has a colon or brackets"
_FIXES = {
    "missing": "this key is missing; add it",
    "tuple_type": _LIST,
    "list_type": _LIST,
    "model_type": _SECTION,
    "dict_type": _SECTION,
    "float_parsing": _NUMBER,
    "float_type": _NUMBER,
    "int_parsing": _WHOLE,
    "int_type": _WHOLE,
    "bool_parsing": _BOOLEAN,
    "bool_type": _BOOLEAN,
    "string_type": _TEXT,
    "path_type": _TEXT,
}


def explain(error: ValidationError, model: type[BaseModel], document: Document) -> list[str]:
    found: dict[Key, list[str]] = {}
    for details in error.errors()[:MAX_EXPLAINED]:
        key, text = _explain(details, model)
        found.setdefault(key, []).append(text)
    # Each member of a union objects; the one that got furthest is the one that was meant.
    outer = {key[:length] for key in found for length in range(len(key))}
    return [
        document.problem(key, re.sub(r"(?<!\?)\Z", ".", ", or ".join(dict.fromkeys(texts))))
        for key, texts in found.items()
        if key not in outer
    ]


def _explain(details: ErrorDetails, model: type[BaseModel]) -> tuple[Key, str]:
    kind, location = details["type"], details["loc"]
    if kind == "extra_forbidden":
        section = _known_part(model, location[:-1])
        return (*section, location[-1]), _unknown_key(model, section, str(location[-1]))
    key = _known_part(model, location)
    text = _FIXES.get(kind) or details["msg"].removeprefix("Value error, ").rstrip(".")
    if kind == "value_error":
        # A check across sections has no location of its own, and starts with the key that it is about.
        first, _, rest = text.partition(" ")
        named = tuple(first.split("."))
        return (named, rest) if not key and shapes_at(model, named) else (key, text)
    if kind == "string_pattern_mismatch" and (example := _example(model, key)):
        return key, f"write it in the form of {example}"
    subject = "this name" if location[-1:] == ("[key]",) else "it"
    return key, re.sub(r"^\w+ should", f"{subject} should", text)


def _known_part(model: type[BaseModel], location: Key) -> Key:
    """Without the names of union members, which pydantic puts among the keys."""
    key: Key = ()
    for part in location:
        if shapes_at(model, (*key, part)):
            key = (*key, part)
    return key


def _example(model: type[BaseModel], key: Key) -> str | None:
    fields = (keys_of(shape).get(str(key[-1])) for shape in shapes_at(model, key[:-1]))
    return next((field.default for field in fields if field and isinstance(field.default, str)), None)


def _unknown_key(model: type[BaseModel], section: Key, name: str) -> str:
    known = {key.lower(): key for shape in shapes_at(model, section) for key in keys_of(shape)}
    if re.search("[:=]", name):
        return "unknown key; write `key: value`, with a space after the colon"
    if near := get_close_matches(name.lower(), known, n=1, cutoff=0.75):
        return f"unknown key; did you mean `{known[near[0]]}`?"
    if homes := list(_homes(model, (), name)):
        return f"unknown key here; it belongs under {' or '.join(homes)}, so check its indentation"
    return f"unknown key; the keys here are {', '.join(known.values())}"


def _homes(shape: object, section: Key, name: str) -> Iterator[str]:
    if name in keys_of(shape):
        yield key_text(section) or "no other key"
    elif isinstance(shape, type):
        for key in keys_of(shape):
            for inner in shapes_at(shape, (key,)):
                yield from _homes(inner, (*section, key), name)
