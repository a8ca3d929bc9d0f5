"""People's pull requests, through the whole product, with real git."""

import json

import pytest

from executors.confinement.sandbox import probe
from store import pull_requests
from tests.agents import real
from tests.agents.scene import each, scene  # noqa: F401
from tests.agents.scripted_acp import COMMAND, call
from tests.github.chats import CHATS
from tests.harness.waiting import eventually
from tests.loopback.github import git
from tests.loopback.model import Call

pytestmark = pytest.mark.full

LINTED = "import os\nx = 1\n"
FIX = "sed -i 1d app.py && git commit -qam Lint"


@pytest.fixture
def lint(github, tmp_path):
    """Alice's pull request into `develop`, with a review and a failing check."""
    repo = github.repo
    git.create(repo, tmp_path)
    git.commit(github, repo, "develop", {"README": "Web\n"})
    repo.heads["feature"] = repo.heads["develop"]
    git.commit(github, repo, "feature", {"app.py": LINTED}, "Add")
    pull = github.open_pull(github.alice, title="Add the app", branch="feature", base="develop")
    github.review(github.alice, pull, "", ["Is this import used?"])
    github.check(repo, pull.head, "lint", "failure", "app.py:1: F401 unused import")
    github.advance(2)
    return pull


@pytest.fixture
def deploy(github, stack, tmp_path):
    async def deploy(*, repo=None, channels=None, account=None, **agent):
        command = [*COMMAND, "--log", "../home/prompts"]
        own = account or github.config(allowFrom=["alice", "bob"], pollSeconds=0.25)
        config = {
            "agents": {"main": {"executor": "acp", "command": command, **agent}},
            "repos": {"web": {"url": github.git_url(github.repo), **(repo or {})}},
            "channels": {"github": own, **(channels or {})},
        }
        s = await stack(config)
        await github.connected()
        return s

    return deploy


def prompts(s, index=-1):
    log = s.ticket_dir(s.tickets()[index].id).parent / "home/prompts"
    return [json.loads(line)["prompt"] for line in log.read_text().splitlines()]


async def said(github, sender, pull, *steps):
    """The answer to a mention."""
    ending = f"Over {len(pull.comments)}."
    github.mention(sender, pull, "; ".join([*steps, f"say {ending}"]))
    return (await github.wait_for_post(pull, ending)).body


async def test_fix_the_lint_on_this_branch(github, deploy, lint):
    repo, alice, bob, push = github.repo, github.alice, github.bob, call("push_branch", echo=True)
    s, main = await deploy(), repo.heads["main"]

    assert "Commit your work on it first" in await said(github, alice, lint, push)
    [prompt] = prompts(s)
    told = (
        "branch `feature`",
        "`origin/develop`",
        '"app.py": added',
        "import used?",
        "F401",
        "`push_branch` adds",
    )
    assert [words for words in told if words not in prompt] == []
    elsewhere = await said(github, alice, lint, f"sh git checkout -qb other && {FIX}", push)
    assert "latest commits are on `other`" in elsewhere
    rewriting = "sh git checkout -q feature && git commit -q --amend -m Mine"
    assert "has commits that yours lacks" in await said(github, alice, lint, rewriting, push)
    # Bob may ask, but has no right to push.
    refused = await said(github, bob, lint, "sh git reset -q --hard other", push)
    assert '"bob" is not known to have the right' in refused and "You cannot push there" in prompts(s)[-1]
    assert git.git(repo, "show", "feature:app.py") == LINTED.strip()

    assert "to feature" in await said(github, alice, lint, "env THREADWORK_BRANCH", push)
    assert git.git(repo, "log", "--format=%s", "develop..feature").split() == ["Lint", "Add"]
    assert "Co-authored-by: alice <663665735+alice@users.noreply." in git.git(repo, "log", "-1", "feature")
    assert set(repo.heads) == {"main", "develop", "feature"} and repo.heads["main"] == main
    amended = await said(github, alice, lint, "sh git commit -q --amend -m Again", push)
    assert "has commits that yours lacks" in amended

    # Red CI is the agent's to mend, and the store shows it.
    await said(github, alice, lint, call("report", kind="waiting"))
    github.check(repo, lint.head, "lint", "failure", "app.py:1: E999")
    await eventually(lambda: "E999" in prompts(s)[-1])
    assert "mending it is part of your Mandate" in prompts(s)[-1]
    [ticket] = s.tickets()

    def recorded():
        [record] = s.store.read_now(pull_requests.of_ticket, ticket.id)
        return record.title, record.state, [(check.name, check.state) for check in record.checks]

    await eventually(lambda: recorded() == ("Add the app", "open", [("lint", "failed")]))

    # Where it may not push, it opens a pull request into that one.
    repo.protected.add("feature")
    steps = ("sh git reset -q --hard origin/feature && git commit -q --allow-empty -m More", push)
    assert "offer a pull request" in await said(
        github, alice, lint, *steps, call("open_pull_request", title="More")
    )
    own = repo.issues[2]
    assert (own.branch, own.base) == (f"threadwork/{ticket.id}", "feature")
    assert f"alice [asked for this]({ticket.request.link})" in own.body
    assert len(github.posts(lint, f"I have opened a pull request: {own.link}")) == 1
    assert f"to {own.branch}" in await said(
        github, alice, lint, "sh git commit -q --allow-empty -m Last", push
    )
    github.merge(alice, lint)
    await eventually(lambda: s.store.read_now(pull_requests.of_ticket, ticket.id)[0].state == "merged")


