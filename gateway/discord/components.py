"""Discord's form of the Stop and choice buttons."""

from collections.abc import Sequence

import discord

from gateway.kit.buttons import ChoiceButton, NowButton, StopButton
from schemas.base import headline
from schemas.write import Status

MAX_BUTTONS = 25
MAX_LABEL_CHARS = 80


def first_button(message: discord.Message) -> str | None:
    rows = [row for row in message.components if isinstance(row, discord.ActionRow)]
    return rows[0].children[0].custom_id if rows else None


def status_view(status: Status) -> discord.ui.View:
    view = _view({StopButton(status.ticket_id).custom_id: status.stop_label}, discord.ButtonStyle.danger)
    if status.now_label:
        now = NowButton(status.ticket_id).custom_id
        view.add_item(
            discord.ui.Button(label=status.now_label, custom_id=now, style=discord.ButtonStyle.primary)
        )
    return view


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
