"""What an agent is given of an issue or a pull request, and of those that a request links to."""

import pytest

from gateway.github.text import marked
from schemas.base import utcnow
from schemas.ports import ChannelRefused
from tests.github.rig import key


async def earlier(scrollback, place):
    return [message async for message in scrollback.earlier((place,), utcnow())]


async def test_comments_and_reviews_come_newest_first_under_their_triggers_ids(github, rig):
    alice = github.alice
    await rig.start()
    pull = github.open_pull(alice, "@threadwork It is slow.", title="Speed")
    [nit] = github.review(alice, pull, "Overall", ["nit"], state="CHANGES_REQUESTED").comments
    github.advance(1)
    reply = github.reply(github.bot, nit, marked("key", "Done"))
    github.advance(1)
    github.post(github.add_bot("lint"), pull, "2 warnings")
    github.assign(alice, pull, github.bob)
    await rig.trigger("2 warnings")

    scrollback = rig.connector.scrollback()
    bot, own, review, opener = await earlier(scrollback, pull.name)
    assert [it.id for it in (opener, review, bot)] == [it.id for it in rig.triggers]
    assert opener.text == "Pull request acme/web#1: Speed\n\n@threadwork It is slow."
    assert opener == await scrollback.opener((pull.name,))
    assert "requested changes" in review.text and review.text.endswith("line 1:\nnit")
    assert (own.own, own.message_id, own.link) == (True, str(reply.id), reply.link)
    assert own.text == f"Review comment {reply.id} on app.py, line 1:\nDone"
    assert (bot.sender.name, bot.sender.kind, bot.own, bot.public) == ("lint[bot]", "bot", False, False)


async def test_it_pages_back_to_the_start_and_a_second_reading_costs_no_quota(github, rig):
    issue = github.open_issue(github.bob, repo=github.add_repo("acme/docs", private=False))
    texts = [github.post(github.bob, issue, f"remark {number}").body for number in range(130)]
    scrollback = rig.connect().scrollback()
    *remarks, opener = await earlier(scrollback, issue.name)
    assert [it.text for it in remarks] == texts[::-1] and opener.public
    used = github.used
    await earlier(scrollback, issue.name)
    assert github.used == used
    assert await earlier(scrollback, "acme/docs") == await earlier(scrollback, "acme/docs@main") == []


async def test_a_link_brings_what_it_points_at_and_nothing_from_elsewhere(github, rig):
    scrollback, pull = rig.connect().scrollback(), github.open_pull(github.alice, "A change")
    comment, review = (
        github.post(github.bob, pull, "A remark"),
        github.review(github.bob, pull, "", ["A nit"]),
    )
    for url, words in (
        (pull.link, "A change"),
        (f"{github.url}/Acme/Web/issues/1/?a=b#event-1", "A change"),
        (comment.link, "A remark"),
        (review.link, "A nit"),
        (review.comments[0].link, "A nit"),
        (f"{pull.link}/files#r{review.comments[0].id}", "A nit"),
    ):
        linked = await scrollback.linked(url)
        assert (linked.thread, linked.places) == (key(pull), ("acme/web#1", "acme/web"))
        assert linked.message.text.endswith(words)

    other = github.open_issue(github.alice, repo=github.add_repo("acme/docs", private=False))
    for url in (f"{other.link}#issuecomment-{comment.id}", f"{pull.link}0"):
        assert await scrollback.linked(url) is None
    github.requests.clear()
    for url in (f"{github.url}0/acme/web/pull/1", f"{github.url}/acme/web", "https://a.test/acme/web/pull/1"):
        assert await scrollback.linked(url) is None
    assert not github.requests


async def test_a_link_to_a_moved_issue_is_judged_by_where_it_is_now(github, rig):
    issue = github.open_issue(github.alice, repo=github.add_repo("acme/docs", private=False))
    link = issue.link
    github.transfer(issue, github.repo)
    thread = (await rig.connect().scrollback().linked(link)).thread
    assert await rig.may_follow(thread, "alice") and not await rig.may_follow(thread, "bob")


async def test_titles_and_roles(github, rig):
    scrollback = rig.connect(allowFrom=["permission:write"]).scrollback()
    issue = github.open_issue(github.alice, title="Crash")
    title = await scrollback.title((issue.name,))
    assert (title.name, title.channel, title.link) == ("Crash", "acme/web", issue.link)
    assert (await scrollback.title(("acme/web@main",))).channel == "acme/web"
    sender = (await scrollback.opener((issue.name,))).sender
    assert (await scrollback.with_roles(sender, (issue.name,))).roles == ("permission:write",)


async def test_a_refusal_names_the_missing_permission_or_scope(github, rig):
    issue = github.open_issue(github.alice)
    del github.token_permissions["issues"]
    github.scopes = ["public_repo"]
    for token, missing in ((github.fine_grained_token, "issues=read"), (github.token, "scope repo")):
        with pytest.raises(ChannelRefused, match=missing):
            await earlier(rig.connect(token=token).scrollback(), issue.name)
