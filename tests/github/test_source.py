"""What people do on GitHub, and the Triggers that it becomes."""

import asyncio

import pytest

from gateway.github.ci import DETAIL_CHARS, LOG_BYTES
from gateway.github.conversation import MAX_HUNK_CHARS
from gateway.github.text import marked
from tests.github.rig import SOURCE, TICKET, key


async def test_a_conversation_is_heard_from_its_first_mention_on(github, rig):
    alice, issue = github.alice, github.open_issue(github.alice, "It breaks.", title="Crash")
    github.mention(alice, issue, "before the first start")
    await rig.start()
    for chatter in ("no mention", "> @threadwork quoted", "`@threadwork` in code", "@threadwork-two"):
        github.post(alice, issue, chatter)
    github.post(alice, issue, "<code>@threadwork</code> ok <!-- @threadwork -->")
    request = github.mention(alice, issue, "fix it")
    github.post(github.bot, issue, "@threadwork its own words")
    github.post(github.bob, issue, "@alice look")
    github.post(github.add_bot("lint"), issue, "a bot")
    github.post(alice, github.open_issue(alice), "elsewhere")
    github.close(alice, issue)
    await rig.trigger("closed")
    await rig.polled()

    asked, aside, bot, closed = rig.triggers
    assert (asked.id, asked.text, asked.addressed) == (f"{SOURCE}:comment-{request.id}", "fix it", True)
    assert (asked.home, asked.places, asked.public) == (key(issue), ("acme/web#1", "acme/web"), False)
    assert asked.context[0].text == "Issue acme/web#1: Crash\n\nIt breaks."
    assert (aside.actor.id, aside.addressed, aside.aimed_elsewhere) == ("bob", False, True)
    assert (bot.actor.id, bot.actor.kind) == ("lint[bot]", "bot")
    assert (closed.kind, closed.actor.kind, closed.closes) == ("event", "ci", True)


async def test_assignments_review_requests_and_openings_address_the_agent(github, rig):
    alice, pull = github.alice, github.open_pull(github.bob, title="Speed")
    await rig.start()
    github.assign(alice, pull, github.bob)
    github.assign(alice, pull, github.bot)
    github.request_review(alice, pull, github.bot)
    github.merge(alice, pull)
    await rig.trigger("merged")
    github.open_issue(alice, "@ThreadWork", title="Only a title")
    await rig.trigger("Only a title")
    assert [
        (it.text.partition(": http")[0], it.actor.id, it.addressed, it.closes) for it in rig.triggers
    ] == [
        ("Work on pull request acme/web#1: “Speed”", "alice", True, False),
        ("Review pull request acme/web#1: “Speed”", "alice", True, False),
        ("alice merged pull request acme/web#1", "github:ci", False, True),
        ("Only a title", "alice", True, False),
    ]


async def test_a_restart_replays_nothing_and_brings_each_backlog_whole(github, rig):
    alice, issue = github.alice, github.open_issue(github.alice)
    await rig.start()
    github.mention(alice, issue, "first")
    await rig.polled()
    await rig.stop()

    backlog = [f"line {number}" for number in range(110)]
    for text in backlog:
        github.post(alice, issue, text)
    github.advance(3600)
    for _ in range(101):  # they push it off the first page
        github.open_issue(github.bob, "noise")
    rig.available = False
    await rig.start()
    assert "Temporal did not answer" in rig.states[0]
    rig.available = True
    await rig.until(lambda: "up" in rig.states)
    await rig.stop()
    await rig.start()

    assert [[it.text for it in batch] for batch in rig.batches] == [["first"], backlog]
    assert rig.triggers[-1].via == "catch-up"


async def test_the_comment_that_starts_a_new_page_is_not_hidden_by_the_etag(github, rig):
    issue = github.open_issue(github.alice)
    for _ in range(100):
        github.post(github.bob, issue, "filler")
    await rig.start()
    github.mention(github.alice, issue, "the next")
    await rig.trigger("the next")


async def test_roles_come_from_permissions_and_teams(github, rig):
    public = github.add_repo("Acme/Docs", private=False)
    carol = github.add_user("carol", teams=["acme/core"])
    await rig.start(allowFrom=["permission:write", "team:acme/core"], repos=["acme/web", "acme/docs"])
    issue = github.open_issue(github.bob, repo=public)
    for person in (github.alice, github.bob, carol, github.alice):
        github.mention(person, issue, "go")
    await rig.until(lambda: len(rig.triggers) == 4)
    assert [it.actor.roles for it in rig.triggers[:3]] == [("permission:write",), (), ("team:acme/core",)]
    assert all(it.public and it.places[-1] == "acme/docs" for it in rig.triggers)
    assert len(github.calls("GET", "/repos/*/*/collaborators/alice/permission")) == 1


