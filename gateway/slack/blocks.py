"""What a post is made of."""

from collections.abc import Sequence
from typing import Any

from gateway.kit.buttons import ChoiceButton, NowButton, StopButton
from gateway.slack.text import escaped, without_pings
from schemas.base import clip, headline
from schemas.write import Status

MAX_BUTTONS = 25
MAX_LABEL_CHARS = 75
MAX_NOTIFICATION_CHARS = 700  # escaped, it stays within the 4,000 that an edit may have

Block = dict[str, Any]


def content(text: str, actions: Sequence[Block] = (), *, plain: bool = False) -> dict[str, Any]:
    """The arguments for a post. With blocks, `text` is only what a notification shows."""
    blocks: list[Block] = [{"type": "markdown", "text": without_pings(text)}]
    if plain:
        section = {"type": "rich_text_section", "elements": [{"type": "text", "text": text}]}
        blocks = [{"type": "rich_text", "elements": [section]}]
    if actions:
        blocks.append({"type": "actions", "elements": list(actions)})
    return {"text": escaped(clip(text, MAX_NOTIFICATION_CHARS)), "blocks": blocks}


def pinging(user: str, post: dict[str, Any]) -> dict[str, Any]:
    """In a block of its own, since Slack does not say whether a mention in Markdown notifies."""
    mention = f"<@{escaped(user)}>"
    section = {"type": "section", "text": {"type": "mrkdwn", "text": mention}}
    return {"text": f"{mention} {post['text']}", "blocks": [section, *post["blocks"]]}


def status_buttons(status: Status) -> list[Block]:
    stop = _button(StopButton(status.ticket_id).custom_id, status.stop_label) | {"style": "danger"}
    return (
        [stop, _button(NowButton(status.ticket_id).custom_id, status.now_label)]
        if status.now_label
        else [stop]
    )


def choice_buttons(ticket_id: str, choices: Sequence[str]) -> list[Block]:
    return [
        _button(ChoiceButton(ticket_id, index).custom_id, headline(choice, MAX_LABEL_CHARS) or str(index + 1))
        for index, choice in enumerate(choices[:MAX_BUTTONS])
    ]


def answered(question: Sequence[Block], name: str, choice: str) -> list[Block]:
    note = {"type": "plain_text", "text": headline(f"✓ {name}: {choice}", MAX_NOTIFICATION_CHARS)}
    return [*(it for it in question if it["type"] != "actions"), {"type": "context", "elements": [note]}]


def _button(action_id: str, label: str) -> Block:
    return {"type": "button", "action_id": action_id, "text": {"type": "plain_text", "text": label}}
