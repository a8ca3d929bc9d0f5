"""Credentials, quota, faults and webhooks."""

import hmac
import json

import httpx
import pytest
from pydantic import ValidationError

from gateway.github.refs import Ref
from schemas.ports import SourceFailure
from schemas.settings.root import Settings
from store import policies

SECRET = "It's a Secret to Everybody"


@pytest.mark.full
async def test_idle_polling_costs_no_quota_and_a_new_token_one_request_for_each_url(github, rig):
    repos = [github.repo, *(github.add_repo(f"acme/r{number}") for number in range(19))]
    github.advance(-1200)
    pulls = [github.open_pull(github.alice, repo=repo) for repo in repos for _ in range(5)]
    for pull in pulls:
        github.check(pull.repo, pull.head, "tests", "success")
    github.advance(1200)
    rig.pin(*pulls)

    async def spent_on_every_pull():
        used, since = github.used, len(github.requests)
        await rig.until(
            lambda: (
                len({it.path for it in github.requests[since:] if it.status and it.path.endswith("/status")})
                == 100
            )
        )
        await rig.polled(rounds=1)
        return github.used - used

    await rig.start(**github.app_config(repos=[repo.name for repo in repos], pollSeconds=0.01))
    await spent_on_every_pull()
    start = github.used
    idle = await spent_on_every_pull()
    github.expire_tokens()
    renewal = await spent_on_every_pull()
    print(f"start {start}, idle {idle}, after a new token {renewal}")
    assert idle == 0 and not rig.triggers
    assert renewal > 200 and start + 2 * renewal < github.quota / 5


async def test_an_app_renews_its_token_and_masks_it(github, rig):
    await rig.start(**github.app_config(pollSeconds=0.02))
    issue = github.open_issue(github.alice)
    github.expire_tokens()
    github.post(github.app, issue, "@threadwork-app its own")
    github.post(github.alice, issue, "@threadwork-app hello")
    await rig.trigger("hello")
    assert rig.texts == ["hello"] and set(rig.states) == {"up"}
    assert rig.deployment.mask(" ".join(github.installation_tokens)) == "[secret] [secret]"


async def test_a_401_for_a_new_token_or_for_one_that_has_worked_ends_nothing(github, rig):
    issue = github.open_issue(github.alice)
    address = Ref.parse(issue.name).address(rig.source)
    rig.connect(**github.app_config())
    github.fail("POST", "/repos/**", 401, times=2)
    assert (await rig.deliver(address, "the answer")).status == "delivered"

    await rig.start()
    hiccup = github.fail("GET", "/repos/**", 401, times=2)
    github.mention(github.alice, issue, "afterwards")
    await rig.trigger("afterwards")
    await rig.until(lambda: hiccup.hits == 2 and rig.states[-1] == "up")


async def test_wrong_credentials_name_their_key(github, rig):
    for config, fix in (
        (github.config(token="ghp_wrong"), "correct token under channels.github"),
        (github.app_config(installationId=1), "installationId"),
        (github.app_config(privateKey="not a key"), "channels.github.privateKey"),
        (github.config(repos=[]), "channels.github.repos"),
    ):
        with pytest.raises(SourceFailure, match=fix):
            await rig.start(**config)
        await rig.stop()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({}, "channels.github.token is missing"),
        ({"appId": 1, "privateKey": "k"}, "channels.github.installationId is missing"),
        ({"token": "t", "repos": ["https://github.com/acme/web"]}, "write it like acme/web"),
        ({"token": "t", "repos": ["acme/.."]}, "write it like acme/web"),
        ({"token": "t", "allowFrom": ["permission:read"]}, "would match nobody"),
    ],
)
def test_bad_settings_say_what_to_write(keys, words):
    with pytest.raises(ValidationError, match=words):
        Settings(channels={"github": keys})


async def test_a_missing_repository_is_shown_and_holds_up_no_other(github, rig):
    await rig.start(repos=["acme/typo", "acme/web"])
    github.open_issue(github.alice, "@threadwork hello")
    await rig.trigger("hello")
    assert "acme/typo" in rig.states[-1]


@pytest.mark.parametrize("status", [403, 502])
async def test_a_conversation_that_cannot_be_read_holds_up_no_other_and_loses_nothing(github, rig, status):
    alice = github.alice
    await rig.start()
    broken = github.open_issue(alice, "@threadwork first")
    await rig.trigger("first")
    github.fail("GET", f"/repos/*/*/issues/{broken.number}/comments", status, times=None)
    github.mention(alice, broken, "held up")
    github.advance(3600)
    github.open_issue(alice, "@threadwork /stop")
    await rig.trigger("/stop")
    await rig.until(lambda: str(status) in rig.states[-1])

    await rig.stop()
    github.heal()
    await rig.start()
    assert sorted(rig.texts) == ["/stop", "first", "held up"]


