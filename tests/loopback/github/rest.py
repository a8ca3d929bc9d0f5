"""GitHub's routes. A handler returns JSON, a Page, or a status and JSON."""

import re
import zlib
from dataclasses import dataclass
from datetime import datetime

from tests.loopback.github import git
from tests.loopback.github.model import ApiError, Comment, Inline, Issue, Review, iso

MAX_BODY_CHARS = 65_536
R = "/repos/{owner}/{name}"
ROUTES = []


@dataclass
class Page:
    items: list
    under: str | None = None  # the key that holds the list, where the answer is an object


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    query: frozenset
    needs: str  # the permission, of a fine-grained token or an App
    handler: object


def route(method, path, *query, needs="metadata"):
    """Any query parameter that is not named here, or for paging, is refused."""

    def register(handler):
        ROUTES.append(Route(method, path, frozenset((*query, "page", "per_page")), needs, handler))
        return handler

    return register


def found(thing):
    if not thing:
        raise ApiError(404, "Not Found")
    return thing


def issue_in(repo, number):
    return found(repo.issues.get(int(number)))


def pull_in(repo, number):
    issue = issue_in(repo, number)
    return found(issue.branch and issue)


def text_of(world, kind, text_id):
    text = text_id.isdecimal() and world.texts.get(int(text_id))
    return found(type(text) is kind and text)


def body_of(call):
    body = call.body.get("body")
    if not body or not body.strip():
        raise ApiError(422, "Body cannot be blank")
    if len(body) > MAX_BODY_CHARS:
        raise ApiError(422, f"Body is too long (maximum is {MAX_BODY_CHARS} characters)")
    return body


def listed(call, texts):
    since = datetime.fromisoformat(call.query["since"]).timestamp() if "since" in call.query else 0
    return Page([text.json() for text in texts if (text.updated or text.created) > since])


@route("GET", "/user")
def user(world, call):
    if call.bot is world.app:
        raise ApiError(403, "Resource not accessible by integration")
    return call.bot.json()


@route("GET", "/users/{login}")
def profile(world, call, login):
    return {"login": login, "id": zlib.crc32(login.encode()), "type": "User"}


@route("GET", "/search/issues", "q", "sort")
def search(world, call):
    """It finds nothing in a repository that is not named. Of qualifiers it knows `repo`, `is` and `author`."""
    terms = call.query["q"].split()
    if len(call.query["q"]) > 256 + 100 or not {"is:pr", "is:issue"} & {*terms}:
        raise ApiError(422, "Query must include 'is:issue' or 'is:pull-request'")

    def matches(issue, term):
        facts = (f"repo:{issue.repo.name}", f"is:{'pr' if issue.branch else 'issue'}", f"is:{issue.state}")
        in_words = ":" not in term and term.lower() in f"{issue.title} {issue.body}".lower()
        return in_words or term in (*facts, f"author:{issue.author.login}")

    issues = (it for repo in world.repos.values() for it in repo.issues.values())
    return Page([it.json() for it in issues if all(matches(it, term) for term in terms)], "items")


@route("GET", "/app")
def app(world, call):
    return {"slug": world.app.login.removesuffix("[bot]")}


@route("POST", "/app/installations/{installation}/access_tokens")
def access_token(world, call, installation):
    found(installation == world.installation_id)
    token, expires = world.issue_token()
    return 201, {"token": token, "expires_at": iso(expires), "permissions": world.app_permissions}


@route("GET", "/notifications", "all", needs="notifications")
def notifications(world, call):
    def item(issue, at):
        folder, kind = ("pulls", "PullRequest") if issue.branch else ("issues", "Issue")
        subject = {"type": kind, "url": f"{world.api}/repos/{issue.repo.name}/{folder}/{issue.number}"}
        return {"updated_at": iso(at), "subject": subject, "repository": issue.repo.json()}

    return Page([item(*it) for it in sorted(world.notified.items(), key=lambda it: -it[1])])


@route("GET", "/orgs/{org}/teams/{slug}/memberships/{login}", needs="members")
def membership(world, call, org, slug, login):
    found(login in world.teams.get(f"{org}/{slug}", ()))
    return {"state": "active"}


@route("GET", R)
def repository(world, call, repo):
    return repo.json() | {"permissions": {"push": repo.permissions.get(call.bot.login) != "read"}}


@route("GET", R + "/collaborators/{login}/permission")
def permission(world, call, repo, login):
    return {"permission": repo.permissions.get(login, "none" if repo.private else "read")}


@route("GET", R + "/git/ref/heads/{branch:.+}", needs="contents")
def ref(world, call, repo, branch):
    return {"object": {"sha": found(repo.heads.get(branch))}}


@route("GET", R + "/branches/{branch:.+}", needs="contents")
def branch(world, call, repo, branch):
    return {
        "name": branch,
        "commit": {"sha": found(repo.heads.get(branch))},
        "protected": branch in repo.protected,
    }


