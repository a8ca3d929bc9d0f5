"""The tools that push an agent's commits. Each may be called again after a crash, and has its effect once."""

from typing import Annotated

from pydantic import Field

from gateway.github.channel import MARKS
from gateway.github.groundwork import PullRequests, senders_of
from gateway.github.reach import Reach
from gateway.github.refs import Ref
from gateway.github.remotes import repo_at
from gateway.github.text import defuse, marked
from gateway.github.toolkit import Body, RepoArguments, tool
from gateway.github.wire import Pull
from gateway.kit.markdown import escaped
from schemas.base import headline
from schemas.ids import digest
from schemas.phrase import say
from schemas.phrases.render import render
from schemas.ports import PushRefused, Tool, ToolRefused, TurnToolContext
from schemas.pull_request import PullBranch
from schemas.signals import Follow, Post
from store import tickets
from workflows.rules.ticket import steering

_INSTEAD = (
    "Nothing was pushed. Say so, and offer a pull request of your own (`open_pull_request`) "
    "or a patch (`git diff`, sent with `send_file`)."
)


class PullRequestArguments(RepoArguments):
    title: Annotated[str, Field(min_length=1, max_length=200)]
    body: Body = ""
    draft: bool = False


class Pushing:
    def __init__(self, reach: Reach, pulls: PullRequests, context: TurnToolContext) -> None:
        self._account, self._api, self._pulls, self._context = reach.account, reach.api, pulls, context

    def offered(self) -> list[Tool]:
        return [
            tool(
                "open_pull_request",
                "Push your commits to a branch of your own, and open its pull request unless it is open. Its link "
                "is posted for you. Its CI, reviews and merge then come as messages.",
                PullRequestArguments,
                self._open,
            ),
            tool(
                "push_branch",
                "Push the commits on the branch that was checked out for you, which updates its pull request. "
                "`git push` has no login.",
                RepoArguments,
                self._push,
            ),
        ]

    async def _push(self, arguments: RepoArguments) -> str:
        context, onto = self._context, list[PullBranch]()

        async def allow(pull: PullBranch) -> None:
            ticket = await self._account.store.read(tickets.get, context.ticket_id)
            steered = steering.given(ticket) if ticket else []
            senders = senders_of([*context.inputs, *steered], context.mandate)
            if bar := await self._pulls.bar_to_pushing(pull, senders, context.request):
                raise PushRefused(f"You may not push to the branch of {pull.name}. {bar} {_INSTEAD}")
            onto.append(pull)

        pushed = await context.push(arguments.repo, allow)
        for pull in onto:  # for its CI
            await context.send(Follow(assignment=context.assignment, thread=pull.thread))
        return f"Pushed {pushed.head} to {pushed.branch}. {pushed.left_out}".strip()

    async def _open(self, arguments: PullRequestArguments) -> str:
        context, mask = self._context, self._account.deployment.mask
        pushed = await context.push(arguments.repo)
        if (repo := repo_at(self._account.settings, pushed.url)) is None:
            raise ToolRefused(f"The branch is pushed, but {pushed.url} is not among this account's `repos`.")
        path, head = f"/repos/{repo}/pulls", f"{repo.partition('/')[0]}:{pushed.branch}"
        # A branch can have one open pull request, which makes it the idempotency key.
        pull = next(
            iter(await self._api.all(Pull, path, state="open", head=head)), None
        ) or Pull.model_validate(
            await self._api.post(
                path,
                head=pushed.branch,
                base=pushed.base,
                title=defuse(mask(arguments.title)),
                body=marked(context.ticket_id, mask(f"{self._origin()}\n\n{arguments.body}".strip())),
                draft=arguments.draft,
            )
        )
        thread = Ref(repo, pull.number).thread(self._account.source)
        await context.send(Follow(assignment=context.assignment, thread=thread, pinned=True))
        await self._announce(pull)
        return f"The pull request is open: {pull.html_url} {pushed.left_out}".strip()

    def _origin(self) -> str:
        """It comes first, where no block that the agent leaves open can hide it."""
        request, sender = self._context.request, self._context.mandate.sender
        about = {"name": escaped(headline(sender.name, 100), MARKS), "ticket": self._context.ticket_id}
        if request.link:
            return render(say("requested_at", link=request.link, **about), self._account.settings.language)
        kind = request.source.partition(":")[0]
        return render(say("requested_on", source=kind, **about), self._account.settings.language)

    async def _announce(self, pull: Pull) -> None:
        context, asked_at = self._context, self._context.request.reply_to
        language = self._account.deployment.settings.language(asked_at.source)
        text = render(say("pull_request_opened", link=pull.html_url), language)
        if asked_at.source.startswith("http:"):  # a caller collects only the answer to their message
            context.answer.give(text)
        else:
            post_id = digest("opened", pull.html_url, length=20)
            await context.send(Post(assignment=context.assignment, id=post_id, text=text, address=asked_at))
