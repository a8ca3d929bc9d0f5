"""From OpenClaw's config file to the text of ours, and what a person still has to see to."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import json5
import yaml
from pydantic import ValidationError

from schemas.settings.root import SessionSettings, Settings
from threadwork.config.document import MAX_DEPTH, MAX_VALUES, read_text
from threadwork.errors import UserError
from threadwork.openclaw.agents import agents_of
from threadwork.openclaw.channels import section_of, thread_bindings_of
from threadwork.openclaw.chats import CHATS
from threadwork.openclaw.reading import NAME, Findings, Node, Tree

# Brackets and commas, outside strings and comments.
_STRUCTURE = re.compile(
    r"""(["'])(?:\\.|(?!\1).)*+.?|//[^\n]*|/\*.*?(?:\*/|\Z)|(?P<mark>[\[\]{},])""", re.DOTALL
)
_STAND_INS = {"appToken": "xapp-0", "botToken": "xoxb-0"}


@dataclass(frozen=True)
class Conversion:
    text: str
    variables: dict[str, str]  # each that the text refers to, and the key that had its value, if one did
    left: list[tuple[str, str]]  # each key that was not carried over, and why
    advice: list[str]


def convert(path: Path) -> Conversion:
    findings = Findings()
    try:
        root = Node(json5.loads(_bounded_text(path)), findings)
        _refuse_includes(root)
    except (ValueError, RecursionError) as error:
        cause = str(error).replace("<string>:", "line ")
        raise UserError(f"{path} is not JSON5 ({cause}); correct it, and import again.") from None
    tree = _tree(root)
    try:
        Settings.model_validate(_with_stand_in_tokens(tree))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise UserError(
            f"{path} gives no valid {key} ({first['msg']}); correct it, and import again."
        ) from None
    text = yaml.safe_dump(tree, sort_keys=False, allow_unicode=True)
    names = re.findall(rf"(?<!\$)\$\{{({NAME})\}}", text)
    variables = {name: findings.variables.get(name, "") for name in names}
    root["env"].leave("Put the variables listed above in .env, and an agent's own under its `env`.")
    return Conversion(text, variables, list(root.leftovers()), findings.advice)


def _with_stand_in_tokens(value: Any, key: str = "") -> Any:
    """Slack's tokens are checked for their form, which a variable's name does not have."""
    if isinstance(value, dict):
        return {name: _with_stand_in_tokens(item, name) for name, item in value.items()}
    return _STAND_INS.get(key, value)


def _bounded_text(path: Path) -> str:
    """The parser recurses, and is slow."""
    text, depth = read_text(path), 0
    marks = [found["mark"] for found in _STRUCTURE.finditer(text) if found["mark"]]
    if len(marks) > MAX_VALUES:
        raise UserError(
            f"{path} has more than {MAX_VALUES} values; import a copy without the largest sections."
        )
    for mark in marks:
        depth += (mark in "[{") - (mark in "]}")
        if depth > MAX_DEPTH:
            raise UserError(f"{path} is nested more than {MAX_DEPTH} levels deep; check the brackets.")
    return text


def _tree(root: Node) -> Tree:
    agents = agents_of(root)
    session, limits = thread_bindings_of(root["session"]), root["agents"]["defaults"]["subagents"]
    limits["maxSpawnDepth"].carry(session, "maxSpawnDepth", SessionSettings)
    limits["maxChildrenPerAgent"].carry(session, "maxChildren", SessionSettings)
    channels = {chat.kind: found for chat in CHATS if (found := section_of(root, chat, agents))}
    sections = {"agents": agents, "session": session, "channels": channels}
    return {name: section for name, section in sections.items() if section}


def _refuse_includes(node: Node) -> None:
    """What another file holds could narrow who is admitted."""
    if node.path[-1:] == ("$include",):
        raise UserError(f"{node.key} brings in another file; paste its content into a copy, and import that.")
    for child in node.children():
        _refuse_includes(child)
