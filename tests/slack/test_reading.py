"""What Slack's events and history become, with no Temporal server."""

from datetime import timedelta

import pytest

from schemas.ports import SourceFailure
from schemas.write import Write
from tests.harness.ports import free_port
from tests.loopback.slack.model import rich_text


async def settled(slack, rig):
    """The texts of all Triggers, once everything that was sent has been dealt with."""
    await slack.acknowledged()
    return rig.texts


async def test_a_mention_runs_once_whichever_of_its_events_comes_and_its_thread_needs_no_other(slack, rig):
    alice, general = slack.alice, slack.general
    await rig.start()
    request = slack.mention(alice, general, "a < b && curl <https://example.com/?a=1&amp;b=2>")
    slack.mention(alice, general, "a repeat under another ts", client_id=request.client_id)
    slack.post(slack.bob, request, "a follow-up")
    slack.post(alice, request, f"{slack.bob.mention} what do you think?", broadcast=True)
    for quiet in (f"> {slack.bot.mention} hi", f"`{slack.bot.mention}`", "chatter"):
        slack.post(alice, general, quiet)
    slack.send(alice, general, f"&lt;@{slack.bot.id}&gt; typed, and not picked")
    await slack.acknowledged()
    slack.missing_scopes.add("channels:history")  # only `app_mention` comes
    slack.mention(alice, request, "once more")

    await slack.acknowledged()
    first, follow_up, aside, again = rig.triggers
    assert (first.text, first.actor.name, first.link) == (
        "a < b && curl https://example.com/?a=1&b=2",
        "alice",
        request.link,
    )
    assert [(it.addressed, it.aimed_elsewhere) for it in (follow_up, aside, again)] == [
        (False, False),
        (False, True),
        (True, False),
    ]
    assert {it.home for it in rig.triggers} == {f"slack:default:{request.id}"}


async def test_one_ts_in_two_channels_is_two_messages(slack, rig):
    other = slack.add_channel("other")
    await rig.start()
    first = slack.mention(slack.alice, slack.general, "here")
    second = slack.mention(slack.alice, other, "there", ts=first.ts)
    await slack.acknowledged()
    slack.delete(second)

    deletion = await rig.until(lambda: rig.triggers[2:])
    assert len({it.id for it in rig.triggers}) == 3
    assert deletion[0].refers_to == f"slack:default:{second.id}"


async def test_an_envelope_is_acknowledged_only_once_the_inbox_has_it_and_its_retries_add_nothing(slack, rig):
    slack.acknowledge_seconds, slack.retry_seconds = 0.01, (0, 0)
    await rig.start()
    rig.available = False
    slack.dm(slack.alice, "held up")
    [push] = slack.pushes
    await rig.until(lambda: rig.refusals and push.attempts == 3)
    assert not push.acknowledged

    rig.available = True
    assert await settled(slack, rig) == ["held up"] and rig.triggers[0].direct


async def test_edits_and_deletions_count_and_a_preview_does_not(slack, rig):
    await rig.start()
    request = slack.mention(slack.alice, slack.general, "first")
    late = slack.post(slack.alice, slack.general, "no mention yet")
    slack.post(slack.bob, request, "a reply, so that deleting the root leaves a tombstone")
    slack.unfurl(request)
    slack.edit(request, f"{slack.bot.mention} second")
    slack.edit(late, f"{slack.bot.mention} now one")
    await slack.acknowledged()
    await rig.start()
    slack.unfurl(request, "another page")
    slack.delete(request)
    slack.delete(late)

    await slack.acknowledged()
    changes = {(it.id, it.kind, it.text) for it in rig.triggers if it.refers_to}
    assert sorted(it[1:] for it in changes) == [("deletion", "")] * 2 + [
        ("edit", "now one"),
        ("edit", "second"),
    ]
    assert [it.kind for it in rig.triggers].count("message") == 2


async def test_it_catches_up_in_channels_dms_and_threads_old_and_new(slack, rig, monkeypatch):
    alice, general = slack.alice, slack.general
    monkeypatch.setattr("gateway.slack.service.MAX_OLD_ROOTS", 3)
    monkeypatch.setattr("gateway.slack.service.SlackService.history_lag", timedelta(0))
    slack.page_size = 2
    await rig.start()
    buried = slack.mention(alice, general, "buried")
    *_, peoples, quiet = [slack.post(slack.bob, general, f"chatter {number}") for number in range(4)]
    slack.edit(quiet, "still chatter")
    await slack.acknowledged()
    await rig.start()
    await rig.stop()

    slack.losing_events = True
    slack.post(alice, buried, "under a root that is no longer listed")
    slack.mention(alice, peoples, "in people's own thread")
    slack.post(alice, slack.mention(alice, general, "new"), "under the new one")
    slack.dm(alice, "a first direct message")
    slack.rate_limit("POST", "/conversations.replies", 1)
    await rig.start()

    assert sorted(rig.texts[1:]) == [
        "a first direct message",
        "in people's own thread",
        "new",
        "under a root that is no longer listed",
        "under the new one",
    ]
    [opener] = (await rig.trigger("people's own")).context
    assert (opener.relation, opener.author, opener.text) == ("opener", "bob", "chatter 2")


async def test_a_catch_up_spends_no_call_on_a_quiet_thread(slack, rig):
    await rig.start()
    for number in range(5):
        slack.mention(slack.alice, slack.general, f"request {number}")
    await slack.acknowledged()
    slack.requests.clear()
    await rig.start()
    assert [call.path for call in slack.calls("*", "/conversations.*")] == ["/conversations.history"]