async def test_a_link_in_chat_needs_the_repositorys_list_and_never_reaches_the_default_branch(
    github, deploy, lint
):
    release = github.open_pull(github.alice, branch="main", base="develop")
    async with CHATS["discord"]() as chat:
        s = await deploy(channels=chat.sources())
        steps = f"sh {FIX}; {call('push_branch', echo=True)}; {call('open_pull_request', title='Lint')}"
        await chat.request(f"{lint.link}; {steps}; say Over.")
        await eventually(lambda: any("Over." in text for text in chat.said()))
        own = github.repo.issues[3]
        assert f"I have opened a pull request: {own.link}" in chat.said()
        assert (
            any("`allowFrom`" in text for text in chat.said())
            and "[asked for this](https://discord" in own.body
        )
        assert "Co-authored-by" not in git.git(github.repo, "log", own.branch)

    s.configure({"repos": {"web": {"allowFrom": ["operator"]}}, "channels": {"discord": {"enabled": False}}})
    await s.worker.restart()
    pushing = f"sh git commit -q --allow-empty -m More; {call('push_branch', echo=True)}"
    assert "to feature" in (await s.ask(f"{lint.link}; {pushing}")).text
    assert "default branch" in (await s.ask(f"{release.link}; {pushing}")).text
    opened = await s.ask(f"sh git commit -q --allow-empty -m Own; {call('open_pull_request', title='Own')}")
    assert opened.text == f"I have opened a pull request: {github.repo.issues[4].link}"

    github.fail("GET", "/repos/*/*/pulls/1", 503, times=None)
    failed = await s.ask(f"{lint.link}; say Over.")
    assert failed.outcome == "failed" and "nothing was checked out" in failed.text


