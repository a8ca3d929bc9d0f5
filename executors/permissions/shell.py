"""Takes a shell command apart, with tree-sitter's grammar for bash.

The grammar is made for editors, and reads some lines otherwise than a shell does. So only the plain forms
count as understood.
"""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

MAX_CHARS = 50_000
MAX_NESTED_SHELLS = 3
SHELLS = frozenset({"sh", "bash", "dash", "zsh"})

_BASH = Language(tree_sitter_bash.language())
_PLAIN = frozenset(
    """program list pipeline subshell compound_statement negated_command redirected_statement comment
    command command_name variable_assignment variable_name special_variable_name
    word number string string_content raw_string concatenation simple_expansion command_substitution
    file_redirect herestring_redirect
    heredoc_redirect heredoc_start heredoc_body heredoc_content heredoc_end""".split()  # noqa: SIM905
)
# Where the two are known to differ.
_ODD = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]|(?<! )\\\n|\n[ \t]*\\|(?<!\w)\\[ \t]")
_COMPUTED = re.compile(r"[$`*?\[{]")
_HARMLESS_FILES = ("/dev/null", "/dev/stdout", "/dev/stderr")

Words = tuple[str, ...]


@dataclass
class Script:
    commands: list[Words] = field(default_factory=list)  # each with the variables that are set before it
    written: list[str] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    understood: bool = True  # otherwise it may do more than the above


def parse(text: str, depth: int = 0) -> Script:
    if len(text) > MAX_CHARS or depth > MAX_NESTED_SHELLS:
        return Script(understood=False)
    root = Parser(_BASH).parse(text.encode(errors="replace")).root_node
    script, nodes = Script(understood=not (root.has_error or _ODD.search(text))), [root]
    while nodes:
        node = nodes.pop()
        nodes += reversed(node.named_children)
        script.understood &= _is_plain(node)
        if node.type == "command":
            _add_command(script, node, depth)
        elif node.type == "file_redirect":
            _add_redirect(script, node)
    # After a `cd`, a relative path is not the one that the rules would be asked about.
    moves = any(words[0] in ("cd", "pushd") for words in script.commands)
    script.understood &= bool(script.commands) and not (moves and (script.written or script.read))
    return script


def script_in(words: Words) -> str | None:
    """What a command such as `bash -lc SCRIPT` runs."""
    is_shell = len(words) >= 3 and PurePosixPath(words[0]).name in SHELLS
    return words[2] if is_shell and re.fullmatch(r"-[a-z]*c", words[1]) else None


def _is_plain(node: Node) -> bool:
    match node.type:
        case "expansion":  # `${NAME}`, and none of the forms that assign or run something
            return bool(re.fullmatch(r"\$\{\w+\}", _text(node)))
        case "variable_assignment":  # alone, it changes what later commands do
            return node.parent is not None and node.parent.type == "command"
        case "file_descriptor":
            return _text(node).isdecimal()
        case "compound_statement":
            return _text(node).startswith("{")
        case "command_substitution":  # within backticks, a backslash can nest another
            return not (_text(node).startswith("`") and "\\" in _text(node))
        case "heredoc_redirect":
            return _is_plain_heredoc(node)
    return node.type in _PLAIN


def _is_plain_heredoc(node: Node) -> bool:
    parts = {child.type: _text(child) for child in node.named_children}
    start, body = parts.get("heredoc_start", ""), parts.get("heredoc_body", "")
    name = start.strip("'\"")
    if "argument" in map(node.field_name_for_child, range(node.child_count)):
        return False
    ends_once = _text(node).endswith(f"\n{name}") and name not in body.split("\n")
    return ends_once and (name != start or not re.search(r"[$`\\]", body))


def _add_command(script: Script, node: Node, depth: int) -> None:
    words = tuple(_word(it) for it in node.named_children if not it.type.endswith("_redirect"))
    name = node.child_by_field_name("name")
    script.understood &= name is not None and not _COMPUTED.search(_text(name))
    if words:
        script.commands.append(words)
    if (inner := script_in(words)) is not None:
        found = parse(inner, depth + 1)
        script.commands += found.commands
        script.written += found.written
        script.read += found.read
        script.understood &= found.understood


def _add_redirect(script: Script, node: Node) -> None:
    operator = next((it.type for it in node.children if not it.is_named), "")
    targets = node.children_by_field_name("destination")
    if len(targets) != 1 or _COMPUTED.search(_text(targets[0])):  # a second is really the command's argument
        script.understood = False
    elif not (operator in (">&", "<&") and targets[0].type == "number"):
        path = _word(targets[0])
        if path not in _HARMLESS_FILES:
            (script.read if operator == "<" else script.written).append(path)


def _word(node: Node) -> str:
    """Without its quotes. What the shell would expand stays as it is written."""
    try:
        [word] = shlex.split(_text(node))
    except ValueError:
        return _text(node)
    return word


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
