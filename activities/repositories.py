"""Choosing a request's repository, and what the rest of an Assignment needs to know of the choice."""

from collections.abc import Sequence

from sqlmodel import Session

from activities.registry import performs
from schemas.calls import ChooseRepo, RepoChoice, RunAssignment
from schemas.ids import branch_of
from schemas.mandate import NO_REPO, Mandate
from schemas.phrase import Phrase, say
from schemas.phrases.render import render
from schemas.policy import Policy
from schemas.pull_request import PullBranch
from schemas.report import MAX_CHOICES, Attention, Report
from schemas.settings.repo import full_name, own_repo_name
from schemas.settings.root import Settings
from schemas.trigger import Option, Trigger
from store import triggers
from store.db import Store
from store.policies import CurrentPolicy
from workflows.rules.repositories import Choice, choose


class RepositoryActivities:
    def __init__(self, settings: Settings, store: Store, policy: CurrentPolicy) -> None:
        self._settings, self._store, self._policy = settings, store, policy

    @performs(ChooseRepo)
    async def choose_repo(self, request: ChooseRepo) -> RepoChoice:
        return await self._store.read(self._choose, request)

    def _choose(self, session: Session, request: ChooseRepo) -> RepoChoice:
        def whole(trigger: Trigger) -> Trigger:
            return (trigger.clipped and triggers.get(session, trigger.id)) or trigger

        asking = whole(request.request).model_copy(update={"parent": request.request.parent})
        later = [whole(trigger) for trigger in request.later]
        return decide(request, asking, later, self._policy.read(session), self._settings)


def decide(
    request: ChooseRepo, asking: Trigger, later: Sequence[Trigger], policy: Policy, settings: Settings
) -> RepoChoice:
    """The choice, in the words that people are to read."""
    language = settings.language(asking.reply_to.source)
    none = render(say("repo_none"), language)
    known = (
        {name.lower(): name for name in (*settings.repos, NO_REPO)} | {none: NO_REPO} if request.asked else {}
    )
    picks = [known.get(it.text.strip(" \n`.!").lower().removeprefix("repo:")) for it in later]
    later = [
        it.model_copy(update={"options": (Option(name="repo", value=pick),)}) if pick else it
        for pick, it in zip(picks, later, strict=True)
    ]
    choice = choose(asking, later, request.suggested, request.mandate, request.agent, policy, settings)
    if choice.among:
        asked = say("repo_question", repos=", ".join(choice.among), none=none)
        question = " ".join(
            render(it, language) for it in (choice.refusal, _notice(choice, settings), asked) if it
        )
        choices = (*choice.among[: MAX_CHOICES - 1], none)
        attention = Attention(question=question, choices=choices, needs_authority=True)
        return RepoChoice(report=Report(kind="waiting", text=question, attention=attention))
    if choice.refusal:
        return RepoChoice(report=Report(kind="failed", text=render(choice.refusal, language), unread=True))
    answers = tuple(trigger.id for trigger, pick in zip(request.later, picks, strict=True) if pick)
    return RepoChoice(repo=choice.repo, answers=answers, notice=_notice(choice, settings))


def _notice(choice: Choice, settings: Settings) -> Phrase | None:
    if not choice.lacking:
        return None
    if instead := title_of(choice.repo, settings):
        return say("repo_lacking", repo=choice.lacking, instead=instead)
    return say("repo_lacking_any", repo=choice.lacking)


def title_of(name: str | None, settings: Settings) -> str | None:
    repo = settings.every_repo.get(name or "")
    return full_name(repo.url) if repo else None


def title_for(mandate: Mandate, agent: str, settings: Settings) -> str | None:
    """Of the repository that a Ticket works in."""
    return title_of(mandate.repo or own_repo_name(agent), settings)


def place_of_work(
    request: RunAssignment, settings: Settings, pull: PullBranch | None = None
) -> Phrase | None:
    """For the first turn's status."""
    if pull and request.first:
        return say("working_on_pull", name=pull.name, text=pull.branch)
    title = title_of(request.mandate.repo, settings) if request.first else None
    return say("working_in", repo=title, branch=branch_of(request.ticket_id)) if title else None
