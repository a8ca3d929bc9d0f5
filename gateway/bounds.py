"""Brings a Trigger within the limits that workflows and the store rely on, whichever Source made it."""

from typing import Any

from pydantic import BaseModel

from schemas.base import clip, clip_bytes, scrub
from schemas.ids import MAX_KEY_BYTES, MAX_KEY_CHARS, is_key
from schemas.mandate import Actor
from schemas.masking import Masker
from schemas.phrase import Phrase, say
from schemas.policy import Policy
from schemas.trigger import MAX_ATTACHMENTS, MAX_TEXT_CHARS, MIN_INLINE_BYTES, Command, Quote, Trigger
from workflows.rules.commands import is_urgent, with_command

MAX_NAME_BYTES = 250  # of a sender, a command's argument, or how the Trigger was received
MAX_LINK_BYTES = 500
MAX_ROLES = 32
MAX_THREADS = 8
MAX_QUOTES = 200


class Unfit(ValueError):
    """Its ids cannot be used, so there is nowhere to record it or to answer it."""


def bounded(trigger: Trigger, mask: Masker, policy: Policy) -> Trigger:
    """With its secrets masked and its typed command recognised. One that is too large comes back `skipped`."""
    trigger = _scrubbed(trigger)
    link = trigger.link
    cut = {
        "text": mask(trigger.text),
        "actor": _actor(trigger, mask, policy),
        "context": _quotes(trigger.context, mask),
        "threads": trigger.threads[:MAX_THREADS],
        "via": clip_bytes(trigger.via, MAX_NAME_BYTES),
        "link": link if link and len(link.encode()) <= MAX_LINK_BYTES else None,
    }
    trigger = with_command(trigger.model_copy(update=cut))
    trigger = trigger.model_copy(
        update={
            "text": _cut(trigger.text),
            "attachments": tuple(
                it.model_copy(update={"name": mask(it.name)}) for it in trigger.attachments[:MAX_ATTACHMENTS]
            ),
            "command": trigger.command and _command(trigger.command, mask),
            "options": tuple(
                it.model_copy(update={"value": clip_bytes(mask(it.value), MAX_NAME_BYTES)})
                for it in trigger.options
            ),
            "skipped": trigger.skipped or _refusal(trigger),
        }
    )
    if not all(map(is_key, (trigger.id, *trigger.threads, trigger.reply_to.thread))):
        raise Unfit(
            f"Its Source must give printable ids of at most {MAX_KEY_CHARS} characters and {MAX_KEY_BYTES} bytes."
        )
    if trigger.room_for_text() < MIN_INLINE_BYTES:
        raise Unfit("Its ids, places and address leave no room for its text; its Source must shorten them.")
    return trigger


def _refusal(trigger: Trigger) -> Phrase | None:
    """Half a request may mean something else than the whole, so it is never run. A stop needs no text."""
    if trigger.kind == "event" or is_urgent(trigger):
        return None
    if len(trigger.text) > MAX_TEXT_CHARS:
        return say("message_too_long", count=f"{len(trigger.text):,}", limit=f"{MAX_TEXT_CHARS:,}")
    if len(trigger.attachments) > MAX_ATTACHMENTS:
        return say("too_many_files", count=len(trigger.attachments), limit=MAX_ATTACHMENTS)
    return None


def _cut(text: str) -> str:
    if len(text) <= MAX_TEXT_CHARS:
        return text
    return f"{text[:MAX_TEXT_CHARS]}\n\n[The text was cut after {MAX_TEXT_CHARS:,} characters.]"


def _quotes(quotes: tuple[Quote, ...], mask: Masker) -> tuple[Quote, ...]:
    kept = [
        Quote(relation=it.relation, author=clip(mask(it.author), MAX_NAME_BYTES), text=_cut(mask(it.text)))
        for it in quotes[:MAX_QUOTES]
    ]
    if left := len(quotes) - len(kept):
        kept.append(Quote(relation="detail", author="Threadwork", text=f"[{left:,} more were left out.]"))
    return tuple(kept)


def _actor(trigger: Trigger, mask: Masker, policy: Policy) -> Actor:
    actor, roles = trigger.actor, trigger.actor.roles
    if len(roles) > MAX_ROLES:
        # One role for each allow-list that names any, so that the gate judges as it would with them all.
        part, held = policy.sources.get(trigger.source), {role.lower(): role for role in roles}
        lists = [part.allow_from, part.allow_bots] if part else []
        lists += [it.allow_from or () for it in policy.agents] + [it.allow_from or () for it in policy.repos]
        named = ([held[entry.lower()] for entry in entries if entry.lower() in held] for entries in lists)
        roles = tuple(dict.fromkeys([*(found[0] for found in named if found), *roles]))[:MAX_ROLES]
    return actor.model_copy(update={"name": clip_bytes(mask(actor.name), MAX_NAME_BYTES), "roles": roles})


def _command(command: Command, mask: Masker) -> Command:
    words = {
        name: getattr(command, name)
        for name in ("target", "duration", "binding_id", "agent", "model", "repo", "label")
    }
    return command.model_copy(
        update={name: clip_bytes(mask(word), MAX_NAME_BYTES) for name, word in words.items() if word}
    )


def _scrubbed(value: Any) -> Any:
    match value:
        case str():
            return scrub(value)
        case BaseModel():
            return value.model_copy(update={name: _scrubbed(it) for name, it in vars(value).items() if it})
        case tuple():
            return tuple(map(_scrubbed, value))
        case dict():
            return {scrub(name): _scrubbed(item) for name, item in value.items()}
    return value
