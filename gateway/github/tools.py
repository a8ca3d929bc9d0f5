"""The tools that GitHub gives an agent. Each may be called again after a crash, and has its effect once."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from pydantic import Field

from gateway.connector import Account
from gateway.github.api import Api
from gateway.github.channel import GitHubChannel
from gateway.github.refs import REPLY_IN, RESOLVE, Ref
from gateway.github.remotes import repo_at
from gateway.github.text import defuse, marked
from gateway.github.wire import InlineComment, Issue, Pull
from schemas.ids import digest, own_id_of, source_of
from schemas.ports import (
    Arguments,
    ChannelRefused,
    ChannelUnavailable,
    PushRefused,
    Tool,
    ToolContext,
    ToolRefused,
)
from schemas.settings.github import GitHubSettings
from schemas.settings.repo import own_repo_name
from schemas.signals import Follow, Post
from store import tickets
from workflows.rules.gate import usable_repos

Body = Annotated[str, Field(max_length=GitHubChannel.max_chars)]


class PushArguments(Arguments):
    repo: Annotated[str | None, Field(max_length=200)] = None
    """Which checkout, if you have several."""


class PullRequestArguments(PushArguments):
    title: Annotated[str, Field(min_length=1, max_length=200)]
    body: Body = ""
    draft: bool = False


class ReviewCommentArguments(Arguments):
    comment_id: int
    """The number after "Review comment"."""


class ReplyArguments(ReviewCommentArguments):
    text: Annotated[Body, Field(min_length=1)]


class GitHubTools:
    def __init__(self, account: Account[GitHubSettings], api: Api, context: ToolContext) -> None:
        self._account, self._api, self._context = account, api, context

    def offered(self) -> list[Tool]:
        """Those that this Ticket can use, so that they hide none of another account's."""
        repo = any(repo_at(self._account.settings, url) for url in self._urls())
        pushing = [
            _tool(
                "open_pull_request",
                "Push your commits, and open your branch's pull request unless it is open. Its CI, reviews "
                "and merge then come as messages.",
                PullRequestArguments,
                self._open,
            ),
            _tool(
                "push_branch",
                "Push the commits on your own branch, which updates its pull request. `git push` has no login.",
                PushArguments,
                self._push,
            ),
        ]
        reviewing = [
            _tool(
                "reply_to_review",
                "Answer an inline review comment in its thread.",
                ReplyArguments,
                self._reply,
            ),
            _tool(
                "resolve_review",
                "Mark an inline review comment's thread as resolved.",
                ReviewCommentArguments,
                self._resolve,
            ),
        ]
        here = any(source_of(thread) == self._account.source for thread in self._context.threads)
        return (pushing if repo else []) + (reviewing if repo or here else [])

    def _urls(self) -> list[str]:
        """Of the repositories that the Ticket has, or may add."""
        context, settings = self._context, self._account.deployment.settings
        usable = usable_repos(context.mandate.sender, context.agent_id, settings.current_policy)
        names = (context.mandate.repo, own_repo_name(context.agent_id), *usable)
        return [repo.url for name, repo in settings.every_repo.items() if name in names]

    async def _push(self, arguments: PushArguments) -> str:
        pushed = await self._context.push(arguments.repo)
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
                body=marked(context.ticket_id, mask(arguments.body)),
                draft=arguments.draft,
            )
        )
        thread = Ref(repo, pull.number).thread(self._account.source)
        await context.send(Follow(assignment=context.assignment, thread=thread, pinned=True))
        return f"The pull request is open: {pull.html_url} {pushed.left_out}".strip()

    async def _reply(self, arguments: ReplyArguments) -> str:
        ref, comment = await self._find(arguments.comment_id)
        await self._post(ref, REPLY_IN, comment, arguments.text)
        return "Queued for posting."

    async def _resolve(self, arguments: ReviewCommentArguments) -> str:
        ref, comment = await self._find(arguments.comment_id)
        # The words are shown only if it cannot be done.
        await self._post(ref, RESOLVE, comment, f"Resolve {comment.html_url}")
        return "Queued for resolving."

    async def _post(self, ref: Ref, action: str, comment: InlineComment, text: str) -> None:
        context = self._context
        # A turn that is cut off gets its Inputs again, so its successor's call has the same id.
        cause = next((item.id for item in context.inputs if item.trigger), str(context.assignment))
        address = ref.address(self._account.source, None, **{action: str(comment.top_id)})
        post_id = digest(cause, action, str(comment.id), text, length=20)
        await context.send(Post(assignment=context.assignment, id=post_id, text=text, address=address))

    async def _refs(self) -> list[Ref]:
        """Where it was asked, attached or pinned. Following a Thread gives no right to write there."""
        context = self._context
        ticket = await self._account.store.read(tickets.get, context.ticket_id)
        threads = {it for it, kind in ticket.subscriptions.items() if kind != "followed"} if ticket else set()
        threads |= {item.trigger.home for item in context.inputs if item.trigger and not item.followed}
        own = (own_id_of(it) for it in threads if source_of(it) == self._account.source)
        return sorted(filter(None, map(Ref.parse, own)))

    async def _find(self, comment_id: int) -> tuple[Ref, InlineComment]:
        for ref in await self._refs():
            if (await self._api.get(Issue, ref.issue)).pull_request:
                async for comment in self._api.each(InlineComment, f"{ref.pull}/comments"):
                    if comment.id == comment_id:
                        return ref, comment
        raise ToolRefused(f"None of this Ticket's pull requests has a review comment {comment_id}.")


def _tool(
    name: str, description: str, arguments: type[Arguments], call: Callable[[Any], Awaitable[str]]
) -> Tool:
    async def explained(given: Arguments) -> str:
        try:
            return await call(given)
        except ChannelUnavailable as error:
            raise ToolRefused(f"{error} Call this again; nothing will be done twice.") from None
        except (ChannelRefused, PushRefused) as error:
            raise ToolRefused(str(error)) from None

    return Tool(name, description, arguments, explained)
