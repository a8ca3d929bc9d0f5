"""GitHub's write side. It has no idempotency key, so each comment starts with a hidden marker to find it by."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from gateway.github import images
from gateway.github.api import Api, Missing
from gateway.github.refs import COMMIT, REPLY_IN, RESOLVE, Ref
from gateway.github.text import marked, marker_of
from gateway.github.wire import Comment, InlineComment
from gateway.kit.connector import ChatChannel
from gateway.kit.markdown import escaped, fenced
from schemas.address import Address
from schemas.ids import ThreadKey, own_id_of
from schemas.phrases.render import worded
from schemas.ports import ChannelRefused
from schemas.trigger import Attachment
from schemas.write import Part, Sign

MAX_BODY_CHARS = 65_536
MARKS = "\\`*_[]<>~|#&!$"
CLOCK_SLACK = timedelta(hours=1)

_REACT = """mutation($id: ID!, $content: ReactionContent!) {
  addReaction(input: {subjectId: $id, content: $content}) { clientMutationId } }"""
_RESOLVE = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }"
_REVIEW_THREADS = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      nodes { id comments(first: 1) { nodes { fullDatabaseId } } }
      pageInfo { hasNextPage endCursor }
} } } }"""


class GitHubChannel(ChatChannel):
    max_file_bytes = 25_000  # a file goes into its comment
    max_chars = 30_000  # leaves room for the marker, and for defusing a text that is all mentions

    def __init__(self, api: Api) -> None:
        self._api = api

    def literal(self, text: str) -> str:
        return escaped(text, MARKS)

    def link(self, thread: ThreadKey) -> str:
        return own_id_of(thread)  # GitHub links `owner/name#1` by itself

    async def send(self, part: Part) -> str:
        address = part.address
        if top := address.extra.get(RESOLVE):
            return await self._resolve(ref_in(address.channel), top)
        body = marked(part.key, _words(part), part.ping)
        if len(body) > MAX_BODY_CHARS:
            raise ChannelRefused(worded("github_too_long"))
        if top := address.extra.get(REPLY_IN):
            with suppress(Missing):  # the review thread was deleted, so the pull request itself gets it
                replies = f"{ref_in(address.channel).pull}/comments/{top}/replies"
                return str((await self._api.post(replies, body=body))["id"])
        return str((await self._api.post(_comments(address), body=body))["id"])

    async def find(self, part: Part, since: datetime, known: Sequence[str]) -> str | None:
        address = part.address
        if RESOLVE in address.extra:
            return None  # resolving again changes nothing
        recent = {"since": f"{(since - CLOCK_SLACK).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"}
        comments = await self._api.all(
            Comment, _comments(address), None, **{} if COMMIT in address.extra else recent
        )
        if REPLY_IN in address.extra:
            comments += await self._api.all(
                InlineComment, f"{ref_in(address.channel).pull}/comments", None, **recent
            )
        login = await self._api.login()
        ours = (it for it in comments if it.user.login == login and marker_of(it.body) == part.key)
        return next((str(comment.id) for comment in ours), None)

    async def receipt(self, address: Address) -> None:
        await self._react(address, "eyes")

    async def sign(self, address: Address, sign: Sign) -> None:
        """None of GitHub's eight reactions means waiting, so a second one shows that the wait is over."""
        if sign != "dropped":
            await self._react(address, "eyes" if sign == "waiting" else "rocket")

    async def _react(self, address: Address, content: str) -> None:
        if address.message and address.message.startswith("/"):
            await self._api.post(f"{address.message}/reactions", content=content)
        else:
            await self._api.graphql(_REACT, id=address.message, content=content.upper())

    async def download(self, attachment: Attachment, to: Path) -> None:
        await images.download(self._api, attachment, to)

    async def _resolve(self, ref: Ref, top: str) -> str:
        (owner, name), after = ref.repo.split("/"), None
        while True:
            data = await self._api.graphql(
                _REVIEW_THREADS, owner=owner, name=name, number=ref.number, after=after
            )
            page = data["repository"]["pullRequest"]["reviewThreads"]
            for thread in page["nodes"]:
                if any(str(comment["fullDatabaseId"]) == top for comment in thread["comments"]["nodes"]):
                    await self._api.graphql(_RESOLVE, id=thread["id"])
                    return str(thread["id"])
            if not page["pageInfo"]["hasNextPage"]:
                raise ChannelRefused(worded("github_thread_deleted", ref=ref))
            after = page["pageInfo"]["endCursor"]


def ref_in(channel: str) -> Ref:
    if ref := Ref.parse(channel):
        return ref
    raise ChannelRefused(f"{channel!r} is not an issue or a pull request; write it like acme/web#12.")


def _comments(address: Address) -> str:
    if commit := address.extra.get(COMMIT):
        return f"/repos/{address.channel}/commits/{commit}/comments"
    return f"{ref_in(address.channel).issue}/comments"


def _words(part: Part) -> str:
    pieces = [part.text, "\n".join(f"- {escaped(choice, MARKS)}" for choice in part.choices)]
    if part.file_content is not None:
        try:
            pieces += [escaped(part.file_name or "", MARKS), fenced(part.file_content.decode())]
        except UnicodeDecodeError:
            raise ChannelRefused(worded("github_no_files", file=part.file_name)) from None
    return "\n\n".join(filter(None, pieces))
