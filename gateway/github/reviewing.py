"""The tools for reviews: giving one, and answering in its threads. None approves or merges."""

from typing import Annotated

from pydantic import Field

from gateway.github import patches
from gateway.github.reach import Reach
from gateway.github.refs import REPLY_IN, RESOLVE, Ref
from gateway.github.text import defuse, marked, marker_of
from gateway.github.toolkit import Body, Number, RepoArguments, cause_of, tool
from gateway.github.wire import ChangedFile, InlineComment, Issue, Pull, Review
from schemas.base import clip
from schemas.ids import digest, own_id_of, source_of
from schemas.ports import Arguments, Tool, ToolRefused, TurnToolContext
from schemas.signals import Post
from store import tickets

MAX_COMMENTS = 50

Words = Annotated[Body, Field(min_length=1)]


class LineComment(Arguments):
    path: Annotated[str, Field(max_length=1_000)]
    line: Number
    """Its number, as `read_diff` shows it. Of a range, the last."""
    code: Annotated[str, Field(pattern=r"\S", max_length=2_000)]
    """That line's text, or a part of it, which makes sure of the place."""
    text: Words
    start_line: Number | None = None
    removed: bool = False
    """The line is one that the pull request removes."""


class ReviewArguments(RepoArguments):
    number: Number | None = None
    """By default, the pull request that you were asked about."""
    summary: Words
    comments: Annotated[tuple[LineComment, ...], Field(max_length=MAX_COMMENTS)] = ()


class ReviewCommentArguments(Arguments):
    comment_id: int
    """The number after "Review comment"."""


class ReplyArguments(ReviewCommentArguments):
    text: Words


class Reviewing:
    def __init__(self, reach: Reach, context: TurnToolContext) -> None:
        self._reach, self._api, self._context = reach, reach.api, context
        self._source = reach.account.source

    def offered(self) -> list[Tool]:
        return [
            tool(
                "submit_review",
                "Review a pull request: a summary and all your inline comments, in one call. Read its diff first. "
                "It only comments, and cannot approve.",
                ReviewArguments,
                self._review,
            ),
            tool(
                "reply_to_review",
                "Answer an inline review comment in its thread.",
                ReplyArguments,
                self._reply,
            ),
            tool(
                "resolve_review",
                "Mark an inline review comment's thread as resolved.",
                ReviewCommentArguments,
                self._resolve,
            ),
        ]

    async def _review(self, given: ReviewArguments) -> str:
        ref, context = await self._reviewed(given), self._context
        # GitHub has no idempotency key, and one request is to have one review.
        key, login = (
            digest(context.ticket_id, cause_of(context), str(ref), length=24),
            await self._api.login(),
        )
        ours = (it for it in await self._api.all(Review, f"{ref.pull}/reviews") if it.user.login == login)
        review, done = next((it for it in ours if marker_of(it.body) == key), None), "It was posted earlier"
        if review is None:
            head = (await self._api.get(Pull, ref.pull)).head.sha
            files = {it.filename: it.patch for it in await self._api.all(ChangedFile, f"{ref.pull}/files")}
            fields = {
                "commit_id": head,
                "event": "COMMENT",
                "body": marked(key, self._api.mask(given.summary)),
            }
            posted = await self._api.post(
                f"{ref.pull}/reviews", **fields, comments=self._placed(given.comments, files)
            )
            review, done = Review.model_validate(posted), "The review is posted"
        if context.answer.address.thread != ref.thread(self._source):
            return f"{done}: {review.html_url} Give that link in your answer."
        context.answer.give("")
        return f"{done}, and is your answer. End your turn with no text."

    async def _reviewed(self, given: ReviewArguments) -> Ref:
        if given.number:
            return Ref(await self._reach.repo(given.repo), given.number)
        for ref in await self._refs():
            if (await self._api.get(Issue, ref.issue)).pull_request:
                return ref
        raise ToolRefused("Give the pull request's `number`.")

    def _placed(self, comments: tuple[LineComment, ...], files: dict[str, str]) -> list[dict[str, object]]:
        """GitHub refuses the whole review for one line that is outside the diff, and does not say which."""
        placed, problems = [], []
        for comment in comments:
            patch = files.get(comment.path, "")
            line = patches.find(self._api.mask(patch), comment.line, comment.code, comment.removed)
            if line is None:
                why = f"no such line has {clip(comment.code, 80)!r}" if patch else "this file has no diff"
                problems.append(f"- {comment.path}, line {comment.line}: {why}.")
                continue
            fields = {"path": comment.path, "line": line.number, "side": line.side}
            start = line.number - (comment.line - (comment.start_line or comment.line))
            hunk = {
                it.number for it in patches.lines_of(patch) if (it.hunk, it.side) == (line.hunk, line.side)
            }
            if start < line.number and start not in hunk:
                problems.append(
                    f"- {comment.path}, line {comment.line}: its range leaves that part of the diff."
                )
            elif start < line.number:
                fields |= {"start_line": start, "start_side": line.side}
            placed.append(fields | {"body": defuse(self._api.mask(comment.text))})
        if problems:
            advice = "Nothing was posted. Correct these from `read_diff`, or move them into the summary:"
            raise ToolRefused("\n".join([advice, *problems]))
        return placed

    async def _reply(self, arguments: ReplyArguments) -> str:
        ref, comment = await self._find(arguments.comment_id)
        answered_at = self._context.answer.address
        if (answered_at.channel, answered_at.extra.get(REPLY_IN)) == (str(ref), str(comment.top_id)):
            self._context.answer.give(arguments.text)  # or the thread would get the turn's answer as well
            return "It is posted as your answer when the turn ends. End it with no text, unless there is more to say."
        await self._post(ref, REPLY_IN, comment, arguments.text)
        return "Queued for posting."

    async def _resolve(self, arguments: ReviewCommentArguments) -> str:
        ref, comment = await self._find(arguments.comment_id)
        # The words are shown only if it cannot be done.
        await self._post(ref, RESOLVE, comment, f"Resolve {comment.html_url}")
        return "Queued for resolving."

    async def _post(self, ref: Ref, action: str, comment: InlineComment, text: str) -> None:
        context = self._context
        address = ref.address(self._source, None, **{action: str(comment.top_id)})
        post_id = digest(cause_of(context), action, str(comment.id), text, length=20)
        await context.send(Post(assignment=context.assignment, id=post_id, text=text, address=address))

    async def _refs(self) -> list[Ref]:
        """Where it was asked, attached or pinned. Following a Thread gives no right to write there."""
        context = self._context
        ticket = await self._reach.account.store.read(tickets.get, context.ticket_id)
        threads = [context.pull.thread] if context.pull else []
        threads += (
            item.trigger.home for item in reversed(context.inputs) if item.trigger and not item.followed
        )
        threads += (it for it, kind in (ticket.subscriptions if ticket else {}).items() if kind != "followed")
        own = (own_id_of(it) for it in dict.fromkeys(threads) if source_of(it) == self._source)
        return list(filter(None, map(Ref.parse, own)))

    async def _find(self, comment_id: int) -> tuple[Ref, InlineComment]:
        for ref in await self._refs():
            if (await self._api.get(Issue, ref.issue)).pull_request:
                async for comment in self._api.each(InlineComment, f"{ref.pull}/comments"):
                    if comment.id == comment_id:
                        return ref, comment
        raise ToolRefused(f"None of this Ticket's pull requests has a review comment {comment_id}.")