async def test_notifications_reach_other_repositories_where_permissions_grant_nothing(github, rig):
    foreign = github.add_repo("bob/own", private=False)
    foreign.permissions["bob"] = "admin"
    await rig.start(notifications=True, allowFrom=["permission:write"])
    github.mention(github.alice, github.open_issue(github.alice), "listed")
    pull = github.open_pull(github.bob, repo=foreign)
    github.mention(github.bob, pull, "foreign")
    trigger = await rig.trigger("foreign")
    assert (trigger.home, trigger.actor.roles) == (key(pull), ())
    await rig.polled()
    assert sorted(rig.texts) == ["foreign", "listed"]


async def test_a_review_is_one_trigger_however_long_it_was_pending(github, rig):
    alice, pull = github.alice, github.open_pull(github.alice)
    await rig.start()
    rig.pin(pull)
    review = github.review(alice, pull, "Overall", [f"nit {n}" for n in range(10)], state="PENDING")
    github.advance(3600)
    github.post(alice, pull, "meanwhile")
    await rig.trigger("meanwhile")
    github.submit(review, "CHANGES_REQUESTED")
    whole = await rig.trigger("requested changes")
    assert all(
        f"Review comment {it.id} on app.py, line {it.line}:\n{it.body}" in whole.text
        for it in review.comments
    )

    ours, theirs = review.comments[:2]
    github.reply(github.bot, ours, "Done")
    github.reply(alice, ours, "not quite")
    github.reply(github.bob, theirs, "I disagree")
    github.review(alice, pull, state="APPROVED")
    await rig.trigger("approved")
    to_agent, to_alice, approval = rig.triggers[2:]
    assert (to_agent.text, to_agent.addressed) == ("not quite", True)
    assert to_agent.reply_to.extra == {"replyIn": str(ours.id)}
    assert (to_alice.addressed, to_alice.aimed_elsewhere) == (False, True)
    assert (approval.kind, approval.routine) == ("event", True)


async def test_edits_and_deletions_point_at_the_original_and_nobody_borrows_an_author(github, rig):
    alice, bob, issue = github.alice, github.bob, github.open_issue(github.alice)
    await rig.start()
    comment = github.mention(alice, issue, "one")
    first = await rig.trigger("one")
    github.advance(5)
    github.edit(comment, "@threadwork two")
    edit = await rig.trigger("two")
    assert (edit.kind, edit.refers_to) == ("edit", first.id)

    github.edit(comment, "@threadwork forged", by=bob)
    unread = github.post(alice, issue, "harmless")
    github.advance(5)
    github.edit(unread, "@threadwork swapped", by=bob)
    assert (await rig.trigger("swapped")).actor.id == "bob"

    github.delete(comment)
    await rig.until(lambda: rig.triggers[-1].kind == "deletion")
    await rig.polled()
    assert rig.texts == ["one", "two", "swapped", ""] and rig.triggers[-1].refers_to == first.id


async def test_an_edit_of_an_issues_body_is_followed_and_costs_nothing_until_it_comes(github, rig):
    alice = github.alice
    await rig.start()
    issue, plain = github.open_issue(alice, "@threadwork one"), github.open_issue(alice, "no mention")
    first = await rig.trigger("one")
    github.requests.clear()
    for text in ("a remark", "another"):
        github.advance(3600)
        github.post(github.bob, issue, text)
        await rig.trigger(text)
        await rig.polled()
    assert not github.calls("POST", "/graphql")

    github.edit(issue, "@threadwork two")
    edit = await rig.trigger("two")
    assert (edit.kind, edit.refers_to, edit.actor.id) == ("edit", first.id, "alice")
    github.edit(issue, "@threadwork forged", by=github.bob)
    github.edit(plain, "@threadwork on second thoughts")
    assert (await rig.trigger("second thoughts")).addressed
    await rig.polled()
    assert len(rig.triggers) == 5


async def test_an_edit_that_is_undone_and_a_bots_own_edit_are_followed(github, rig):
    lint, issue = github.add_bot("lint"), github.open_issue(github.alice)
    await rig.start()
    comment = github.mention(lint, issue, "one")
    for count, text in enumerate(("two", "one"), 1):
        await rig.until(lambda count=count: len(rig.triggers) == count)
        github.advance(5)
        github.edit(comment, f"@threadwork {text}")
    await rig.until(lambda: len(rig.triggers) == 3)
    assert [(it.text, it.actor.id) for it in rig.triggers] == [(it, lint.id) for it in ("one", "two", "one")]
    assert len({it.id for it in rig.triggers}) == 3


async def test_an_edited_comment_waits_until_github_says_who_edited_it(github, rig):
    issue = github.open_issue(github.alice)
    await rig.start()
    github.fail("POST", "/graphql", 403)
    comment = github.post(github.alice, issue, "harmless")
    github.advance(5)
    github.edit(comment, "@threadwork swapped", by=github.bob)
    assert (await rig.trigger("swapped")).actor.id == "bob"


