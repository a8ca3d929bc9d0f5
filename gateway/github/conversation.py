"""An issue or a pull request as read from GitHub, and the list of things that happened in it. No store."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from gateway.github.api import Api
from gateway.github.images import images_in
from gateway.github.mentions import read_mentions
from gateway.github.refs import Anchor, Ref
from gateway.github.text import unmarked
from gateway.github.wire import Comment, InlineComment, Issue, IssueEvent, Review, User
from schemas.ids import digest
from schemas.trigger import Attachment, Quote

MAX_HUNK_CHARS = 1_000
MAX_QUOTES = 30

_VERDICTS = {"APPROVED": "approved these changes", "CHANGES_REQUESTED": "requested changes"}


@dataclass(frozen=True)
class Happening:
    """What may become one Trigger."""

    id: str
    user: User | None  # None: a fact, which is nobody's request
    text: str
    at: datetime
    updated: datetime
    link: str
    react_at: str | None = None
    addressed: bool = False
    aimed_elsewhere: bool = False
    opens: bool = False
    closes: bool = False
    routine: bool = False
    editable: tuple[str, ...] = ()  # the node ids of its texts that may have been edited
    message_id: str | None = None
    inline: InlineComment | None = None  # if that is all of a review, it is answered in its thread
    answers: int | None = None  # the comment that it follows there
    context: tuple[Quote, ...] = ()
    images: tuple[Attachment, ...] = ()
    unlabels: bool = False  # the label that asks for work was taken off

    @property
    def version(self) -> str:
        return f"{self.id}@{digest(self.text, str(self.addressed), length=8)}"

    @property
    def marks(self) -> dict[str, datetime]:
        """What a cursor remembers of it."""
        return dict.fromkeys((self.id, self.version), self.updated)

    def is_among(self, read: Mapping[str, datetime]) -> bool:
        """An earlier version is news again if an edit has brought it back, but not if a list only lags."""
        at = read.get(self.version)
        return at is not None and not at < min(read[self.id], self.updated)


@dataclass
class Conversation:
    ref: Ref
    issue: Issue
    comments: list[Comment] = field(default_factory=list)
    events: list[IssueEvent] = field(default_factory=list)
    reviews: list[Review] = field(default_factory=list)
    inline: list[InlineComment] = field(default_factory=list)
    label: str | None = None  # that asks for work

    @classmethod
    async def read(cls, api: Api, ref: Ref, issue: Issue, label: str | None = None) -> "Conversation":
        # Events first: whatever was said before a merge is then read with it.
        read = cls(ref, issue, label=label, events=await api.all(IssueEvent, f"{ref.issue}/events"))
        read.comments = await api.all(Comment, f"{ref.issue}/comments")
        if issue.pull_request:
            # In this order, a review is never seen without its inline comments.
            read.reviews = await api.all(Review, f"{ref.pull}/reviews")
            inline = await api.all(InlineComment, f"{ref.pull}/comments") if read.reviews else []
            read.inline = [
                it.model_copy(update={"diff_hunk": api.mask(it.diff_hunk)[-MAX_HUNK_CHARS:]}) for it in inline
            ]
        return read

    @property
    def opener(self) -> Quote:
        issue = self.issue
        heading = f"{issue.noun.capitalize()} {self.ref}: {issue.title}"
        text = f"{heading}\n\n{unmarked(issue.body)}".strip()
        return Quote(relation="opener", author=issue.user.login, text=text)

    def id_of(self, anchor: Anchor | None) -> str:
        """Of the happening that a link points at."""
        if anchor is None:
            return f"opened-{self.issue.id}"
        kind, number = anchor
        reviews = (f"review-{it.pull_request_review_id}" for it in self.inline if ("inline", it.id) == anchor)
        return next(reviews, f"{kind}-{number}")

    def happenings(self, login: str) -> list[Happening]:
        """Oldest first. Times are whole seconds, and within one a close comes last."""
        found = [
            self.opening(login),
            *(self._comment(comment, login) for comment in self.comments),
            *(self._review(it, it.submitted_at, login) for it in self.reviews if it.submitted_at),
            *self._events(login),
        ]
        return sorted((it for it in found if it.text or it.addressed), key=lambda it: it.at)

    def opening(self, login: str) -> Happening:
        issue, said = self.issue, read_mentions(self.issue.body, login)
        return Happening(
            id=self.id_of(None),
            user=issue.user,
            text=said.text or issue.title,
            at=issue.created_at,
            updated=issue.updated_at,
            link=issue.html_url,
            react_at=self.ref.issue,
            addressed=said.agent,
            opens=True,
            images=images_in((self.ref.issue, issue.body)),
            editable=(issue.node_id,) if issue.updated_at > issue.created_at else (),
        )

    def _comment(self, comment: Comment, login: str) -> Happening:
        said, path = (
            read_mentions(comment.body, login),
            f"/repos/{self.ref.repo}/issues/comments/{comment.id}",
        )
        return Happening(
            id=f"comment-{comment.id}",
            user=comment.user,
            text=said.text,
            at=comment.created_at,
            updated=comment.updated_at,
            link=comment.html_url,
            react_at=path,
            images=images_in((path, comment.body)),
            addressed=said.agent,
            aimed_elsewhere=said.others and not said.agent,
            editable=(comment.node_id,) if comment.updated_at > comment.created_at else (),
            message_id=str(comment.id),
        )

    def _review(self, review: Review, at: datetime, login: str) -> Happening:
        comments = [it for it in self.inline if it.pull_request_review_id == review.id]
        summary, *notes = said = [read_mentions(it.body, login) for it in (review, *comments)]
        before = [self._before(comment) for comment in comments]
        answered = [it.user.login for it in before if it]
        addressed = any(it.agent for it in said) or login in answered
        lone = comments[0] if len(comments) == 1 and not review.body else None
        verdict = _VERDICTS.get(review.state.upper())
        if lone and not verdict:
            text = notes[0].text  # as it was typed, so that it can be a command
        else:
            labelled = (f"{place_of(it)}:\n{note.text}" for it, note in zip(comments, notes, strict=True))
            heading = verdict and f"{review.user.login} {verdict}."
            text = "\n\n".join(filter(None, [heading, summary.text, *labelled]))
        to_others = lone and (notes[0].others or (answered and answered != [review.user.login]))
        edited = [it.node_id for it in comments if it.updated_at > it.created_at]
        return Happening(
            id=f"review-{review.id}",
            user=review.user,
            text=text,
            at=at,
            updated=max([at, *(it.updated_at for it in comments)]),
            link=(lone or review).html_url,
            react_at=f"/repos/{self.ref.repo}/pulls/comments/{lone.id}" if lone else review.node_id,
            addressed=addressed,
            aimed_elsewhere=bool(to_others) and not addressed,
            routine=review.state.upper() == "APPROVED" and not review.body and not comments,
            editable=(review.node_id, *edited) if review.body else tuple(edited),
            message_id=str(review.id),
            inline=lone,
            images=images_in(
                (f"{self.ref.pull}/reviews/{review.id}", review.body),
                *((f"/repos/{self.ref.repo}/pulls/comments/{it.id}", it.body) for it in comments),
            ),
            answers=before[0].id if lone and before[0] else None,
            context=tuple(_surroundings(comments, before))[:MAX_QUOTES],
        )

    def _before(self, comment: InlineComment) -> InlineComment | None:
        earlier = (it for it in self.inline if it.top_id == comment.top_id and it.id < comment.id)
        return max(earlier, key=lambda it: it.id, default=None)

    def _events(self, login: str) -> Iterator[Happening]:
        issue = self.issue
        name = f"{issue.noun} {self.ref}"
        title = f"“{issue.title}”"  # or its author could end it with an option, such as `repo:api`
        merged = issue.pull_request and issue.pull_request.merged_at
        merged = merged or next((it.created_at for it in self.events if it.event == "merged"), None)
        for event in self.events:
            user, by = None, event.actor.login
            if event.event == "assigned" and event.assignee and event.assignee.login == login:
                user, text = event.assigner or event.actor, f"Work on {name}: {title}"
            elif event.event == "review_requested" and (it := event.requested_reviewer) and it.login == login:
                user, text = event.review_requester or event.actor, f"Review {name}: {title}"
            elif event.event == "labeled" and self._asks(event):
                user, text = event.actor, f"Work on {name}: {title}"
            elif event.event == "unlabeled" and self._asks(event):
                user, text = event.actor, "/interrupt"
            elif event.event == "closed":
                verb = "merged" if merged and event.created_at >= merged else "closed"
                text = f"{by} {verb} {name}: {issue.html_url}"
            elif event.event == "reopened":
                text = f"{by} reopened {name}: {issue.html_url}"
            else:
                continue
            yield Happening(
                id=f"event-{event.id}",
                user=user,
                text=text,
                at=event.created_at,
                updated=event.created_at,
                link=issue.html_url,
                react_at=self.ref.issue if user and event.event != "unlabeled" else None,
                addressed=user is not None,
                closes=event.event == "closed",
                unlabels=event.event == "unlabeled",
            )

    def _asks(self, event: IssueEvent) -> bool:
        return bool(self.label and event.label and event.label.name.casefold() == self.label.casefold())


def place_of(comment: InlineComment) -> str:
    return f"Review comment {comment.id} on {comment.path}" + (
        f", line {comment.line}" if comment.line else ""
    )


def _surroundings(comments: list[InlineComment], before: list[InlineComment | None]) -> Iterator[Quote]:
    for comment, earlier in zip(comments, before, strict=True):
        yield Quote(relation="detail", author="GitHub", text=f"{place_of(comment)}:\n{comment.diff_hunk}")
        if earlier:
            yield Quote(relation="reply", author=earlier.user.login, text=unmarked(earlier.body))
