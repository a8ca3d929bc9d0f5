"""Bound threads through the whole product: how they begin, move and end."""

import json

import pytest

from store import threads
from tests.discord.team import (
    AVATAR,
    BOUND,
    answer_to,
    binding_of,
    bindings,
    by_slash,
    by_typing,
    reasons,
    start_session,
    unbound,
    voiced,
)
from tests.harness.waiting import eventually


async def spawn_bound(discord, s, task, mode):
    """A shell's thread, and its Ticket's id."""
    typed = discord.post(discord.alice, discord.general, f"/spawn {task} agent:ops thread:true mode:{mode}")
    thread = await discord.thread_of(typed)
    await discord.wait_for_post(thread, "Ops is listening")
    [ticket] = await eventually(lambda: [it for it in s.tickets() if it.request.message_id == typed.id])
    return thread, ticket.id


def subscribed(s, thread):
    return bool(s.store.read_now(threads.subscribed, [f"discord:default:{thread.id}"]))


@pytest.mark.parametrize("mode", ["run", "session"])
async def test_a_result_an_error_and_a_timeout_unbind_a_run_but_not_a_session(discord, deploy, mode):
    slow = {"executor": "command", "command": ["sh"], "label": "Ops", "timeoutSeconds": 0.2}
    s = await deploy({"agents": {"slow": slow}}, threadBindings=BOUND)
    endings = {
        "echo fine agent:ops": "fine",
        "exit 3 agent:ops": "That failed",
        "sleep 600 agent:slow": "longer",
    }
    typed = {
        words: discord.post(discord.alice, discord.general, f"/spawn {task} thread:true mode:{mode}")
        for task, words in endings.items()
    }
    for words, request in typed.items():
        thread = await discord.thread_of(request)
        ending = await discord.wait_for_post(thread, words)
        assert ending.author.name == "Ops"
        if mode == "run":
            await answer_to(discord, ending, "has finished here")
            await unbound(s, thread)
        if words != "longer":  # the Subscription stays either way
            again = await answer_to(discord, discord.post(discord.alice, thread, "echo again"), "again")
            assert bool(again.webhook_id) == (mode == "session")
    await eventually(lambda: len(s.tickets()) == 3 and len(bindings(s)) == (3 if mode == "session" else 0))


@pytest.mark.parametrize("mode", ["session", pytest.param("run", marks=pytest.mark.full)])
async def test_what_each_other_cause_of_unbinding_leaves(discord, deploy, mode):
    s, alice = await deploy(threadBindings=BOUND), discord.alice

    async def at_work():
        thread, ticket_id = await spawn_bound(discord, s, "sleep 600", mode)
        await eventually(lambda: binding_of(s, thread))
        return thread, ticket_id

    for cause in "ttl", "archived":
        thread, ticket_id = await at_work()
        if cause == "ttl":
            await by_slash(discord, thread, "session ttl", "until", duration="0.1s")
            await discord.wait_for_post(thread, f"/focus {ticket_id}")
        else:
            discord.archive(thread)
        await unbound(s, thread)
        await eventually(lambda: not s.ticket(ticket_id).binding)  # noqa: B023
        assert thread.archived == (cause == "archived")  # a farewell would have opened it again
        assert await reasons(s, discord.post(alice, thread, "chatter")) != ["fanned_out"]
        assert await reasons(s, discord.mention(alice, thread, "true")) == ["fanned_out"]

    for cause in "unfocus", "deleted":
        thread, ticket_id = await at_work()
        if cause == "unfocus":
            await by_typing(discord, thread, "unfocus", f"/focus {ticket_id}")
        else:
            discord.delete_thread(thread)
        await eventually(lambda: not binding_of(s, thread) and not subscribed(s, thread))  # noqa: B023
        assert s.ticket(ticket_id).state == "open"

    thread, ticket_id = await at_work()
    private = await by_slash(discord, thread, "stop", "Stopped")
    public = await discord.wait_for_post(thread, "for good, as alice asked")
    assert public.content not in private
    await unbound(s, thread)
    assert await reasons(s, discord.mention(alice, thread, "turns")) == ["accepted_explicit"]


@pytest.mark.full
async def test_the_idle_timer_waits_for_work_and_starts_again_after_it(discord, deploy, tmp_path):
    s = await deploy(threadBindings=BOUND | {"ttlHours": 0, "idleHours": 1.5 / 3600})
    request = discord.mention(discord.alice, discord.general, f"wait {tmp_path}/go; say done")
    busy = await discord.thread_of(request)
    assert "until" not in (await discord.wait_for_post(busy, "is listening here.")).content
    quiet = await discord.thread_of(discord.mention(discord.alice, discord.general, "turns"))
    await discord.wait_for_post(quiet, "It has been quiet")
    await unbound(s, quiet)
    assert binding_of(s, busy)

    (tmp_path / "go").touch()
    answer = await discord.wait_for_post(busy, "done")
    await answer_to(discord, answer, "It has been quiet")
    assert answer.webhook_id


