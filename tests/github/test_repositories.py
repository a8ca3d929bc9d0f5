"""Requests about a team's several repositories, through the whole product, with real git."""

import pytest

from tests.agents.scripted_acp import COMMAND, call
from tests.github.chats import CHATS
from tests.harness.waiting import eventually
from tests.loopback.github import git

pytestmark = pytest.mark.full

SCRIPTED = {"executor": "acp", "command": COMMAND}
BUMP = "echo 2 > version && git add version && git commit -qm Bump"


@pytest.fixture
def team(github, tmp_path):
    """The config of acme/web and acme/api."""
    repos = {"web": github.repo, "api": github.add_repo("acme/api")}
    for repo in repos.values():
        git.create(repo, tmp_path)
    account = github.app_config(
        allowFrom=["permission:write"], pollSeconds=0.25, repos=["acme/web", "acme/api"]
    )
    return {
        "repos": {name: github.git_url(repo) for name, repo in repos.items()},
        "channels": {"github": account},
    }


async def test_a_chat_request_is_asked_where_and_opens_a_pull_request_in_each(github, stack, team, tmp_path):
    team["repos"]["api"] = {"url": team["repos"]["api"], "prepare": "pwd > ~/prepared"}
    team["repos"]["vault"] = {"url": str(tmp_path / "vault"), "allowFrom": ["nobody"]}
    async with CHATS["discord"]() as chat:
        team["channels"] |= chat.sources()
        agents = {"main": SCRIPTED | {"sandbox": "auto"}}
        s = await stack(team | {"agents": agents, "session": {"statusAfterSeconds": 0.01}})

        async def told(words):
            await eventually(lambda: any(words in text for text in chat.said()), f"{words!r} in the chat")

        steps = [
            "wait go",
            call("add_checkout", repo="vault"),
            call("add_checkout", repo="api"),
            f"sh {BUMP} && cd .repos/api && grep -qx $PWD ~/prepared && {BUMP}",
            *(call("open_pull_request", title="Bump", repo=name) for name in ("web", "api")),
        ]
        await chat.request("; ".join(steps))
        await told("Which repository is this about? Answer with one of web, api, or none.")
        [question] = [post for post in chat.posts() if "api" in post.buttons]
        await chat.press(chat.alice, question, "web")
        [ticket] = s.tickets()
        await told(f"In acme/web, on the branch threadwork/{ticket.id}.")
        await eventually(lambda: (s.ticket_dir(ticket.id) / ".git").exists())
        (s.ticket_dir(ticket.id) / "go").touch()
        await told("may use only these repositories: web, api.")

    for repo in github.repos.values():
        [pull] = repo.issues.values()
        assert git.git(repo, "ls-tree", "--name-only", pull.branch) == "version"
    assert s.ticket(ticket.id).mandate.repo == "web"


async def test_a_mention_on_an_issue_runs_in_that_repository_or_says_that_it_cannot(github, stack, team):
    docs = github.add_repo("acme/docs")
    team["channels"]["github"]["repos"].append("acme/docs")
    agent = {"executor": "command", "command": ["sh"], "repo": team["repos"].pop("web")}
    s = await stack(team | {"agents": {"main": agent}})
    await github.connected()

    where = f"@{github.app.login.removesuffix('[bot]')} git remote get-url origin"
    on_api, on_docs = (
        github.open_issue(github.alice, where, repo=it) for it in (github.repos["acme/api"], docs)
    )
    await github.wait_for_post(on_api, team["repos"]["api"])
    await github.wait_for_post(
        on_docs, "I have no checkout of acme/docs for this request, so I am working in acme/web"
    )
    assert (await s.ask("git remote get-url origin repo:api")).text == team["repos"]["api"]
