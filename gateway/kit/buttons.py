"""Stop and choice buttons. A button's id says all that a press needs, so it works after a restart."""

import re
from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, ClassVar, Literal, NamedTuple

from sqlmodel import Session

from gateway.connector import Account
from gateway.kit.posts import OwnPost
from gateway.replies import wait_for_replies
from schemas.base import utcnow
from schemas.phrase import say
from schemas.phrases.render import render
from schemas.ticket import DEAD_PHASES
from schemas.trigger import Command, CommandName, Trigger
from schemas.write import Reply, Write
from store import ledger, tickets
from store.db import StoreUnavailable
from store.policies import CurrentPolicy
from workflows.rules.commands import with_command
from workflows.rules.gate import standing_of

HOLD = timedelta(seconds=10)  # how long the response to a press is kept for the presser alone
GRACE = timedelta(seconds=2)  # for a response that was held at the last instant, or by another clock

_STOP = re.compile(r"stop:(\w+)", re.ASCII)
_NOW = re.compile(r"now:(\w+)", re.ASCII)
_CHOICE = re.compile(r"choice:(\w+):(\d{1,2})", re.ASCII)

# Only about whether a Trigger got through. What became of it is the core's to say.
Notice = Literal["unavailable", "queued", "received", "unknown", "not_yours"]


@dataclass(frozen=True)
class StopButton:
    ticket_id: str
    command: ClassVar[CommandName] = "stop"

    @property
    def custom_id(self) -> str:
        return f"{self.command}:{self.ticket_id}"

    def pressed(self, press: Trigger) -> Trigger:
        command = Command(name=self.command, target=self.ticket_id)
        return press.model_copy(update={"command": command, "text": f"/{self.command} {self.ticket_id}"})


class NowButton(StopButton):
    """It stops only the turn, and the next begins with the messages that wait."""

    command = "now"


class Chosen(NamedTuple):
    words: str
    command: Command | None = None  # what it means under a proposal


@dataclass(frozen=True)
class ChoiceButton:
    """The ledger has the choice itself, since a label holds only its start."""

    ticket_id: str
    index: int

    @property
    def custom_id(self) -> str:
        return f"choice:{self.ticket_id}:{self.index}"

    def words(self, session: Session, question: OwnPost) -> Chosen | None:
        write = ledger.get(session, question.write_id) if question.write_id else None
        choices = ledger.reply_of(write).choices if write else ()
        if write is None or self.index >= len(choices):
            return None
        proposal = Write.model_validate_json(write.body).proposal
        command = Command(name="decline" if self.index else "accept", target=proposal) if proposal else None
        return Chosen(choices[self.index], command)

    def pressed(self, press: Trigger, chosen: Chosen, question: OwnPost | None = None) -> Trigger:
        words = chosen.words
        aim = {"text": words, "replies_to_ticket": self.ticket_id, "only_a_reply": True}
        aim["replies_to_write"] = question and question.write_id
        choice = press.model_copy(update=aim)
        if chosen.command:
            return choice.model_copy(update={"command": chosen.command})
        # An agent wrote these words, so "Stop" or "/spawn ..." must not pass for a command.
        return choice.model_copy(update={"text": f'"{words}"'}) if with_command(choice).command else choice


def parse_button(custom_id: str) -> StopButton | ChoiceButton | None:
    """None for an id that is not ours."""
    if match := _STOP.fullmatch(custom_id):
        return StopButton(match[1])
    if match := _NOW.fullmatch(custom_id):
        return NowButton(match[1])
    if match := _CHOICE.fullmatch(custom_id):
        return ChoiceButton(match[1], int(match[2]))
    return None


def refusal_of(session: Session, choice: Trigger, policy: CurrentPolicy) -> Notice | None:
    """A guest's words reach an agent as context, but a choice settles its question for everyone."""
    ticket = tickets.get(session, choice.replies_to_ticket or "")
    if ticket is None or ticket.phase in DEAD_PHASES:
        return "unknown"
    standing = standing_of(choice, policy.read(session))
    listed = standing.listed and ticket.agent.id in standing.agents
    own = (
        choice.sender == ticket.mandate.sender_key and not choice.command
    )  # a proposal needs a listed person
    return None if listed or own else "not_yours"


def worded(notice: Notice, account: Account[Any]) -> str:
    return render(say(f"interaction_{notice}"), account.settings.language)


async def responses(account: Account[Any], press: Trigger) -> AsyncIterator[list[Reply]]:
    """All the responses so far, each time there are more. Those after its `held_until` are the Channel's to post."""
    assert press.held_until
    replies: list[Reply] = []
    while (left := (press.held_until + GRACE - utcnow()).total_seconds()) > 0:
        try:
            before, replies = (
                replies,
                await wait_for_replies(account.store, press.id, left, after=len(replies)),
            )
        except StoreUnavailable:
            return
        if len(replies) > len(before):
            yield replies