@pytest.mark.full
async def test_a_conversation_that_changes_between_two_pages_keeps_its_backlog(github, rig):
    await rig.start()
    await rig.stop()
    issue = github.open_issue(github.alice, "@threadwork in the downtime")
    github.advance(3600)
    for _ in range(100):
        github.open_issue(github.bob, "noise")
    first_page = github.hold("GET", "/repos/*/*/issues", accept=True)
    starting = asyncio.create_task(rig.start())
    await github.until(lambda: first_page.hits)
    github.advance(5)
    github.post(github.bob, issue, "@threadwork meanwhile")
    first_page.release()
    await starting
    await rig.trigger("meanwhile")
    assert rig.texts == ["in the downtime", "meanwhile"]


async def test_what_happens_before_the_pin_is_in_the_store_waits_for_it(github, rig):
    rig.working_ticket()
    await rig.start()
    pull = github.open_pull(github.bot, marked(TICKET, "Mine"))
    github.post(github.alice, pull, "quick comment")
    github.merge(github.alice, pull)
    github.advance(3600)
    github.open_issue(github.alice, "@threadwork much later")
    await rig.trigger("much later")
    await rig.polled()
    await rig.stop()
    await rig.start()
    assert len(rig.triggers) == 1

    rig.pin(pull)
    await rig.trigger("merged")
    await rig.polled()
    assert rig.texts[1] == "quick comment" and len(rig.triggers) == 3


async def test_ci_gives_one_trigger_for_each_verdict_on_the_current_head(github, rig):
    repo, pull = github.repo, github.open_pull(github.alice)
    rig.pin(pull)
    await rig.start()
    old = pull.head
    github.check(repo, old, "slow", None)
    github.check(repo, old, "tests", "failure")
    await rig.polled()
    github.move_head(repo, pull.branch)
    github.check(repo, old, "slow", "failure")

    github.check(repo, pull.head, "lint", "success")
    github.check(repo, pull.head, "tests", None)
    await rig.polled()
    log = (
        "start\n"
        + "2026-01-01T00:00:00.0Z noise\n" * 10_000
        + "2026-01-01T00:00:01.0Z \x1b[31mAssertionError\n"
        + "2026-01-01T00:00:01.0Z ##[error]Exit code 1.\n"
        + "2026-01-01T00:00:02.0Z cleaning up\n" * 500
    )
    github.check(repo, pull.head, "tests", "failure", log)
    github.status(repo, pull.head, "jenkins", "error", "No agent")
    failure = await rig.trigger("CI failed")
    assert pull.head in failure.text and "lint" not in failure.text and not failure.routine
    tests, jenkins = failure.context
    assert tests.text.endswith("noise\nAssertionError\n##[error]Exit code 1.") and "start" not in tests.text
    assert (jenkins.author, jenkins.text) == ("jenkins", "No agent")

    await rig.polled()
    await rig.stop()
    await rig.start()
    github.check(repo, pull.head, "tests", "success")
    await rig.polled()
    github.status(repo, pull.head, "jenkins", "success")
    assert (await rig.trigger("CI passed")).routine
    assert len(rig.triggers) == 2


async def test_ci_that_passes_again_is_told_again_and_a_new_head_needs_no_notification(github, rig):
    repo = github.add_repo("bob/own")
    pull = github.open_pull(github.alice, repo=repo)
    rig.pin(pull)
    await rig.start(notifications=True)
    github.move_head(repo, pull.branch)
    for count, result in enumerate(("success", "failure", "success"), 1):
        github.check(repo, pull.head, "tests", result)
        await rig.until(lambda count=count: len({it.id for it in rig.triggers}) == count)
    assert [it.routine for it in rig.triggers] == [True, False, True]


@pytest.mark.parametrize(
    "keys",
    [
        {"repos": [{"name": "acme/web", "listen": "all"}]},
        {"routes": [{"channel": "Acme/Web", "listen": "all"}]},
    ],
)
async def test_listen_all_hears_everything_and_the_default_branch(github, rig, keys):
    await rig.start(**keys)
    github.post(github.bob, github.open_pull(github.bob, "A change"), "a remark")
    await rig.trigger("a remark")
    github.check(github.repo, github.repo.heads["main"], "tests", "failure")
    red = await rig.trigger("CI failed on the default branch")
    assert rig.texts[:2] == ["A change", "a remark"] and not any(it.addressed for it in rig.triggers)
    assert (red.home, red.places[-1]) == (f"{SOURCE}:acme/web@main", "acme/web")


async def test_no_cut_of_a_log_or_a_hunk_leaves_part_of_a_secret(github, rig):
    secret, pull = "sk-0123456789abcdefghijklmnop", github.open_pull(github.alice)
    rig.pin(pull)
    await rig.start()
    rig.deployment.mask.add(secret)
    github.review(github.alice, pull, "", ["nit"]).comments[0].hunk = secret + "x" * (MAX_HUNK_CHARS - 20)
    github.check(github.repo, pull.head, "short", "failure", secret + "x" * (DETAIL_CHARS - 20))
    github.check(github.repo, pull.head, "long", "failure", secret + " ##[error]\n".ljust(LOG_BYTES - 20))
    quotes = [*(await rig.trigger("nit")).context, *(await rig.trigger("CI failed")).context]
    assert len(quotes) == 4 and not any(secret[-12:] in quote.text for quote in quotes)
