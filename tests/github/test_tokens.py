"""Each kind of token, and the limits that the loopback holds all of them to."""

import httpx
import pytest

from gateway.github.refs import Ref
from schemas.ports import ChannelUnavailable
from tests.github.test_channel import part


@pytest.fixture
def pull(github, rig):
    pull = github.open_pull(github.alice)
    rig.pin(pull)
    return pull


async def test_a_fine_grained_token_gets_ci_from_actions_and_statuses(github, rig, pull):
    repo = github.repo
    await rig.start(token=github.fine_grained_token)
    run = github.start_run(repo, pull.head, state="in_progress")
    github.check(repo, pull.head, "lint", "success")
    await rig.polled()
    assert not rig.triggers  # the jobs that wait for this one are not listed yet

    run.state = None
    github.check(repo, pull.head, "tests", "failure", "AssertionError")
    github.status(repo, pull.head, "jenkins", "error", "No agent")
    tests, jenkins = (await rig.trigger("CI failed")).context
    assert (tests.author, jenkins.author) == ("tests", "jenkins") and tests.text.endswith("AssertionError")

    github.check(repo, pull.head, "tests", "success")  # in the run that a later one replaces
    github.start_run(repo, pull.head, state="startup_failure")
    github.status(repo, pull.head, "jenkins", "success")
    await rig.trigger("- CI: startup_failure")
    github.start_run(repo, pull.head)
    github.check(repo, pull.head, "tests", "success")
    assert "may not read check runs from outside Actions" in (await rig.trigger("CI passed")).text
    await rig.polled()
    used = github.used
    await rig.polled()
    assert github.used == used and len(rig.triggers) == 3 and set(rig.states) == {"up"}


@pytest.mark.parametrize("lacking", ["statuses", "actions"])
async def test_what_can_be_read_of_ci_is_told_and_doctor_names_the_rest(github, rig, pull, lacking):
    del github.token_permissions[lacking]
    await rig.start(token=github.fine_grained_token)
    github.check(github.repo, pull.head, "actions", "failure")
    github.status(github.repo, pull.head, "statuses", "failure")
    [read] = (await rig.trigger("CI failed")).context
    assert {read.author, lacking} == {"statuses", "actions"}
    warnings = [it.text for it in await rig.connector.check() if it.status == "warning"]
    assert sum(f"{lacking}=read" in text for text in warnings) == 1


async def test_a_token_that_may_read_no_ci_is_shown_with_the_permission_that_it_lacks(github, rig, pull):
    del github.token_permissions["statuses"], github.token_permissions["actions"]
    await rig.start(token=github.fine_grained_token)
    await rig.until(lambda: "statuses=read" in rig.states[-1])
    github.mention(github.alice, pull, "still heard")
    await rig.trigger("still heard")


async def test_every_answer_has_the_quotas_headers_and_a_users_tokens_share_it(github):
    async with httpx.AsyncClient(base_url=github.api, trust_env=False) as client:
        await client.get("/user", headers={"Authorization": f"Bearer {github.token}"})
        client.headers["Authorization"] = f"Bearer {github.fine_grained_token}"
        refused = await client.get("/notifications")
        first = await client.get("/user")
        again = await client.get("/user", headers={"If-None-Match": first.headers["ETag"]})
    assert (refused.status_code, again.status_code) == (403, 304)
    for answer in (first, again):
        values = [
            answer.headers[f"X-RateLimit-{name}"] for name in ("Limit", "Remaining", "Used", "Resource")
        ]
        assert values == ["5000", "4997", "3", "core"]


async def test_the_81st_comment_in_a_minute_waits_and_nothing_is_sent_meanwhile(github, rig):
    channel, issue = rig.connect().channel(), github.open_issue(github.alice)
    for _ in range(80):
        await channel.send(part(issue, "hello"))
    for _ in range(2):
        with pytest.raises(ChannelUnavailable) as caught:
            await channel.send(part(issue, "hello"))
        assert 0 < caught.value.retry_after_seconds <= 60
    assert github.limits.refusals == {"creations": 1}


async def test_a_spent_graphql_quota_is_waited_out_and_holds_up_no_comment(github, rig):
    channel, issue = rig.connect().channel(), github.open_issue(github.alice)
    github.spend_quota(for_seconds=1800)
    for _ in range(2):
        with pytest.raises(ChannelUnavailable) as caught:
            await channel.receipt(Ref.parse(issue.name).address(rig.source, issue.node_id))
        assert caught.value.retry_after_seconds > 1000
    await channel.send(part(issue, "hello"))
    assert github.limits.refusals == {"quota": 1}
