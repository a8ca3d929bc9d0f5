"""Reading typed commands, and the durations and targets that they take."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from difflib import SequenceMatcher
from typing import get_args

from schemas.base import clip
from schemas.ids import ticket_id_in
from schemas.phrase import Phrase, say
from schemas.ticket import TicketCard
from schemas.trigger import MAX_ARGUMENT_CHARS, Command, CommandName, Mode, Option, OptionName, Trigger

MAX_DURATION = timedelta(days=365)
MIN_PREFIX_CHARS = 4
NEAR, VERY_NEAR = 0.75, 0.9  # as difflib measures it

_NAMES = "|".join(name for name in (*get_args(CommandName), "session") if name != "session_ttl")
# Any space ends the name: a Chinese keyboard types U+3000, and a phone may type U+00A0.
_COMMAND = re.compile(rf"/((?a:{_NAMES}))(?:\s+|$)", re.IGNORECASE)
_SLASHED_WORD = re.compile(r"/([A-Za-z]{2,20})(?:\s+|$)")
_BARE_STOP = re.compile(r"(?:stop|停止?|停下)[.!\u3002\uff01]*", re.IGNORECASE | re.ASCII)
_SPAWN_OPTIONS = (*get_args(OptionName), "thread", "mode")
_SPAWN_OPTION = re.compile(r"([A-Za-z]+)[:=](\S{1,64})")
# In a message, `model=large` and whatever ends a piece of code are the request's own words.
_MESSAGE_OPTION = re.compile(r"([A-Za-z]+)[:\uff1a]([A-Za-z0-9][\x21-\x5f\x61-\x7e]{0,63})")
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
        return _commanded(trigger, trigger.command, trigger.text)
    text = trigger.text.strip()
    if trigger.kind not in ("message", "edit") or not trigger.by_person:
        return trigger
    if trigger.kind == "edit":  # it may mend a wrong name, and gives no command
        return _with_options(trigger)
    if _BARE_STOP.fullmatch(text) and not trigger.aimed_elsewhere:
        return trigger.model_copy(update={"command": Command(name="interrupt"), "addressed": True})
    if match := _COMMAND.match(text):
        command, task = _parse(match[1].lower(), text[match.end() :])
        return _commanded(trigger, command, task or text)
    if not trigger.aimed_elsewhere and (hint := near_miss(text)):
        return _commanded(trigger, Command(name="help", problem=hint), text)
    if trigger.addressed and _is_bare(trigger):
        return _commanded(trigger, Command(name="help"), text)
    return _with_options(trigger)


def near_miss(text: str) -> Phrase | None:
    """With more words after it, it may be a request about `/news`, so only an unmistakable slip counts."""
    if (match := _SLASHED_WORD.match(text)) is None:
        return None
    typed = match[1].lower()

    def likeness(name: str) -> float:
        return 1 if sorted(name) == sorted(typed) else SequenceMatcher(None, typed, name).ratio()

    meant = max(_NAMES.split("|"), key=likeness)
    near = likeness(meant) >= (VERY_NEAR if text[match.end() :] else NEAR)
    return say("near_miss", typed=typed, name=meant) if near else None


def _is_bare(trigger: Trigger) -> bool:
    """A mention alone. With a file, or as a reply to someone, it asks the agent to look at that."""
    points_at = any(quote.relation != "opener" for quote in trigger.context)
    return not (
        trigger.text.strip() or trigger.attachments or points_at or trigger.clipped or trigger.skipped
    )


def _commanded(trigger: Trigger, command: Command, text: str) -> Trigger:
    """What a spawn has chosen becomes Options too, which only rules that know them will take."""
    chosen = {"model": command.model, "repo": command.repo} if command.name == "spawn" else {}
    if command.name == "spawn" and not (trigger.options or any(chosen.values())):
        typed: dict[str, str] = {}  # in the task of a slash command, a form or `threadwork ask --agent`
        if (task := _take_options(text, _MESSAGE_OPTION, chosen, typed, at_end=True)).strip():
            text, chosen = task, dict(typed)
    update = {
        "command": command,
        "addressed": True,
        "text": text,
        "options": _options(chosen) or trigger.options,
    }
    return trigger.model_copy(update=update)


def _with_options(trigger: Trigger) -> Trigger:
    """They stand before or after the request, and never inside it."""
    if trigger.options or not trigger.addressed:
        return trigger
    found: dict[str, str] = {}
    text = trigger.text
    for at_end in (True, False):
        text = _take_options(text, _MESSAGE_OPTION, get_args(OptionName), found, at_end=at_end)
    if not found or not (text.strip() or trigger.attachments or trigger.context):
        return trigger
    return trigger.model_copy(update={"text": text, "options": _options(found)})


def _options(chosen: Mapping[str, str | None]) -> tuple[Option, ...]:
    return tuple(Option.model_validate({"name": name, "value": it}) for name, it in chosen.items() if it)


def _take_options(
    text: str, form: re.Pattern[str], names: Collection[str], found: dict[str, str], *, at_end: bool
) -> str:
    """Moves the options at one end of a text to `found`, each once, and returns the rest."""
    while words := text.rsplit(maxsplit=1)[::-1] if at_end else text.split(maxsplit=1):
        match = form.fullmatch(words[0])
        if not match or (name := match[1].lower()) not in names or name in found:
            break
        found[name], text = match[2], "".join(words[1:])
    return text


def _parse(name: str, rest: str) -> tuple[Command, str | None]:
    if name == "spawn":
        return _parse_spawn(rest)
    if name in ("remember", "memory", "forget"):
        return _parse_note(name, rest)
    argument = clip(rest.strip(), MAX_ARGUMENT_CHARS)
    word, after = [*argument.split(maxsplit=1), "", ""][:2]
    if name == "session":
        problem = None if word.lower() == "ttl" else say("usage_session")
        return Command(name="session_ttl", duration=after or None, problem=problem), None
    if name == "model":
        return Command(name="model", model=word or None, target=after or None), None
    if name == "handoff":
        return Command(name="handoff", agent=word or None, target=after or None), None
    return Command.model_validate({"name": name, "target": argument or None}), None


def _parse_note(name: str, rest: str) -> tuple[Command, str | None]:
    found: dict[str, str] = {}
    for at_end in (True, False):
        rest = _take_options(rest, _MESSAGE_OPTION, ("repo",), found, at_end=at_end).strip()
    if name == "remember":
        return Command(
            name="remember", repo=found.get("repo"), problem=None if rest else say("usage_remember")
        ), rest
    return Command.model_validate(
        {**found, "name": name, "target": clip(rest, MAX_ARGUMENT_CHARS) or None}
    ), None


def _parse_spawn(task: str) -> tuple[Command, str | None]:
    """Options such as `agent:quick` come after the task, so that the task's own words are never taken."""
    options: dict[str, str] = {}
    task = _take_options(task, _SPAWN_OPTION, _SPAWN_OPTIONS, options, at_end=True)
    thread, mode = options.get("thread", "").lower(), options.get("mode", "").lower()
    if not task.strip() or (thread and thread not in _SWITCH) or (mode and mode not in get_args(Mode)):
        return Command(name="spawn", problem=say("usage_spawn")), None
    read = {"name": "spawn", "thread": _SWITCH.get(thread), "mode": mode or None}
    return Command.model_validate({**options, **read}), task


def model_named(typed: str, models: Sequence[str]) -> str | None:
    return typed if typed in models else next((it for it in models if it.lower() == typed.lower()), None)


def no_such_model(typed: str, agent: str, models: Sequence[str]) -> Phrase:
    if not models:
        return say("no_models", agent=agent)
    return say("no_such_model", model=typed, models=", ".join(models))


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
