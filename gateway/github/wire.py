"""The fields of GitHub's JSON that are read. All others are ignored."""

import json
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator


class User(BaseModel):
    login: str
    type: str = "User"


# GitHub gives null for an empty text, and for a deleted account.
Text = Annotated[str, BeforeValidator(lambda given: given or "")]
Author = Annotated[User, BeforeValidator(lambda given: given or {"login": "ghost"})]


class Repository(BaseModel):
    private: bool
    default_branch: str
    archived: bool = False
    permissions: dict[str, bool] = {}  # a user's, whatever the token allows


class Written(BaseModel):
    id: int
    node_id: str
    user: Author
    body: Text = ""
    html_url: str


class Comment(Written):
    created_at: datetime
    updated_at: datetime


class InlineComment(Comment):
    pull_request_review_id: int | None = None
    in_reply_to_id: int | None = None
    path: str
    line: int | None = None
    diff_hunk: Text = ""

    @property
    def top_id(self) -> int:
        """The comment that began its review thread."""
        return self.in_reply_to_id or self.id


class Review(Written):
    state: str
    submitted_at: datetime | None = None


class Merge(BaseModel):
    merged_at: datetime | None = None


class Label(BaseModel):
    name: str


class Issue(Comment, Merge):
    """A pull request is one too."""

    number: int
    title: str
    state: str = "open"
    draft: bool | None = None
    labels: list[Label] = []
    comments: int = 0  # a list of pull requests does not say
    pull_request: Merge | None = None

    @property
    def standing(self) -> Literal["open", "merged", "closed"]:
        if (self.pull_request or self).merged_at:
            return "merged"
        return "open" if self.state == "open" else "closed"

    @property
    def noun(self) -> str:
        return "pull request" if self.pull_request else "issue"


class IssueEvent(BaseModel):
    id: int
    event: str
    created_at: datetime
    actor: Author
    assignee: User | None = None
    assigner: User | None = None
    requested_reviewer: User | None = None
    review_requester: User | None = None
    label: Label | None = None


class Commit(BaseModel):
    sha: str


class GitRef(BaseModel):
    object: Commit


class BranchRepository(BaseModel):
    full_name: str
    default_branch: str


class PullEnd(Commit):
    ref: str
    repo: BranchRepository | None = None  # None: a fork that has been deleted


class Pull(Issue):
    head: PullEnd
    base: PullEnd
    maintainer_can_modify: bool = False
    mergeable: bool | None = None

    @property
    def fork(self) -> str | None:
        """The repository with its branch, if that is another."""
        if self.head.repo is None:
            return "a deleted fork"
        return None if self.head.repo == self.base.repo else self.head.repo.full_name


class ChangedFile(BaseModel):
    filename: str
    status: str
    additions: int
    deletions: int
    patch: Text = ""

    @property
    def heading(self) -> str:
        return f"{json.dumps(self.filename, ensure_ascii=False)}: {self.status}, +{self.additions} -{self.deletions}"


class Branch(BaseModel):
    protected: bool


class Profile(User):
    id: int


class App(BaseModel):
    slug: str = ""  # older check runs have none


class Output(BaseModel):
    title: Text = ""
    summary: Text = ""
    text: Text = ""


class Job(BaseModel):
    id: int
    name: str
    conclusion: str | None = None
    completed_at: datetime | None = None
    html_url: str | None = None


class CheckRun(Job):
    output: Output
    app: App | None = None


class WorkflowRun(BaseModel):
    id: int
    workflow_id: int
    event: str
    name: Text = ""
    conclusion: str | None = None
    updated_at: datetime
    html_url: str


class CommitStatus(BaseModel):
    id: int
    context: str
    state: str
    description: Text = ""
    target_url: str | None = None
    updated_at: datetime


class Subject(BaseModel):
    url: Text = ""


class Notification(BaseModel):
    updated_at: datetime
    subject: Subject


class Permission(BaseModel):
    permission: str


class Membership(BaseModel):
    state: str


class InstallationToken(BaseModel):
    token: str
    expires_at: datetime
    permissions: dict[str, str] = {}
