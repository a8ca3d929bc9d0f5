"""What `permissions` says of an Action. No I/O, but for following a path's links."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from schemas.permission import MAX_GRANT_CHARS, MAX_GRANTS_CHARS, Action, ActionKind
from schemas.settings.permissions import PermissionSettings, Stance

MAX_SUBCOMMANDS = 2  # as in `npm run test`

# They run the command that is among their arguments.
_WRAPPERS = frozenset(
    {"command", "doas", "env", "eval", "exec", "find", "nice", "nohup", "sudo", "time", "timeout", "xargs"}
)
# With other arguments these do something else altogether, so a grant covers only the same command.
_OPEN_ENDED = re.compile(
    r"(ba|da|z)?sh|python[\d.]*|node|deno|bun|perl|ruby|php|g?awk|sed|source|\.|"
    r"rm|mv|cp|dd|ln|tee|chmod|chown|kill|p?kill(all)?|curl|wget|ssh|scp|rsync|npx|uvx?|docker|kubectl"
)
_ASSIGNMENT = re.compile(r"\w+=.*", re.DOTALL)
_GAP = "\0"  # between words, so that a quoted space is none


class Part(NamedTuple):
    """One thing that an Action does."""

    kind: ActionKind
    words: tuple[str, ...]  # a command's; otherwise one subject, or none where that is not known


class Judgement(NamedTuple):
    stance: Stance
    rule: str | None = None  # that denies it
    grants: tuple[str, ...] = ()  # what "Allow for this task" would add


def judge(action: Action, settings: PermissionSettings, granted: Sequence[str], work: Path) -> Judgement:
    if settings.stance == "allow":
        return Judgement("allow")
    parts, understood = _parts(action, work)
    for rule in settings.deny:
        if rule == action.kind or any(_denies(rule, part, work) for part in parts):
            return Judgement("deny", rule)
    if understood:
        left = _not_allowed(parts, settings.allow, work)
        stance = settings.default if left else "allow"
    else:
        left, stance = [], _of_unknown(action.kind, settings)
    if stance != "ask":  # a grant only saves a question, since it may be from before a hand-over
        return Judgement(stance)
    if action.same_call in granted:
        return Judgement("allow")
    if not understood:
        by_kind = action.kind in granted and not _has_patterns(action.kind, settings.deny)
        return Judgement("allow") if by_kind else Judgement("ask", grants=(action.same_call,))
    if not (left := _not_allowed(left, granted, work)):
        return Judgement("allow")
    grants = tuple(dict.fromkeys(filter(None, map(_grant, left))))
    fits = len("".join(grants)) <= MAX_GRANTS_CHARS and all(map(_grant, left))
    return Judgement("ask", grants=grants if fits else (action.same_call,))


def relative(path: str, work: Path) -> str:
    """Inside the working directory; any other stays absolute."""
    real = Path(os.path.realpath(work / path.replace("\0", "")))
    inside = real.is_relative_to(work) and not path.startswith("~")
    return str(real.relative_to(work)) if inside else path if path.startswith("~") else str(real)


def _not_allowed(parts: Sequence[Part], rules: Sequence[str], work: Path) -> list[Part]:
    return [part for part in parts if not any(_allows(rule, part, work) for rule in rules)]


def _of_unknown(kind: ActionKind, settings: PermissionSettings) -> Stance:
    """Where a pattern would have decided, a person does."""
    if _has_patterns(kind, settings.deny):
        return "ask"
    if kind in settings.allow or settings.default == "allow":
        return "allow"
    return "ask" if _has_patterns(kind, settings.allow) else settings.default


def _has_patterns(kind: ActionKind, rules: Sequence[str]) -> bool:
    return any(rule.startswith(f"{kind}:") for rule in rules)


def _parts(action: Action, work: Path) -> tuple[list[Part], bool]:
    """And whether they are all that it does."""
    if not action.subjects:
        return [], False
    if action.kind in ("read", "edit"):
        return [Part(action.kind, (relative(path, work),)) for path in action.subjects], True
    if action.kind != "shell":
        return [Part(action.kind, (subject,)) for subject in action.subjects], True
    from executors.permissions import shell  # only agents with rules need the parser

    script = shell.parse(action.subjects[0])
    parts = [Part("shell", words) for words in script.commands]
    parts += [Part("edit", (relative(path, work),)) for path in script.written]
    parts += [Part("read", (relative(path, work),)) for path in script.read]
    return parts, script.understood


def _allows(rule: str, part: Part, work: Path) -> bool:
    kind, _, pattern = rule.partition(":")
    if kind != part.kind:
        return False
    if kind == "shell":
        return not pattern or _is_command(pattern, part.words)
    if kind in ("read", "edit") and pattern.startswith("/"):
        return _is_like(pattern, str(work / part.words[0])) and not part.words[0].startswith("~")
    return _is_like(pattern or "*", part.words[0]) and not _is_outside(part)


def _denies(rule: str, part: Part, work: Path) -> bool:
    kind, _, pattern = rule.partition(":")
    if kind != part.kind or not pattern:
        return kind == part.kind
    if kind == "shell":
        return any(_is_command(pattern, words) for words in _spellings(part.words))
    return _allows(rule, part, work) or _is_like(pattern, part.words[0])


def _is_outside(part: Part) -> bool:
    return part.kind in ("read", "edit") and part.words[0].startswith(("/", "~"))


def _spellings(words: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """`CI=1 sudo /bin/rm -rf x` is still `rm -rf x`."""
    yield words
    start = sum(1 for _ in takewhile(_ASSIGNMENT.fullmatch, words))
    wrapped = any(PurePosixPath(name).name in _WRAPPERS for name in words[start : start + 1])
    for at in range(start, len(words))[: None if wrapped else 1]:
        yield (PurePosixPath(words[at]).name, *words[at + 1 :])


def _is_command(pattern: str, words: tuple[str, ...]) -> bool:
    wanted, given = _GAP.join(shlex.split(pattern)), _GAP.join(words)
    return _is_like(wanted, given) or _is_like(wanted.removesuffix(f"{_GAP}*"), given)


def _is_like(pattern: str, text: str) -> bool:
    """Only `*` is special."""
    return fnmatchcase(text, re.sub(r"[\[?]", r"[\g<0>]", pattern))


def _grant(part: Part) -> str | None:
    """None: no rule would say just that."""
    if part.kind == "shell":
        rule = _command_grant(part.words)
    elif part.kind == "fetch":
        site = re.match(r"https?://[\w.:-]+(?=/|$)", part.words[0])
        rule = f"fetch:{site[0]}/*" if site else None
    elif part.kind == "tool" or _is_outside(part):
        rule = None if re.search(r"^~|\*", part.words[0]) else f"{part.kind}:{part.words[0]}"
    else:
        rule = part.kind
    return rule if rule and len(rule) <= MAX_GRANT_CHARS and rule.isprintable() and "`" not in rule else None


def _command_grant(words: tuple[str, ...]) -> str | None:
    program, name = words[0], PurePosixPath(words[0]).name
    subcommands = list(takewhile(re.compile("[a-z][a-z-]*").fullmatch, words[1 : 1 + MAX_SUBCOMMANDS]))
    open_ended = name in _WRAPPERS or _OPEN_ENDED.fullmatch(name) or _ASSIGNMENT.fullmatch(program)
    if open_ended or (name == "git" and not subcommands):
        return None if re.search("[*$]", "".join(words)) else f"shell:{shlex.join(words)}"
    return f"shell:{shlex.join([program, *subcommands])} *"
