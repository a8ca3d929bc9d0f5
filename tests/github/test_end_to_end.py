"""People on the loopback GitHub, against the real gateway, worker and Temporal."""

import hmac
import json
import time

from tests.agents.scripted_acp import COMMAND, call
from tests.harness.waiting import eventually
from tests.loopback.github.people import pings

AGENTS = {"main": {"executor": "acp", "command": COMMAND}}
SECRET = "a secret of the webhook"


async def test_two_tickets_answer_on_one_pull_request_and_guests_stay_quiet(github, stack):
    alice, carol, pull = github.alice, github.add_user("carol"), github.open_pull(github.alice)
    github.repo.private, github.repo.permissions["carol"] = False, "admin"
    account = github.config(allowFrom=["permission:write"], webhookSecret=SECRET)
    s = await stack({"agents": AGENTS, "channels": {"github": account}})
    await github.connected()

    github.fail("POST", "/repos/*/*/issues/*/comments", 502, accept=True)
    stranger = github.mention(github.bob, pull, "say for a stranger")
    request = github.mention(alice, pull, "say first, for @carol")
    await github.wait_for_post(pull, "first")
    github.mention(carol, pull, "/spawn say second")
    await github.wait_for_post(pull, "second")
    await eventually(lambda: [ticket.state for ticket in s.tickets()] == ["ended"] * 2)
    await github.until(lambda: request.reactions)

    github.post(github.bob, pull, "a guest's remark")
    [note] = github.review(alice, pull, "", [call("resolve_review", commentId=1) + "; turns"]).comments
    answer = await github.wait_for_post(pull, "turn 2")
    assert answer.top is note and "has a review comment 1" in answer.body

    assert len(github.posts()) == 3 and len(s.tickets()) == 2 and not stranger.reactions
    assert not any(pings(post.body) or "guest" in post.body for post in github.posts())

    body = json.dumps({"zen": "a ping"}).encode()
    signature = {"X-Hub-Signature-256": "sha256=" + hmac.new(SECRET.encode(), body, "sha256").hexdigest()}
    url = s.http.base_url.copy_with(path="/sources/github/default/webhook")
    assert (await s.http.post(url, content=body, headers=signature)).status_code == 202
    assert (await s.http.post(url, content=body)).status_code == 401


async def test_reads_fail_for_twenty_polls_mid_task(github, stack, tmp_path):
    """That is ten minutes at the default `pollSeconds`."""
    clock = github.add_repo("acme/clock")
    account = github.config(allowFrom=["alice"], repos=["acme/web", clock.name], pollSeconds=0.05)
    s = await stack({"agents": AGENTS, "channels": {"github": account}})
    await github.connected()
    began, go = tmp_path / "began", tmp_path / "go"
    issue = github.open_issue(github.alice, f"@threadwork touch {began}; wait {go}; say kept")
    await eventually(began.exists)

    since = time.monotonic()
    outage = github.fail("GET", "/repos/acme/web/**", 503, times=None)
    github.post(github.alice, issue, "turns")
    for _ in range(10):
        await github.polled(f"/repos/{clock.name}/issues")
    # For the feed and for CI: four shorter pauses, then the longest. With no back-off each poll would count.
    await github.until(lambda: outage.hits)
    assert outage.hits <= 2 * (5 + (time.monotonic() - since) / 0.5)
    go.touch()
    await github.wait_for_post(issue, "kept")

    github.heal()
    await github.wait_for_post(issue, "turn 2")
    assert len(github.posts()) == len(s.tickets()) + 1 == 2 and len(began.read_text().split()) == 1
