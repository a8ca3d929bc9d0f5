"""What each of these commands is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlmodel import Session

from schemas.decision import Standing
from schemas.deployment import Deployment
from schemas.phrase import Phrase
from schemas.policy import Policy
from schemas.settings.root import Settings
from schemas.trigger import Trigger


@dataclass(frozen=True)
class Asked:
    session: Session
    deployment: Deployment
    policy: Policy
    trigger: Trigger
    standing: Standing
    ticket_ids: Sequence[str]  # of its Thread, the one that it means first
    open_place: bool = False  # the whole team can read where it was written
    job_channel: str | None = None  # where a job that is accepted here would answer

    @property
    def settings(self) -> Settings:
        return self.deployment.settings

    @property
    def argument(self) -> str:
        command = self.trigger.command
        return (command and command.target) or ""


class Response(NamedTuple):
    """A refusal is raised instead, as the Thread's own are."""

    phrase: Phrase
    lines: Sequence[Phrase] = ()