@route("GET", R + "/issues", "state", "sort", "direction", needs="issues")
def issues(world, call, repo):
    wanted = [it for it in repo.issues.values() if call.query.get("state", "open") in ("all", it.state)]
    order = call.query.get("sort", "created")
    wanted.sort(key=lambda it: (getattr(it, order), it.id), reverse=call.query.get("direction") != "asc")
    return listed(call, wanted)


@route("GET", R + r"/issues/{number:\d+}", needs="issues")
def issue(world, call, repo, number):
    wanted = issue_in(repo, number)
    if wanted.repo is not repo:
        moved = f"{world.api}/repos/{wanted.repo.name}/issues/{wanted.number}"
        raise ApiError(301, "Moved Permanently", {"Location": moved})
    return wanted.json()


@route("GET", R + r"/issues/{number:\d+}/events", needs="issues")
def events(world, call, repo, number):
    return Page(issue_in(repo, number).events)


@route("GET", R + r"/issues/{number:\d+}/comments", "since", needs="issues")
def comments(world, call, repo, number):
    return listed(call, issue_in(repo, number).comments)


@route("GET", R + "/issues/comments/{comment_id}", needs="issues")
def comment(world, call, repo, comment_id):
    return text_of(world, Comment, comment_id).json()


@route("POST", R + r"/issues/{number:\d+}/comments", needs="issues")
def create_comment(world, call, repo, number):
    return 201, world.post(call.bot, issue_in(repo, number), body_of(call)).json()


@route("GET", R + "/commits/{sha}/comments", needs="contents")
def commit_comments(world, call, repo, sha):
    return listed(call, [it for it in repo.commit_comments if it.commit == sha])


@route("POST", R + "/commits/{sha}/comments", needs="contents")
def create_commit_comment(world, call, repo, sha):
    repo.commit_comments.append(world.write(Comment, call.bot, body_of(call), commit=sha))
    return 201, repo.commit_comments[-1].json()


@route("GET", R + "/pulls", "state", "head", "sort", "direction", needs="pull_requests")
def pulls(world, call, repo):
    # GitHub ignores a `head` without its owner.
    _, _, branch = call.query.get("head", "").partition(":")
    wanted = [it for it in repo.issues.values() if it.branch and branch in ("", it.branch)]
    wanted.sort(key=lambda it: (getattr(it, call.query.get("sort", "created")), it.id), reverse=True)
    return Page([it.pull_json() for it in wanted if call.query.get("state", "open") in ("all", it.state)])


@route("POST", R + "/pulls", needs="pull_requests")
def create_pull(world, call, repo):
    head, base, title = (call.body.get(key) for key in ("head", "base", "title"))
    if head not in repo.heads or base not in repo.heads or not title:
        raise ApiError(422, "Validation Failed")
    if repo.heads[head] == repo.heads[base]:
        raise ApiError(422, f"No commits between {base} and {head}")
    if any(it.branch == head and it.state == "open" for it in repo.issues.values()):
        raise ApiError(422, f"A pull request already exists for {head}.")
    opened = world.open_pull(call.bot, body_of(call), title=title, repo=repo, branch=head, base=base)
    return 201, opened.pull_json()


@route("GET", R + r"/pulls/{number:\d+}", needs="pull_requests")
def pull(world, call, repo, number):
    return pull_in(repo, number).pull_json()


@route("GET", R + r"/pulls/{number:\d+}/files", needs="pull_requests")
def files(world, call, repo, number):
    return Page(git.changed_files(pull_in(repo, number)))


