"""Buttons. A button's id says all that a press needs, so it works after a restart."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import discord

from schemas.base import headline

MAX_BUTTONS = 25
MAX_LABEL_CHARS = 80

_STOP = re.compile(r"stop:(\w+)", re.ASCII)
_CHOICE = re.compile(r"choice:(\w+):(\d{1,2})", re.ASCII)


@dataclass(frozen=True)
class StopButton:
    ticket_id: str

    @property
    def custom_id(self) -> str:
        return f"stop:{self.ticket_id}"


@dataclass(frozen=True)
class ChoiceButton:
    """The ledger has the choice itself."""

    ticket_id: str
    index: int

    @property
    def custom_id(self) -> str:
        return f"choice:{self.ticket_id}:{self.index}"


def parse_button(custom_id: str) -> StopButton | ChoiceButton | None:
    """None for an id that is not ours."""
    if match := _STOP.fullmatch(custom_id):
        return StopButton(match[1])
    if match := _CHOICE.fullmatch(custom_id):
        return ChoiceButton(match[1], int(match[2]))
    return None


def first_button(message: discord.Message) -> str | None:
    rows = [row for row in message.components if isinstance(row, discord.ActionRow)]
    return rows[0].children[0].custom_id if rows else None


def stop_view(ticket_id: str) -> discord.ui.View:
    return _view({StopButton(ticket_id).custom_id: "Stop"}, discord.ButtonStyle.danger)


def choices_view(ticket_id: str, choices: Sequence[str]) -> discord.ui.View:
    labels = {
        ChoiceButton(ticket_id, index).custom_id: headline(choice, MAX_LABEL_CHARS) or str(index + 1)
        for index, choice in enumerate(choices[:MAX_BUTTONS])
    }
    return _view(labels, discord.ButtonStyle.secondary)


def answered_view(question: discord.Message, pressed: str) -> discord.ui.View:
    """The same buttons, showing everyone what was chosen and taking no second answer."""
    view = discord.ui.View.from_message(question, timeout=None)
    for button in view.children:
        if isinstance(button, discord.ui.Button):
            button.disabled = True
            if button.custom_id == pressed:
                button.style = discord.ButtonStyle.success
    view.stop()
    return view


def _view(labels: dict[str, str], style: discord.ButtonStyle) -> discord.ui.View:
    view = discord.ui.View(timeout=None)
    for custom_id, label in labels.items():
        view.add_item(discord.ui.Button(label=label, custom_id=custom_id, style=style))
    # Presses arrive in the gateway process. discord.py would keep a running view in memory for ever.
    view.stop()
    return view