@pytest.mark.full
async def test_after_downtime_closed_threads_are_unbound_and_the_webhook_is_found_or_remade(discord, deploy):
    s = await deploy(threadBindings=BOUND)
    archived, deleted, kept = [await start_session(discord, s) for _ in range(3)]
    await s.stop()
    discord.archive(archived)
    discord.delete_thread(deleted)
    await s.start()
    await eventually(lambda: [it.thread_id for it in bindings(s)] == [kept.id] and not subscribed(s, deleted))

    async def say(words):
        return await answer_to(discord, discord.post(discord.alice, kept, f"say {words}"), words)

    found = await say("found again")
    assert [found.webhook_id] == list(discord.webhooks) and len(
        discord.calls("POST", "/channels/*/webhooks")
    ) == 1
    assert (found.author.name, found.avatar_url) == ("Coder", AVATAR)
    discord.delete_webhooks()
    assert [(await say("remade")).webhook_id] == list(discord.webhooks)
    discord.delete_webhooks()
    discord.deny(discord.general, "manage_webhooks")
    assert (await say("as the bot")).author is discord.bot
    assert archived.archived and subscribed(s, archived)


async def test_focus_does_what_its_user_meant_and_says_so(discord, deploy):
    alice, general = discord.alice, discord.general
    s = await deploy(threadBindings=BOUND)
    first = await start_session(discord, s)
    second, _ = await spawn_bound(discord, s, "echo `echo a_b` ||", "session")
    await discord.wait_for_post(second, "That failed")
    coder, ops = await eventually(lambda: all(it.binding for it in s.tickets()) and s.tickets())
    label = r"echo \`echo a\_b\` \|\|"

    listing = await by_slash(discord, general, "agents", "Tasks here")
    assert listing.splitlines()[1].startswith("[1] turns · main") and f"<#{first.id}>" in listing
    assert f"[2] {label} · ops" in listing and second.name == "echo echo a_b ||"
    await by_slash(discord, first, "focus", "already bound", target="turns")
    await by_slash(discord, first, "focus", r"No task matches “\*\*this”", target="**this")
    await by_slash(discord, general, "unfocus", "not a bound thread")
    await by_slash(discord, first, "session ttl", "not a duration", duration="soon")
    await by_slash(discord, first, "session ttl", "no time limit", duration="off")
    await by_slash(discord, discord.dm_channel(alice), "focus", "direct message", target=coder.id)

    # A thread that is bound, for a target that is bound elsewhere.
    said = await by_slash(discord, second, "focus", f"<#{second.id}>", target=coder.session_key)
    assert "has left the thread" in said and f"“{label}” no longer listens" in said
    await discord.wait_for_post(first, "Coder has moved")
    await answer_to(discord, discord.post(alice, second, "turns"), "turn 2")

    # In a channel it makes a thread, and in a private thread it takes that one.
    said = await by_slash(discord, general, "focus", "Ops now listens", target=ops.id[:6])
    made = discord.threads()[-1]
    assert f"<#{made.id}>" in said and made.auto_archive_minutes == 10080
    private = discord.start_thread(alice, general, private=True)
    await by_typing(discord, private, "focus", "Ops is listening", target="2")
    await answer_to(discord, discord.post(alice, private, "echo in private"), "in private")
    assert voiced(discord, private) == ["in private"]
    await eventually(
        lambda: (
            {(it.thread_id, it.target_kind) for it in bindings(s)}
            == {(second.id, "acp"), (private.id, "subagent")}
        )
    )

    await by_slash(discord, general, "stop", "Stopped", target="2")
    await eventually(lambda: s.ticket(ops.id).phase == "stopped")
    await by_slash(discord, first, "focus", "stopped for good", target="2")


@pytest.mark.full
async def test_the_command_line_lists_every_field_of_a_binding(discord, deploy):
    s = await deploy(threadBindings=BOUND)
    thread = await start_session(discord, s)
    printed = (await s.cli("bindings", "--json")).stdout
    [listed], [webhook] = json.loads(printed), discord.webhooks.values()
    expected = {
        "accountId": "default",
        "channelId": discord.general.id,
        "threadId": thread.id,
        "targetKind": "acp",
        "targetSessionKey": f"agent:main:acp:{s.tickets()[0].id}",
        "label": "Coder",
        "webhookId": webhook.id,
        "boundBy": discord.alice.id,
    }
    assert expected.items() <= listed.items() and listed["boundAt"] < listed["expiresAt"]
    assert webhook.token not in printed
