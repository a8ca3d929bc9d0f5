"""The pull request that a Ticket works on: which it is, what its agent is told of it, and who may push there."""

import re
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import quote, urlsplit

from gateway.github.api import Forbidden, Missing
from gateway.github.checks import CheckReader
from gateway.github.conversation import Conversation
from gateway.github.reach import Reach
from gateway.github.reading import as_json, checks_of, summary_of
from gateway.github.refs import Link, Ref
from gateway.github.wire import Branch, ChangedFile, Issue, Permission, Profile, Pull, Repository
from schemas.base import clip
from schemas.ids import scoped
from schemas.mandate import Actor, Mandate
from schemas.ports import ChannelRefused, ChannelUnavailable
from schemas.pull_request import Groundwork, PullBranch
from schemas.ticket import Input
from schemas.trigger import Trigger
from workflows.rules.gate import is_listed

MAX_LINKS = 5  # that are looked at
MAX_FILES = 100
MAX_REVIEWS = 10
MAX_REVIEW_CHARS = 3_000

_URL = re.compile(r"https?://[\w\-.~:/#]+/pull/\d+", re.ASCII)

Sender = tuple[str, Actor]  # with their Source


def senders_of(inputs: Sequence[Input], mandate: Mandate) -> list[Sender]:
    """Whose orders a turn carries out."""
    ordering = (it.trigger for it in inputs if it.trigger and it.authority and it.wakes and it.by_person)
    return [(it.source, it.actor) for it in ordering] or [(mandate.source, mandate.sender)]