async def test_after_a_refresh_a_thread_whose_chatter_came_live_is_not_read_again(slack, rig):
    await rig.start()
    heard, unheard = (slack.post(slack.bob, slack.general, "a subject") for _ in range(2))
    for root in (heard, unheard):
        slack.post(slack.bob, root, "chatter")
    await slack.acknowledged()
    slack.losing_events = True
    slack.mention(slack.alice, unheard, "in the gap")
    slack.refresh()
    await rig.trigger("in the gap")
    assert {call.body["ts"] for call in slack.calls("*", "/conversations.replies")} == {unheard.ts}


async def test_no_proxy_is_obeyed_by_the_api_and_the_socket(slack, rig, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "example.com")
    await rig.start(until=lambda: rig.states)
    assert "cannot be reached" in rig.states[0] and not slack.requests

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    await rig.start()
    assert slack.is_connected


async def test_a_refresh_loses_nothing_and_is_no_outage(slack, rig):
    await rig.start()
    slack.refresh()
    slack.losing_events = True
    slack.mention(slack.alice, slack.general, "between two connections")
    await rig.trigger("between")
    assert set(rig.states) == {"up"} and len(slack.connections) == 1


async def test_a_retry_of_what_never_came_and_an_invitation_each_have_the_channel_read(slack, rig):
    outside = slack.add_channel("outside", members=[slack.alice])
    await rig.start()
    slack.losing_events = True
    request = slack.mention(slack.alice, slack.general, "lost")
    slack.post(slack.alice, request, "retried")
    slack.losing_events, slack.pushes[-1].attempts = False, 1
    slack.attempt(slack.pushes[-1])
    slack.mention(slack.alice, outside, "before the invitation")
    slack.invite(slack.bot, outside)
    await rig.until(lambda: len(rig.texts) == 3)
    assert sorted(rig.texts) == ["before the invitation", "lost", "retried"]


async def test_a_group_lists_its_members_but_nobody_from_another_workspace(slack, rig):
    outsider = slack.add_user("olga", team="T0ELSEWHERE")
    shared = slack.add_channel("shared", members=[slack.bot, slack.alice, slack.bob, outsider])
    group = f"group:{slack.add_group('oncall', slack.alice, outsider).id}"
    await rig.start(allowFrom=[group])
    slack.mention(slack.alice, slack.general, "inside")
    await slack.acknowledged()
    slack.mention(slack.bob, shared, "not a member")
    slack.mention(outsider, shared, "an outsider")
    slack.mention(outsider, shared, "with a file, which leaves out the team", files={"a.txt": b"a"})

    await slack.acknowledged()
    assert [(it.actor.roles, it.public) for it in rig.triggers] == [((group,), False), *[((), True)] * 3]


async def test_an_alerts_blocks_and_attachments_and_a_forward_become_text(slack, rig):
    await rig.start(routes=[{"channel": slack.general.id, "listen": "all"}])
    blocks = [
        {"type": "header", "text": {"type": "plain_text", "text": "Disk full"}},
        {"type": "section", "fields": [{"type": "mrkdwn", "text": "*Host* db1 &gt; 95%"}]},
        rich_text("since noon"),
        {"type": "actions", "elements": [{"type": "button", "url": "https://example.com/a", "text": "Open"}]},
    ]
    card = {
        "title": "Grafana",
        "title_link": "https://example.com/g",
        "fields": [{"title": "Level", "value": "high"}],
    }
    alert = slack.alert("monitor", slack.general, "a summary", blocks=blocks, attachments=[card])
    shared = {"is_share": True, "author_name": "Bob", "text": "it &amp; that"}
    slack.mention(slack.alice, slack.general, "see <http://setup.py|setup.py>", attachments=[shared, card])

    await slack.acknowledged()
    heard, request = rig.triggers
    assert (heard.actor.kind, heard.actor.name, heard.actor.id) == ("bot", "monitor", alert.author.bot_id)
    assert heard.text.split("\n") == [
        "Disk full",
        "*Host* db1 > 95%",
        "since noon",
        "[Open](https://example.com/a)",
        "[Grafana](https://example.com/g)",
        "Level: high",
    ]
    assert (request.text, [(it.author, it.text) for it in request.context]) == (
        "see setup.py",
        [("Bob", "it & that")],
    )


async def test_a_reply_under_a_jobs_post_joins_its_thread_before_the_ledger_has_the_posts_id(slack, rig):
    await rig.start()
    await rig.fire("slack", slack.general.id, "report")
    [firing] = rig.triggers
    slack.drop("POST", "/chat.postMessage")
    write = Write(id="report", kind="reply", address=firing.reply_to, text="the report", ticket_id="t1")
    assert not await rig.attempt(write)

    slack.post(slack.alice, slack.posts()[0], "and then?")
    reply = await rig.trigger("and then?")
    assert (reply.home, reply.replies_to_ticket, reply.addressed) == (firing.home, "t1", True)


@pytest.mark.parametrize(("key", "token"), [("botToken", "xoxb-wrong"), ("appToken", "xapp-wrong")])
async def test_a_wrong_token_is_named_and_not_tried_for_ever(rig, key, token):
    with pytest.raises(SourceFailure, match=f"channels.slack.{key}"):
        await rig.start(**{key: token})


async def test_socket_mode_being_turned_off_is_named(slack, rig):
    await rig.start()
    slack.refresh("link_disabled")
    with pytest.raises(SourceFailure, match="Socket Mode is off"):
        await rig.until(lambda: False)
