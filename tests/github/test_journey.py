"""One Ticket from a chat request to a merged pull request, on real processes and a real git repository."""

import json

import pytest

from tests.agents.scripted_acp import COMMAND, INPUT, call
from tests.github.chats import CHATS
from tests.harness.waiting import eventually
from tests.loopback.github import git


@pytest.fixture(params=CHATS)
async def chat(request):
    async with CHATS[request.param]() as chat:
        yield chat


def commit(text):
    """A step that a resumed turn can do again."""
    return (
        f"sh echo {text} > app.py && git add app.py && (git diff --cached --quiet || git commit -qm {text})"
    )


@pytest.mark.full
async def test_from_a_chat_request_to_a_merged_pull_request(chat, github, stack, tmp_path):
    repo, alice = github.repo, github.alice
    git.create(repo, tmp_path)
    main = repo.heads["main"]
    prompts, fixing, go, on_failure = (tmp_path / name for name in ("prompts", "fixing", "go", "on-failure"))
    agent = {"executor": "acp", "command": [*COMMAND, "--log", str(prompts)], "repo": github.git_url(repo)}
    config = {
        "agents": {"main": agent | {"sandbox": "off"}},
        "channels": chat.sources()
        | {"github": github.app_config(allowFrom=["permission:write"], pollSeconds=0.25)},
    }
    s = await stack(config, processes=True, private_temporal=True)
    await github.connected()

    async def told(words):
        await eventually(lambda: any(words in text for text in chat.said()), f"{words!r} in the chat")

    # The agent opens a pull request. CI is so quick that it fails before GitHub has even answered.
    fix = [commit("fixed"), f"touch {fixing}", f"wait {go}", call("push_branch"), "say Mended the tests."]
    on_failure.write_text("\n".join(fix))
    opening = github.hold("POST", "/repos/*/*/pulls", accept=True)
    steps = [
        commit("broken"),
        "sh env > ../env && ! git push -q origin HEAD:main",
        f"upon failed {on_failure}",
    ]
    await chat.request("; ".join([*steps, call("open_pull_request", echo=True, title="Add app.py")]))
    await github.until(lambda: opening.hits)
    [pull] = repo.issues.values()
    github.check(repo, pull.head, "tests", "failure", "AssertionError: app.py is broken")
    github.post(github.bob, pull, "@alice an early remark")
    await github.polled()
    opening.release()
    await told("The pull request is open")
    [ticket] = s.tickets()
    assert (pull.author, pull.branch) == (github.app, f"threadwork/{ticket.id}")

    # Everything dies while it mends that, and a review comes meanwhile.
    await eventually(fixing.exists)
    assert "AssertionError: app.py is broken" in prompts.read_text()
    await s.worker.kill()
    await s.gateway.kill()
    s.temporal.kill()
    [note] = github.review(alice, pull, "", ["to be written"]).comments
    reply = call("reply_to_review", commentId=note.id, text="Renamed it.")
    note.body = "; ".join(
        [
            reply,
            reply,
            call("resolve_review", commentId=note.id),
            call("report", kind="ready", text="Addressed."),
        ]
    )
    await s.temporal.start()
    await s.start()
    await eventually(lambda: len(fixing.read_text().split()) == 2, "the turn to be resumed")
    go.touch()
    await github.until(lambda: note.resolved)
    await github.wait_for_post(pull, "Addressed.")
    assert git.git(repo, "log", "--format=%s", pull.branch).split() == ["fixed", "broken", "Begin"]
    assert [it.top for it in github.posts(pull, "Renamed it.")] == [note]

    # Passing CI needs no turn. The merge ends the Ticket.
    await eventually(lambda: s.ticket(ticket.id).phase == "finishing")
    turns = s.ticket(ticket.id).assignments
    github.check(repo, pull.head, "tests", "success")
    await eventually(
        lambda: any("CI passed" in it.trigger.text for it in s.ticket(ticket.id).inputs if it.trigger)
    )
    github.merge(alice, pull)
    await told("alice merged")
    await eventually(lambda: s.ticket(ticket.id).state == "ended")

    # A bot's comment revives nothing. A person's does, under the same Mandate.
    github.post(github.add_bot("deploy"), pull, "say Deployed")
    await github.polled()
    github.post(alice, pull, "say Still here.")
    await github.wait_for_post(pull, "Still here.")
    await eventually(lambda: s.ticket(ticket.id).assignments > turns and s.ticket(ticket.id).state == "ended")
    [after] = s.tickets()
    assert (after.id, after.mandate, after.assignments) == (ticket.id, ticket.mandate, turns + 1)

    logged = [json.loads(line)["prompt"] for line in prompts.read_text().splitlines()]
    inputs = "\n".join(body for prompt in logged for _, _, body in INPUT.findall(prompt))
    assert "an early remark" in inputs and "Deployed" not in inputs
    assert sum(f"I have opened a pull request: {pull.link}" in text for text in chat.said()) == 1
    assert [sum(words in text for text in chat.said()) for words in ("is open", "merged", "failed:")] == [
        1,
        1,
        0,
    ]
    assert len(github.posts()) == 2 and repo.heads["main"] == main
    await s.stop()  # so that no file vanishes while it is read
    kept = [path.read_bytes() for path in s.directory.rglob("*") if path.is_file()]
    assert not any(token.encode() in content for token in github.installation_tokens for content in kept)
