"""The slash commands: what Discord is told of them, and what one of its calls means."""

import logging
from operator import itemgetter
from typing import Any, get_args

import aiohttp
import discord

from schemas.memory import MAX_NOTE_CHARS
from schemas.trigger import MAX_ARGUMENT_CHARS, Command, Mode

log = logging.getLogger(__name__)

Json = dict[str, Any]

_SUBCOMMAND, _TEXT, _SWITCH = 1, 3, 5
_CHAT_INPUT = 1


def _text(name: str, description: str, **more: object) -> Json:
    return {"type": _TEXT, "name": name, "description": description, "max_length": MAX_ARGUMENT_CHARS, **more}


def _command(name: str, description: str, *options: Json, kind: int = _CHAT_INPUT) -> Json:
    return {"type": kind, "name": name, "description": description, "options": list(options)}


def _target(*, required: bool = False) -> Json:
    return _text("target", "A label, an id, or a number from /agents", autocomplete=True, required=required)


_PROPOSAL = _text("target", "Its id; by default the one that waits here")
_REPO = _text("repo", "A repository's name, or none for this channel; by default the one in use here")

COMMANDS = [
    _command("accept", "Accept the note or job that an agent proposed", _PROPOSAL),
    _command("agents", "List the work here, with its state and thread"),
    _command("attach", "Let an agent at work elsewhere hear this thread", _target(required=True)),
    _command("decline", "Decline the note or job that an agent proposed", _PROPOSAL),
    _command("diff", "Show what the work has changed so far", _target()),
    _command("focus", "Give this thread, or a new one, to an agent", _target(required=True)),
    _command(
        "forget",
        "Remove a note",
        _text("target", "Its number in /memory, or some of its words", required=True),
    ),
    _command("help", "What I can do here, and the commands"),
    _command(
        "jobs",
        "List, pause or remove the scheduled jobs here",
        {
            "type": _TEXT,
            "name": "action",
            "description": "By default, list them",
            "choices": [{"name": it, "value": it} for it in ("list", "pause", "resume", "remove")],
        },
        _text("job", "Its name"),
    ),
    _command("memory", "List the notes that agents are given here", _REPO),
    _command(
        "remember",
        "Keep a note for later work here",
        _text("note", "What agents are to keep in mind", required=True, max_length=MAX_NOTE_CHARS),
        _REPO,
    ),
    _command("usage", "Show what you and the team have used, and the budgets"),
    _command(
        "handoff",
        "Hand the work to another agent",
        _text("agent", "Who takes over", autocomplete=True, required=True),
        _target(),
    ),
    _command("interrupt", "Cut the running turn short, and wait for your next message", _target()),
    _command("log", "Post what the agent said and did in its last turn, as a file", _target()),
    _command("model", "Show or choose the agent's model", _text("model", "Its name"), _target()),
    _command("new", "Give the agent a new session, with a recap of the conversation", _target()),
    _command("now", "Cut the running turn short, and go on with the messages that wait", _target()),
    _command("retry", "Run a failed or interrupted turn again", _target()),
    _command(
        "session",
        "Settings of this thread's agent",
        _command(
            "ttl",
            "Show or set how long the agent stays in this thread",
            _text("duration", "From now: 90m, 1h30m, 2d, or off"),
            kind=_SUBCOMMAND,
        ),
    ),
    _command(
        "spawn",
        "Start new work",
        {"type": _TEXT, "name": "task", "description": "What to do", "required": True},
        _text("agent", "Who does it", autocomplete=True),
        _text("model", "One of those that /model lists"),
        {"type": _SWITCH, "name": "thread", "description": "Give it a thread of its own"},
        {
            "type": _TEXT,
            "name": "mode",
            "description": "run is one task; session lasts",
            "choices": [{"name": mode, "value": mode} for mode in get_args(Mode)],
        },
    ),
    _command("stop", "Stop the work for good", _target()),
    _command("unfocus", "Take this thread back from its agent"),
    _command("unsubscribe", "Stop all agents from hearing this thread"),
    _command(
        "why",
        "Explain why a message did or did not start work",
        _text("target", "A message's link or id, or a task; by default the last message here"),
    ),
]
_NAME = itemgetter("name")
_COMPARED = ("type", "name", "description", "required", "autocomplete", "max_length", "value")


def _outline(entries: list[Json]) -> list[object]:
    """Without what Discord adds to a command, and the false or empty values that it leaves out."""
    return [
        (
            [entry.get(key) or None for key in _COMPARED],
            _outline(entry.get("options") or []),
            _outline(entry.get("choices") or []),
        )
        for entry in entries
    ]


async def register_commands(client: discord.Client) -> None:
    """Only when they differ from what Discord has, since it limits how often commands are made."""
    application_id: Any = client.application_id
    try:
        present: list[Any] = await client.http.get_global_commands(application_id)
        if _outline(sorted(present, key=_NAME)) != _outline(sorted(COMMANDS, key=_NAME)):
            await client.http.bulk_upsert_global_commands(application_id, COMMANDS)
    except (discord.HTTPException, aiohttp.ClientError, OSError) as error:
        log.warning("The slash commands were not registered, so type them until the next start: %s", error)


def read_call(data: Json) -> tuple[str, list[Json]]:
    """The name of the command that was called, as a Command spells it, and its options."""
    name, options = data["name"], data.get("options", [])
    if options and options[0]["type"] == _SUBCOMMAND:
        return f"{name}_{options[0]['name']}", options[0].get("options", [])
    return name, options


def command_of(data: Json) -> tuple[Command, str]:
    """The command and the Trigger's text. Raises ValueError for one that this release does not have."""
    name, options = read_call(data)
    values = {option["name"]: option["value"] for option in options}
    task = values.pop("task", values.pop("note", None))
    if name == "jobs":
        values = {"target": f"{values.get('action', 'list')} {values.get('job', '')}".strip()}
    typed = " ".join(["/" + name.replace("_", " "), *map(str, values.values())])
    return Command.model_validate({**values, "name": name}), typed if task is None else task