@pytest.mark.skipif(bool(probe()), reason="It needs a sandbox")
async def test_a_forks_code_is_checked_out_only_when_confined_and_feeds_no_cache(github, deploy, tmp_path):
    repo, alice, push = github.repo, github.alice, call("push_branch", echo=True)
    git.create(repo, tmp_path)
    fork = git.fork(github, repo, github.add_user("eve"), tmp_path)
    commit = git.commit(github, fork, "patch", {"app.py": LINTED})
    first, second = (github.open_pull(github.bob, branch="patch", fork=fork) for _ in range(2))
    s = await deploy(sandbox="on", repo={"prepare": "touch ~/prepared"})

    refused = await said(github, alice, first, f"sh {FIX} && test -e ~/prepared", push)
    assert "does not allow edits by maintainers" in refused and "failed:" not in refused
    assert "its files are a stranger's" in prompts(s)[0]
    first.maintainers_may_edit = True
    assert "Pushed" in await said(github, alice, first, push)
    assert git.git(fork, "show", "patch:app.py") == "x = 1" and set(repo.heads) == {"main"}

    s.configure({"agents": {"main": {"sandbox": "off"}}})
    await s.worker.restart()
    unconfined = await said(
        github, alice, second, "sh test ! -e app.py", call("read_diff", echo=True, number=2)
    )
    assert "failed:" not in unconfined and "+x = 1" in unconfined and "you run unconfined" in prompts(s)[0]
    github.mention(alice, first, "say Again.")
    await github.wait_for_post(first, "only a confined agent")
    [mirror], [kept] = s.state_dir.glob("mirrors/*.git"), s.state_dir.glob("prepared/*")  # both of main alone
    assert b"app.py" not in kept.read_bytes()
    fork.path = mirror
    assert git.git(fork, "cat-file", "--batch-check", given=f"{commit}\n").endswith("missing")


async def test_one_review_one_reply_a_label_and_an_image(github, deploy, lint):
    alice, repos = github.alice, [{"name": "acme/web", "label": "Agent"}]
    s = await deploy(account=github.app_config(allowFrom=["alice"], pollSeconds=0.25, repos=repos))
    bot = "@threadwork-app"

    comments = [{"path": "app.py", "line": 2, "code": "import os", "text": "Unused, @bob."}]
    review = call("submit_review", summary="One nit.", comments=comments)
    github.post(alice, lint, f"{bot} narrate I will review it.; {review}; {review}; tool Done")
    await eventually(lambda: [ticket.state for ticket in s.tickets()] == ["ended"])
    [given] = [it for it in lint.reviews if it.author is github.app]
    [note] = github.posts(lint)
    assert (given.state, given.comments, note.line) == ("COMMENTED", [note], 1)

    reply = github.reply(alice, note, "to be written")
    reply.body = f"{call('reply_to_review', commentId=reply.id, text='It is unused.')}; say Anything else?"
    answer = await github.wait_for_post(lint, "Anything else?")
    assert answer.top is note and "It is unused." in answer.body and len(github.posts(lint)) == 2

    body = f"![Screenshot]({github.upload(b'PNG')})"
    issue = github.open_issue(github.bob, body, title="; wait go; say repo:api")
    github.label(github.bob, issue, "agent")
    github.unlabel(github.bob, issue, "agent")
    github.label(alice, issue, "bug")
    await github.polled()
    github.label(alice, issue, "agent")
    await eventually(lambda: len(s.tickets()) == 2)
    ticket = s.tickets()[1]
    [image] = await eventually(lambda: list(s.ticket_dir(ticket.id).glob(".attachments/*.png")))
    assert (image.read_bytes(), ticket.mandate.sender.id) == (b"PNG", "alice")
    github.unlabel(alice, issue, "agent")
    await github.wait_for_post(issue, "Interrupted")
    assert len(github.posts(issue)) == 1


@pytest.mark.timeout(600)
@each(real.ClaudeCode())
async def test_claude_code_fixes_the_lint_on_this_branch(agent, scene, github, lint):  # noqa: F811
    account = github.app_config(allowFrom=["permission:write"], pollSeconds=0.25)
    config = {"agents": {"main": {"repo": github.git_url(github.repo)}}, "channels": {"github": account}}
    async with scene(config) as chat:
        await github.connected()
        chat.script.steps = (
            agent.shell(f"git branch --show-current && {FIX}", "Removes the import"),
            Call("mcp__threadwork__push_branch", {}),
            "The lint is fixed.",
        )
        github.post(github.alice, lint, "@threadwork-app fix the lint on this branch")
        await github.wait_for_post(lint, "The lint is fixed.", timeout=300)
        assert "F401 unused import" in "".join(chat.script.request.texts("user"))
        assert f"Pushed {lint.head} to feature" in chat.script.request.texts("tool")[-1]
    assert git.git(github.repo, "show", "feature:app.py") == "x = 1"
    assert set(github.repo.heads) == {"main", "develop", "feature"}
