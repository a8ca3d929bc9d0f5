"""What exists on the loopback GitHub, and its JSON. Times are whole seconds, as GitHub's are."""

import itertools
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from aiohttp import web

# Past 32 bits, as real ids are.
next_id = itertools.count(2**32).__next__


class ApiError(Exception):
    def __init__(self, status, message, headers=None):
        self.status, self.message, self.headers = status, message, headers or {}

    def response(self):
        """GraphQL tells of a spent quota with a 200."""
        spent = {"errors": [{"type": "RATE_LIMITED", "message": self.message}]}
        body = spent if self.status == 200 else {"message": self.message}
        return web.json_response(body, status=self.status, headers=self.headers)


def iso(seconds):
    return seconds and datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(eq=False)
class User:
    login: str
    type: str = "User"

    @property
    def id(self):
        """As the allow-list names them."""
        return self.login

    def json(self):
        return {"login": self.login, "type": self.type}

    def node(self):
        """GraphQL names a bot without its suffix."""
        return {"login": self.login.removesuffix("[bot]"), "type": self.type}


@dataclass(eq=False, repr=False)
class Repo:
    name: str
    private: bool
    permissions: dict
    issues: dict = field(default_factory=dict)
    heads: dict = field(default_factory=lambda: {"main": "0" * 40})
    checks: list = field(default_factory=list)
    runs: list = field(default_factory=list)
    statuses: list = field(default_factory=list)
    commit_comments: list = field(default_factory=list)
    protected: set = field(default_factory=set)  # branches
    parent: "Repo | None" = None  # of a fork
    site: str = ""
    path: Path | None = None  # of its bare git repository, if it has one

    def json(self):
        return {"full_name": self.name, "private": self.private, "default_branch": "main"}


@dataclass(eq=False, kw_only=True)
class Text:
    author: User
    body: str
    created: int
    id: int = field(default_factory=next_id)
    updated: int = 0
    editor: User | None = None
    edited: int | None = None
    reactions: list = field(default_factory=list)

    @property
    def node_id(self):
        return f"N_{self.id}"

    def json(self):
        return {
            "id": self.id,
            "node_id": self.node_id,
            "user": self.author.json(),
            "author_association": "MEMBER",  # of everyone, since it must grant nothing
            "body": self.body or None,
            "created_at": iso(self.created),
            "updated_at": iso(self.updated or self.created),
            "html_url": self.link,
        }


@dataclass(eq=False, kw_only=True, repr=False)
class Issue(Text):
    repo: Repo
    number: int
    title: str
    branch: str | None = None  # of a pull request
    base: str = "main"
    fork: Repo | None = None  # that has the branch
    maintainers_may_edit: bool = False
    labels: list = field(default_factory=list)
    state: str = "open"
    merged: int | None = None
    comments: list = field(default_factory=list)
    reviews: list = field(default_factory=list)
    inline: list = field(default_factory=list)
    events: list = field(default_factory=list)

    @property
    def name(self):
        return f"{self.repo.name}#{self.number}"

    @property
    def link(self):
        return f"{self.repo.site}/{self.repo.name}/{'pull' if self.branch else 'issues'}/{self.number}"

    @property
    def head(self):
        return (self.fork or self.repo).heads[self.branch]

    def json(self):
        own = {"number": self.number, "title": self.title, "state": self.state}
        own["labels"] = [{"name": name} for name in self.labels]
        pull = {"pull_request": {"merged_at": iso(self.merged)}} if self.branch else {}
        return super().json() | own | pull | {"comments": len(self.comments)}

    def pull_json(self):
        fields = {key: value for key, value in self.json().items() if key not in ("pull_request", "comments")}
        head = {"ref": self.branch, "sha": self.head, "repo": (self.fork or self.repo).json()}
        base = {"ref": self.base, "sha": self.repo.heads[self.base], "repo": self.repo.json()}
        own = {
            "maintainer_can_modify": self.maintainers_may_edit,
            "merged_at": iso(self.merged),
            "draft": False,
        }
        return fields | own | {"head": head, "base": base}


@dataclass(eq=False, kw_only=True)
class Comment(Text):
    issue: Issue | None = None
    commit: str | None = None

    @property
    def link(self):
        return f"{self.issue.link}#issuecomment-{self.id}" if self.issue else f"https://github.test/{self.id}"


@dataclass(eq=False, kw_only=True)
class Review(Text):
    issue: Issue
    state: str
    submitted: int | None = None

    @property
    def link(self):
        return f"{self.issue.link}#pullrequestreview-{self.id}"

    @property
    def comments(self):
        return [comment for comment in self.issue.inline if comment.review is self]

    def json(self):
        fields = {key: value for key, value in super().json().items() if not key.endswith("_at")}
        return fields | {"body": self.body, "state": self.state, "submitted_at": iso(self.submitted)}


@dataclass(eq=False, kw_only=True)
class Inline(Comment):
    review: Review
    path: str
    line: int
    side: str = "RIGHT"
    start_line: int | None = None
    top: "Inline | None" = None
    resolved: bool = False
    hunk: str = ""

    @property
    def link(self):
        return f"{self.issue.link}#discussion_r{self.id}"

    def json(self):
        own = {"pull_request_review_id": self.review.id, "path": self.path, "line": self.line}
        reply = {"in_reply_to_id": self.top.id} if self.top else {}
        hunk = self.hunk or f"@@ -1 +1 @@\n+line {self.line} of {self.path}"
        return super().json() | own | reply | {"diff_hunk": hunk}


@dataclass(eq=False)
class Run:
    """Of a workflow in Actions. It ends with its jobs, unless it is given a `state` of its own."""

    sha: str
    workflow: str
    at: int
    state: str | None = None  # "in_progress", or a conclusion
    id: int = field(default_factory=next_id)

    def json(self, checks):
        jobs = [check for check in checks if check.run is self]
        results = {job.conclusion or "in_progress" for job in jobs}
        worst = (it for it in ("in_progress", "failure", "cancelled") if it in results)
        state = self.state or next(worst, "success")
        return {
            "id": self.id,
            "name": self.workflow,
            "workflow_id": zlib.crc32(self.workflow.encode()),
            "event": "pull_request",
            "head_sha": self.sha,
            "status": state if state == "in_progress" else "completed",
            "conclusion": None if state == "in_progress" else state,
            "updated_at": iso(max([self.at, *(job.at for job in jobs)])),
            "html_url": f"https://github.test/{self.id}",
        }


@dataclass(eq=False)
class Check:
    sha: str
    name: str
    conclusion: str | None
    log: str
    at: int
    run: Run | None  # None: it is another App's
    id: int = field(default_factory=next_id)

    def job_json(self):
        return {
            "id": self.id,
            "name": self.name,
            "head_sha": self.sha,
            "status": "completed" if self.conclusion else "in_progress",
            "conclusion": self.conclusion,
            "completed_at": iso(self.at) if self.conclusion else None,
            "html_url": f"https://github.test/{self.id}",
        }

    def json(self):
        output = {"title": None, "summary": None, "text": None}
        return self.job_json() | {
            "output": output,
            "app": {"slug": "github-actions" if self.run else "other"},
        }