class PullRequests:
    def __init__(self, reach: Reach, checks: CheckReader) -> None:
        self._reach, self._api, self._checks = reach, reach.api, checks
        self._account, self._settings = reach.account, reach.account.deployment.settings

    async def groundwork(
        self, request: Trigger, inputs: Sequence[Input], *, briefing: bool
    ) -> Groundwork | None:
        refs = self._named(request)
        if not refs and request.source != self._account.source:
            return None
        checkouts = self._reach.checkouts(await self._reach.policy())
        found = Groundwork(co_author=await self._co_author() if checkouts else None)
        pulls = {ref: await self._open(ref) for ref in refs if ref.repo in checkouts.values()}
        opened = [(ref, pull) for ref, pull in pulls.items() if pull]
        # The one that it was asked on comes first. Of several links, none is the one to work on.
        if not opened or (len(opened) > 1 and str(opened[0][0]) not in request.places):
            return found
        ref, pull = opened[0]
        branch = PullBranch(
            thread=ref.thread(self._account.source),
            name=str(ref),
            repo=next(name for name, repo in checkouts.items() if repo == ref.repo),
            branch=pull.head.ref,
            base=pull.base.ref,
            ref=f"refs/pull/{ref.number}/head",
            fork=pull.fork,
        )
        no_push = await self.bar_to_pushing(branch, senders_of(inputs, self._reach.mandate), request)
        told = await self._briefing(ref, pull) if briefing else ""
        return found.model_copy(update={"pull": branch, "no_push": no_push, "briefing": told})

    async def bar_to_pushing(
        self, branch: PullBranch, senders: Sequence[Sender], request: Trigger
    ) -> str | None:
        """Asked again at each push, since a right may be lost and a pull request closed."""
        ref = Ref.parse(branch.name)
        assert ref is not None
        pull = await self._api.get(Pull, ref.pull)
        if request.parent:
            return "Only the Ticket that started you may push there."
        if pull.state != "open" or (pull.head.ref, pull.fork) != (branch.branch, branch.fork):
            return "The pull request has been closed, or its branch renamed."
        if bar := await self._bar_of_branch(ref, pull):
            return bar
        protected = pull.fork is None and await self._is_protected(ref.repo, pull.head.ref)
        for source, sender in senders:
            if not await self._may_push(source, sender, ref.repo, pull, protected):
                return (
                    f"{as_json(sender.name)} is not known to have the right to push there, and the repository's "
                    "`allowFrom` in Threadwork's config does not list them."
                )
        return None

    def _named(self, request: Trigger) -> list[Ref]:
        """A spawn's task was written by an agent, so only its place counts."""
        on_pull = request.source == self._account.source and "/issues/" not in (request.link or "")
        here = [Ref.parse(request.places[0])] if on_pull else []
        links = (
            [] if request.parent else [Link.parse(self._api.site, url) for url in _URL.findall(request.text)]
        )
        refs = filter(None, [*here, *(link.ref for link in links if link)])
        return list(dict.fromkeys(refs))[:MAX_LINKS]

    async def _open(self, ref: Ref) -> Pull | None:
        with suppress(Missing):
            issue = await self._api.get(Issue, ref.issue)  # unlike a 404 for an issue, its 304 costs no quota
            if issue.pull_request and issue.state == "open":
                return await self._api.get(Pull, ref.pull)
        return None

    async def _co_author(self) -> str | None:
        mandate = self._reach.mandate
        if mandate.source != self._account.source or mandate.sender.kind != "person":
            return None
        with suppress(ChannelRefused, ChannelUnavailable):
            user = await self._api.get(Profile, f"/users/{quote(mandate.sender.id)}")
            return f"{user.login} <{user.id}+{user.login}@users.noreply.{urlsplit(self._api.site).hostname}>"
        return None

    async def _bar_of_branch(self, ref: Ref, pull: Pull) -> str | None:
        if pull.fork is None:
            default = (await self._api.get(Repository, f"/repos/{ref.repo}")).default_branch
            bases = {self._settings.every_repo[name].base for name in await self._names_of(ref.repo)}
            return "That is the repository's default branch." if pull.head.ref in (default, *bases) else None
        if not (pull.maintainer_can_modify and pull.head.repo):
            return "It is in a fork, whose owner does not allow edits by maintainers."
        if self._account.settings.app_id:
            return "It is in a fork, which a GitHub App cannot push to."
        return (
            "That is the fork's default branch." if pull.head.ref == pull.head.repo.default_branch else None
        )

    async def _is_protected(self, repo: str, branch: str) -> bool:
        return (await self._api.get(Branch, f"/repos/{repo}/branches/{quote(branch)}")).protected

    async def _may_push(self, source: str, sender: Actor, repo: str, pull: Pull, protected: bool) -> bool:
        names, policy = await self._names_of(repo), await self._reach.policy()
        if any(it.id in names and it.allow_from and is_listed(sender, it.allow_from) for it in policy.repos):
            return True
        if (
            source != self._account.source or sender.kind != "person"
        ):  # identities are not mapped across Sources
            return False
        if pull.fork and pull.fork.partition("/")[0].lower() == sender.id.lower():
            return True
        with suppress(Missing):
            path = f"/repos/{repo}/collaborators/{quote(sender.id)}/permission"
            # Who may push to a protected branch can be read only with the right to administer the repository.
            return (await self._api.get(Permission, path)).permission in (
                "admin",
                *["write"] * (not protected),
            )
        return False

    async def _names_of(self, repo: str) -> list[str]:
        return [name for name, it in self._reach.checkouts(await self._reach.policy()).items() if it == repo]

    async def _briefing(self, ref: Ref, pull: Pull) -> str:
        api, issue = self._api, await self._api.get(Issue, ref.issue)
        files = await api.all(ChangedFile, f"{ref.pull}/files")
        rows = [
            as_json(
                {"title": issue.title, "from": issue.user.login, "link": issue.html_url} | summary_of(pull)
            )
        ]
        rows += ["", f"It changes {len(files)} file(s):", *(file.heading for file in files[:MAX_FILES])]
        messages = await self._reach.scrollback.messages(await Conversation.read(api, ref, issue))
        reviews = [it for it in messages if it.id.startswith(scoped(self._account.source, "review-"))]
        rows += ["", f"It has {len(reviews)} review(s). The latest:" if reviews else "It has no reviews."]
        for review in await self._reach.shown(reviews[-MAX_REVIEWS:], ref.places):
            rows.append(as_json(review | {"text": clip(review["text"], MAX_REVIEW_CHARS)}))
        try:
            rows += ["", *await checks_of(self._reach, self._checks, ref.repo, pull.head.sha, every=False)]
        except Forbidden as refusal:
            rows += ["", f"Its checks could not be read: {refusal}"]
        return api.mask("\n".join(rows))