@route("POST", R + r"/pulls/{number:\d+}/reviews", needs="pull_requests")
def create_review(world, call, repo, number):
    """One comment outside the diff fails it all."""
    pull, comments = pull_in(repo, number), call.body.get("comments", [])
    states = {"COMMENT": "COMMENTED", "APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}
    if call.body.get("commit_id", pull.head) != pull.head:
        raise ApiError(422, "The commitOID is not part of the pull request")
    patches = {file["filename"]: file.get("patch", "") for file in git.changed_files(pull)}
    for it in comments:
        side = it.get("side", "RIGHT")
        spans = re.findall(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", patches.get(it["path"], ""), re.M)
        ends = (span[2:] if side == "RIGHT" else span[:2] for span in spans)
        hunks = [range(int(first), int(first) + int(count or 1)) for first, count in ends]
        start = it.get("start_line", it["line"])
        if not any(start in hunk and it["line"] in hunk for hunk in hunks):
            raise ApiError(422, "Pull request review thread line must be part of the diff")
        if not it["body"].strip() or (
            "start_line" in it and (start >= it["line"] or it["start_side"] != side)
        ):
            raise ApiError(422, "Pull request review thread start line must precede the end line")
    made = world.review(call.bot, pull, body_of(call), state=states.get(call.body.get("event"), "PENDING"))
    for it in comments:
        where = {key: it[key] for key in ("path", "line", "side", "start_line") if key in it}
        pull.inline.append(world.write(Inline, call.bot, it["body"], issue=pull, review=made, **where))
    return made.json()


@route("GET", R + "/pulls/comments/{comment_id}", needs="pull_requests")
def inline_comment(world, call, repo, comment_id):
    return text_of(world, Inline, comment_id).json()


@route("GET", R + r"/pulls/{number:\d+}/reviews", needs="pull_requests")
def reviews(world, call, repo, number):
    return Page([it.json() for it in pull_in(repo, number).reviews if it.submitted])


@route("GET", R + r"/pulls/{number:\d+}/reviews/{review_id}", needs="pull_requests")
def review(world, call, repo, number, review_id):
    return text_of(world, Review, review_id).json()


@route("GET", R + r"/pulls/{number:\d+}/comments", "since", needs="pull_requests")
def inline_comments(world, call, repo, number):
    return listed(call, [it for it in pull_in(repo, number).inline if it.review.submitted])


@route("POST", R + r"/pulls/{number:\d+}/comments/{comment_id}/replies", needs="pull_requests")
def create_reply(world, call, repo, number, comment_id):
    top = text_of(world, Inline, comment_id)
    found(top.issue is pull_in(repo, number))
    if top.top:
        raise ApiError(422, "Replies to replies are not supported")
    return 201, world.reply(call.bot, top, body_of(call)).json()


def react(text, content):
    status = 200 if content in text.reactions else 201
    text.reactions = sorted({*text.reactions, content})
    return status, {"content": content}


@route("POST", R + r"/issues/{number:\d+}/reactions", needs="issues")
def react_to_issue(world, call, repo, number):
    return react(issue_in(repo, number), call.body["content"])


@route("POST", R + "/{kind:issues|pulls}/comments/{comment_id}/reactions", needs="issues")
def react_to_comment(world, call, repo, kind, comment_id):
    return react(text_of(world, Comment if kind == "issues" else Inline, comment_id), call.body["content"])


@route("GET", R + "/commits/{sha}/check-runs", needs="checks")
def check_runs(world, call, repo, sha):
    return Page([check.json() for check in repo.checks if check.sha == sha], "check_runs")


@route("GET", R + "/commits/{sha}/status", needs="statuses")
def combined_status(world, call, repo, sha):
    return Page(list({it["context"]: it for at, it in repo.statuses if at == sha}.values()), "statuses")


@route("GET", R + "/actions/runs", "head_sha", needs="actions")
def workflow_runs(world, call, repo):
    runs = [run for run in reversed(repo.runs) if call.query.get("head_sha", run.sha) == run.sha]
    return Page([run.json(repo.checks) for run in runs], "workflow_runs")


@route("GET", R + "/actions/runs/{run_id}/jobs", needs="actions")
def jobs(world, call, repo, run_id):
    run = found(next((run for run in repo.runs if run.id == int(run_id)), None))
    return Page([check.job_json() for check in repo.checks if check.run is run], "jobs")


@route("GET", R + "/actions/jobs/{job}/logs", needs="actions")
def job_log(world, call, repo, job):
    found([check for check in repo.checks if check.id == int(job)])
    raise ApiError(302, "Found", {"Location": f"{world.storage_url}/logs/{job}"})


@route("POST", "/graphql")
def graphql(world, call):
    """As on GitHub, a failure is a 200 with `errors`."""
    query, given = call.body["query"], call.body["variables"]
    try:
        if set(re.findall(r"\$(\w+)", query)) != set(given):
            raise ApiError(0, "The variables are not the query's")
        return {"data": _resolve(world, query, given)}
    except ApiError as error:
        return {"data": None, "errors": [{"type": "NOT_FOUND", "message": error.message}]}


def _resolve(world, query, given):
    def node(node_id, prefix="N_"):
        return found(node_id.startswith(prefix) and world.texts.get(int(node_id[2:])))

    if "addReaction" in query:
        react(node(given["id"]), given.get("content", "EYES").lower())
        return {"addReaction": {"clientMutationId": None}}
    if "resolveReviewThread" in query:
        node(given["id"], "T_").resolved = True
        return {"resolveReviewThread": {"clientMutationId": None}}
    if "lastEditedAt" in query:
        texts = map(node, given["ids"])
        edits = [{"lastEditedAt": iso(it.edited), "editor": it.editor and it.editor.node()} for it in texts]
        return {"nodes": edits}
    found("reviewThreads" in query)
    request: Issue = pull_in(found(world.repos.get(f"{given['owner']}/{given['name']}")), given["number"])
    tops, start = [it for it in request.inline if not it.top], int(given["after"] or 0)
    end = start + world.threads_per_page
    nodes = [
        {"id": f"T_{it.id}", "comments": {"nodes": [{"fullDatabaseId": str(it.id)}]}}
        for it in tops[start:end]
    ]
    threads = {"nodes": nodes, "pageInfo": {"hasNextPage": end < len(tops), "endCursor": str(end)}}
    return {"repository": {"pullRequest": {"reviewThreads": threads}}}
