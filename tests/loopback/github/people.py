"""The loopback GitHub's state, and what people and CI do to it."""

import re
import time
import uuid

from markdown_it import MarkdownIt

from tests.harness.waiting import eventually
from tests.loopback.github import git
from tests.loopback.github.model import Check, Comment, Inline, Issue, Repo, Review, Run, User, iso, next_id


def pings(body):
    """Whom GitHub would notify: it looks for mentions in the rendered text, outside code and links."""
    html = MarkdownIt().enable("table").render(body)
    prose = re.sub(r"<(code|a)\b.*?</\1>|<[^>]*>|https?://\S+", " ", html, flags=re.DOTALL)
    return re.findall(r"(?<!\w)@([a-z0-9][a-z0-9-]*)", prose.replace("&#64;", "@"), re.IGNORECASE)


class People:
    def __init__(self):
        self.clock_offset, self.url = 0, ""
        self.bot, self.app = User("threadwork"), User("threadwork-app[bot]", "Bot")
        self.alice, self.bob = User("alice"), User("bob")
        self.repos, self.teams, self.texts, self.notified = {}, {}, {}, {}
        self.images = {}  # by their uuid
        self.repo = self.add_repo("acme/web")

    def now(self):
        return int(time.time() + self.clock_offset)

    def advance(self, seconds):
        self.clock_offset += seconds

    def changed(self):
        """Faults call this; waits here look for themselves."""

    async def until(self, condition, timeout=60):
        return await eventually(condition, seconds=timeout)

    def add_repo(self, name, *, private=True):
        self.repos[name.lower()] = Repo(name, private, {"alice": "write"}, site=self.url)
        return self.repos[name.lower()]

    def add_user(self, login, *, teams=()):
        for team in teams:
            self.teams.setdefault(team, set()).add(login)
        return User(login)

    def add_bot(self, name):
        return User(f"{name}[bot]", "Bot")

    def write(self, kind, author, body, **fields):
        text = kind(author=author, body=body, created=self.now(), **fields)
        self.texts[text.id] = text
        return text

    def _touch(self, issue, author, body=""):
        issue.updated = self.now()
        if author is not self.bot and (issue in self.notified or self.bot.login in pings(body)):
            self.notified[issue] = issue.updated

    def open_issue(self, author, body="", *, title="A title", repo=None, branch=None):
        repo = repo or self.repo
        number = len(repo.issues) + 1
        issue = self.write(Issue, author, body, repo=repo, number=number, title=title, branch=branch)
        repo.issues[number] = issue
        self._touch(issue, author, body)
        return issue

    def open_pull(self, author, body="", *, title="A title", repo=None, branch=None, base="main", fork=None):
        branch = branch or f"branch-{next_id()}"
        (fork or repo or self.repo).heads.setdefault(branch, f"{next_id():040x}")
        pull = self.open_issue(author, body, title=title, repo=repo, branch=branch)
        pull.base, pull.fork = base, fork
        git.show_head(pull)
        return pull

    def upload(self, content):
        """The address that GitHub's editor writes for an image that is dropped into it."""
        self.images[name := str(uuid.uuid4())] = content
        return f"{self.url}/user-attachments/assets/{name}"

    def move_head(self, repo, branch, sha=None):
        repo.heads[branch] = sha or f"{next_id():040x}"
        for issue in (repo.parent or repo).issues.values():
            if (issue.fork or issue.repo, issue.branch, issue.state) == (repo, branch, "open"):
                issue.updated = self.now()
                git.show_head(issue)

    def post(self, author, issue, body):
        issue.comments.append(self.write(Comment, author, body, issue=issue))
        self._touch(issue, author, body)
        return issue.comments[-1]

    def mention(self, author, issue, text):
        return self.post(author, issue, f"@{self.bot.login} {text}")

    def edit(self, text, body, *, by=None):
        """A comment, or an issue's body."""
        text.body, text.editor = body, by or text.author
        text.updated = text.edited = self.now()
        self._touch(text if isinstance(text, Issue) else text.issue, text.editor, body)

    def delete(self, comment):
        comment.issue.comments.remove(comment)
        del self.texts[comment.id]
        self._touch(comment.issue, comment.author)

    def transfer(self, issue, repo):
        """Its old address still leads to it."""
        issue.repo, issue.number = repo, len(repo.issues) + 1
        repo.issues[issue.number] = issue

    def review(self, author, pull, body="", comments=(), *, state="COMMENTED", top=None):
        """`comments` are the inline ones' bodies. A PENDING review is hidden until `submit`."""
        review = self.write(Review, author, body, issue=pull, state="PENDING")
        pull.reviews.append(review)
        for line, text in enumerate(comments, 1):
            where = {"issue": pull, "review": review, "path": "app.py", "line": line, "top": top}
            pull.inline.append(self.write(Inline, author, text, **where))
        if state != "PENDING":
            self.submit(review, state)
        return review

    def submit(self, review, state="COMMENTED"):
        review.state, review.submitted = state, self.now()
        self._touch(review.issue, review.author, review.body)

    def reply(self, author, inline, body):
        """GitHub wraps each reply in a review of its own."""
        return self.review(author, inline.issue, "", [body], top=inline.top or inline).comments[0]

    def _event(self, issue, name, actor, **people):
        about = {key: user.json() for key, user in people.items()}
        event = {"id": next_id(), "event": name, "actor": actor.json(), "created_at": iso(self.now())}
        issue.events.append(event | about)
        self._touch(issue, actor)

    def assign(self, by, issue, user):
        self._event(issue, "assigned", user, assignee=user, assigner=by)

    def request_review(self, by, pull, user):
        self._event(pull, "review_requested", by, requested_reviewer=user, review_requester=by)

    def label(self, by, issue, name):
        issue.labels.append(name)
        self._event(issue, "labeled", by)
        issue.events[-1]["label"] = {"name": name, "color": "ededed"}

    def unlabel(self, by, issue, name):
        issue.labels.remove(name)
        self._event(issue, "unlabeled", by)
        issue.events[-1]["label"] = {"name": name, "color": "ededed"}

    def close(self, by, issue):
        issue.state = "closed"
        self._event(issue, "closed", by)

    def merge(self, by, pull):
        pull.merged = self.now()
        self._event(pull, "merged", by)
        self.close(by, pull)

    def start_run(self, repo, sha, workflow="CI", state=None):
        repo.runs.append(Run(sha, workflow, self.now(), state))
        return repo.runs[-1]

    def check(self, repo, sha, name, conclusion, log="", *, workflow="CI"):
        """A run of a check, which replaces any earlier one of that name. No conclusion: still running.

        It is a job in that workflow's latest run or, with no workflow, another App's.
        """
        runs = [run for run in repo.runs if (run.sha, run.workflow) == (sha, workflow)]
        run = workflow and (runs[-1] if runs else self.start_run(repo, sha, workflow))
        repo.checks = [it for it in repo.checks if (it.sha, it.name, it.run) != (sha, name, run)]
        repo.checks.append(Check(sha, name, conclusion, log, self.now(), run))

    def status(self, repo, sha, context, state, description=""):
        status = {"id": next_id(), "context": context, "state": state, "description": description}
        repo.statuses.append((sha, status | {"target_url": None, "updated_at": iso(self.now())}))
