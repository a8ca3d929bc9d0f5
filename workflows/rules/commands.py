"""Reading typed commands, and the durations and targets that they take."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, get_args

from schemas.base import clip
from schemas.ids import ticket_id_in
from schemas.phrase import say
from schemas.ticket import TicketCard
from schemas.trigger import MAX_ARGUMENT_CHARS, Command, CommandName, Mode, Trigger

MAX_DURATION = timedelta(days=365)
MIN_PREFIX_CHARS = 4

_NAMES = "|".join(name for name in (*get_args(CommandName), "session") if name != "session_ttl")
# Any space ends the name: a Chinese keyboard types U+3000, and a phone may type U+00A0.
_COMMAND = re.compile(rf"/((?a:{_NAMES}))(?:\s+|$)", re.IGNORECASE)
_BARE_STOP = re.compile(r"(?:stop|停止?|停下)[.!\u3002\uff01]*", re.IGNORECASE | re.ASCII)
_SPAWN_OPTION = re.compile(r"(agent|thread|mode)[:=](\S{1,64})", re.IGNORECASE | re.ASCII)
_NUMBER = r"(\d{1,9}(?:\.\d{1,9})?)"
_DURATION = re.compile(rf"(?:{_NUMBER}d)?(?:{_NUMBER}h)?(?:{_NUMBER}m)?(?:{_NUMBER}s)?", re.ASCII)
_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def is_urgent(trigger: Trigger) -> bool:
    """A stop or an interrupt, which waits behind nothing."""
    return trigger.command is not None and trigger.command.name in ("stop", "interrupt")


def is_typed_command(text: str) -> bool:
    """Only our own names count, so a path such as /bin/ls stays a request."""
    return _COMMAND.match(text.lstrip()) is not None


def with_command(trigger: Trigger) -> Trigger:
    """The Trigger with the command that a person typed in it, if any. Commands always address the agent."""
    if trigger.command is not None:
        return trigger.model_copy(update={"addressed": True})
    text = trigger.text.strip()
    if trigger.kind != "message" or not trigger.by_person:
        return trigger
    if _BARE_STOP.fullmatch(text) and not trigger.aimed_elsewhere:
        return trigger.model_copy(update={"command": Command(name="interrupt"), "addressed": True})
    if match := _COMMAND.match(text):
        command, task = _parse(match[1].lower(), text[match.end() :])
        return trigger.model_copy(update={"command": command, "addressed": True, "text": task or text})
    return trigger


def _parse(name: str, rest: str) -> tuple[Command, str | None]:
    if name == "spawn":
        return _parse_spawn(rest)
    argument = clip(rest.strip(), MAX_ARGUMENT_CHARS)
    word, after = [*argument.split(maxsplit=1), "", ""][:2]
    if name == "session":
        problem = None if word.lower() == "ttl" else say("usage_session")
        return Command(name="session_ttl", duration=after or None, problem=problem), None
    if name == "handoff":
        return Command(name="handoff", agent=word or None, target=after or None), None
    return Command.model_validate({"name": name, "target": argument or None}), None


def _parse_spawn(task: str) -> tuple[Command, str | None]:
    """Options such as `agent:quick` come after the task, so that the task's own words are never taken."""
    options: dict[str, Any] = {}
    while (words := task.rsplit(maxsplit=1)) and (match := _SPAWN_OPTION.fullmatch(words[-1])):
        if match[1].lower() in options:
            break
        options[match[1].lower()] = match[2]
        task = words[0] if len(words) == 2 else ""
    thread, mode = options.get("thread", "").lower(), options.get("mode", "").lower()
    if not task.strip() or (thread and thread not in _SWITCH) or (mode and mode not in get_args(Mode)):
        return Command(name="spawn", problem=say("usage_spawn")), None
    return Command(
        name="spawn", agent=options.get("agent"), thread=_SWITCH.get(thread), mode=mode or None
    ), task


def parse_duration(text: str) -> timedelta | None:
    """`90m`, `1h30m`, `2d`, `45s` or bare hours. None if it is not one, is zero, or exceeds a year."""
    compact = "".join(text.lower().split())
    match = _DURATION.fullmatch(
        compact + "h" if compact[-1:].isdigit() and re.fullmatch(_NUMBER, compact) else compact
    )
    if match is None:
        return None
    seconds = sum(
        float(part or 0) * unit for part, unit in zip(match.groups(), (86_400, 3600, 60, 1), strict=True)
    )
    return (timedelta(seconds=seconds) or None) if seconds <= MAX_DURATION.total_seconds() else None


def format_duration(duration: timedelta) -> str:
    """Its two largest units, in the form that `parse_duration` reads."""
    left = max(1, round(duration.total_seconds()))
    if left >= 3600:
        left = round(left / 60) * 60
    parts = []
    for unit, size in (("d", 86_400), ("h", 3600), ("m", 60), ("s", 1)):
        count, left = divmod(left, size)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts[:2])


def match_target(target: str, cards: Sequence[TicketCard], place: str) -> list[TicketCard]:
    """The Tickets that a target means: the best kind of match wins, then this place, then being open."""
    wanted = target.lower()
    for matches in (
        [card for card in cards if card.id == ticket_id_in(target)],
        [
            card
            for card in cards
            if card.place == place and str(card.number or "") == wanted.removeprefix("#")
        ],
        [card for card in cards if card.label.lower() == wanted],
        [card for card in cards if len(wanted) >= MIN_PREFIX_CHARS and card.id.startswith(wanted)],
    ):
        if matches:
            here = [card for card in matches if card.place == place] or matches
            return [card for card in here if card.open] or here
    return []