async def test_a_webhook_still_starts_a_read_beside_a_conversation_that_cannot_be_read(github, rig):
    await rig.start(pollSeconds=3600)
    broken, source = github.open_issue(github.alice, "@threadwork first"), rig.connector.source()
    github.fail("GET", f"/repos/*/*/issues/{broken.number}/comments", 403, times=None)
    source.hint("acme/web", broken.number, None)
    await rig.until(lambda: "403" in rig.states[-1])
    source.hint("acme/web", github.open_issue(github.alice, "@threadwork /stop").number, None)
    await rig.trigger("/stop")


async def test_notifications_are_read_only_as_far_as_they_are_new_and_a_blocked_one_is_passed(github, rig):
    for _ in range(101):
        github.open_issue(github.alice, "@threadwork in a listed repository")
    github.advance(3600)
    await rig.start(notifications=True)
    github.fail("GET", "/repos/bob/blocked/**", 451, times=None)
    for name in ("bob/blocked", "bob/open"):
        github.open_issue(github.bob, f"@threadwork in {name}", repo=github.add_repo(name))
    await rig.trigger("in bob/open")
    await rig.polled()
    assert set(rig.states) == {"up"}
    assert not [call for call in github.calls("GET", "/notifications") if "page" in call.query]


async def test_nothing_is_asked_while_the_quota_is_spent(github, rig):
    await rig.start(repos=["acme/web", github.add_repo("acme/api").name])
    github.spend_quota(for_seconds=1)
    await rig.until(lambda: any("rate limit" in state for state in rig.states))
    github.open_issue(github.alice, "@threadwork after the reset")
    await rig.trigger("after the reset")
    assert sum(call.status == 403 for call in github.requests) == 1


async def test_a_signed_webhook_starts_a_read_and_an_event_seen_both_ways_is_one_trigger(github, rig):
    await rig.start(pollSeconds=3600, webhookSecret=SECRET)
    transport = httpx.ASGITransport(rig.connector.routes())

    async def deliver(body, signature=None):
        signature = signature or hmac.new(SECRET.encode(), body, "sha256").hexdigest()
        async with httpx.AsyncClient(transport=transport, base_url="http://gateway") as client:
            headers = {"X-Hub-Signature-256": f"sha256={signature}"}
            return (await client.post("/webhook", content=body, headers=headers)).status_code

    issue = github.open_issue(github.alice)
    comment = github.mention(github.alice, issue, "at once")
    body = json.dumps(
        {"repository": github.repo.json(), "issue": issue.json(), "comment": comment.json()}
    ).encode()
    assert await deliver(body, "0" * 64) == 401
    # GitHub's published test vector: signed rightly, but no event.
    vector = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert await deliver(b"Hello, World!", vector) == 400
    assert await deliver(b" " * 3 * 2**20) == 413
    assert await deliver(body) == await deliver(body) == 202
    assert (await rig.trigger("at once")).via == "webhook"

    await rig.until(lambda: len(rig.states) > 1)
    await rig.stop()
    await rig.start()
    assert rig.texts == ["at once"] and rig.connector.routes() is None


async def test_an_agent_follows_only_what_its_sender_could_read(github, rig):
    github.add_repo("acme/docs", private=False)
    agent = {
        "executor": "command",
        "command": ["sh"],
        "repo": github.git_url(github.repo),
        "allowFrom": ["1"],
    }
    rig.connect(agents={"main": agent})
    private, public = f"{rig.source}:acme/web#1", f"{rig.source}:acme/docs@main"
    assert await rig.may_follow(public, "bob") and await rig.may_follow(private, "alice")
    assert await rig.may_follow(private, "bob", "acme/web")
    assert await rig.may_follow(private, "1", source="discord:default")
    assert not await rig.may_follow(private, "alice", "acme/web", source="discord:default")
    for thread in (private, f"{rig.source}:acme/gone#1", f"{rig.source}:../user"):
        assert not await rig.may_follow(thread, "bob", "acme/docs")

    narrower = Settings(agents={"main": agent | {"allowFrom": ["2"]}}).current_policy
    rig.store.write_now(policies.apply, narrower, "config")
    assert not await rig.may_follow(private, "1", source="discord:default")
