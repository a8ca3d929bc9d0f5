"""People in the loopback Discord, against the real gateway, worker and Temporal."""

from functools import partial

import pytest

from tests.discord.team import BOUND, bindings, by_slash, by_typing, reasons, start_session
from tests.harness.waiting import eventually


async def test_answers_come_in_place_and_in_dms_and_only_for_listed_people(discord, deploy):
    role = discord.add_role("team")
    alice, carol, general = discord.alice, discord.add_user("carol", roles=[role]), discord.general
    s = await deploy(allowFrom=[alice.id, f"role:{role}"])

    stranger = discord.mention(discord.bob, general, "say for a stranger")
    request = discord.mention(alice, general, "turns")
    answer = await discord.wait_for_post(general, "turn 1")
    assert (answer.author, answer.reply_to) == (discord.bot, request)
    await discord.until(lambda: request.reactions)
    discord.reply(alice, answer, "turns")
    await discord.wait_for_post(general, "turn 2")

    discord.post(carol, general, f"{discord.bot.role_mention} say by role, @everyone")
    assert not (await discord.wait_for_post(general, "by role")).pings

    dm = discord.dm(alice, "turns").channel
    await discord.wait_for_post(dm, "turn 1")
    discord.dm(alice, "turns")
    await discord.wait_for_post(dm, "turn 2")

    await discord.wait_for_post(discord.dm(carol, "say a role counts here too").channel, "counts here")
    assert await reasons(s, discord.dm(discord.bob, "say not for bob")) == ["gate_unlisted_addressed_ignored"]

    assert [ticket.mandate.sender.name for ticket in s.tickets()] == ["alice", "carol", "alice", "carol"]
    assert not stranger.reactions and not discord.threads()


async def test_a_bound_thread_keeps_one_session_under_the_persona(discord, deploy):
    s = await deploy(threadBindings=BOUND)
    thread = await start_session(discord, s)
    [answer] = discord.posts(thread, "turn 1")
    assert answer.webhook_id and answer.author.name == "Coder"

    discord.emit_message(answer)
    discord.post(discord.alice, thread, "turns")
    assert (await discord.wait_for_post(thread, "turn 2")).webhook_id == answer.webhook_id
    assert len(s.tickets()) == 1 and not discord.posts(discord.general, "turn")

    offered = await discord.autocomplete(discord.alice, thread, "focus", target="tur")
    assert [choice["value"] for choice in offered] == [s.tickets()[0].id]
    assert await discord.autocomplete(discord.bob, thread, "focus", target="") == []
    refused = await discord.slash(discord.bob, thread, "unfocus")
    await eventually(lambda: "allowFrom" in "".join(refused.answers))

    assert bindings(s)
    discord.archive(thread)
    await eventually(lambda: not bindings(s))


@pytest.mark.parametrize("give", [by_slash, by_typing])
async def test_the_commands(discord, deploy, give):
    s = await deploy(threadBindings=BOUND)
    thread = await start_session(discord, s)
    [ticket], command = s.tickets(), partial(give, discord)

    await command(discord.general, "agents", ticket.id)
    await command(thread, "session ttl", "1h30m", duration="90m")
    await command(thread, "unfocus", "bound" if give is by_slash else "stopped listening")
    await discord.wait_for_post(thread, f"/focus {ticket.id}")
    await eventually(lambda: not bindings(s))

    other = discord.start_thread(discord.alice, discord.general)
    await command(other, "focus", "Coder", target=ticket.id)
    await eventually(lambda: [it.thread_id for it in bindings(s)] == [other.id])
    discord.post(discord.alice, other, "turns")
    await discord.wait_for_post(other, "turn 2")  # so the agent saw none of the commands

    await command(other, "stop", "topped")
    await eventually(lambda: s.ticket(ticket.id).phase == "stopped" and not bindings(s))


@pytest.mark.full
async def test_a_restart_catches_up_and_fires_the_ttl(discord, deploy):
    s = await deploy(threadBindings=BOUND)
    for ttl in "3s", "30s":  # the longer one is for a machine so busy that the first runs out before the stop
        thread = await start_session(discord, s)
        await by_slash(discord, thread, "session ttl", "until", duration=ttl)
        await s.stop()
        farewell = f"/focus {s.tickets()[-1].id}"
        if bindings(s) and not discord.posts(thread, farewell):
            break
        await s.start()
    else:
        pytest.fail("The binding never outlived the stop.")
    before = discord.posts(containing="turn 1")

    requests = [discord.mention(discord.alice, discord.general, f"say missed {n}") for n in range(3)]
    await s.start()
    for number, request in enumerate(requests):
        await discord.wait_for_post(await discord.thread_of(request), f"missed {number}")
    await discord.wait_for_post(thread, farewell)
    await eventually(lambda: thread.id not in [it.thread_id for it in bindings(s)])
    said = [post.content for post in discord.posts() if post.webhook_id and post not in before]
    assert sorted(said) == ["missed 0", "missed 1", "missed 2"]
    assert [it.mandate.via for it in s.tickets()[len(before) :]] == ["catch-up"] * 3


async def test_a_post_whose_connection_drops_appears_once(discord, deploy):
    s = await deploy(threadBindings=BOUND)
    thread = await start_session(discord, s)
    fault = discord.drop("POST", "/webhooks/**")
    discord.post(discord.alice, thread, "turns")
    await discord.until(lambda: fault.hits)
    discord.post(discord.alice, thread, "say after")
    await discord.wait_for_post(thread, "after")
    assert [it.content for it in discord.posts(thread) if it.webhook_id] == ["turn 1", "turn 2", "after"]


async def test_a_missing_permission_is_named_and_leaves_nothing(discord, deploy):
    discord.deny(discord.general, "create_public_threads")
    s = await deploy(threadBindings=BOUND)
    request = discord.mention(discord.alice, discord.general, "turns")
    notice = await discord.wait_for_post(discord.general, "Create Public Threads")
    assert notice.reply_to is request
    await eventually(lambda: not s.tickets())
    assert not bindings(s)


async def test_the_gateway_names_a_bad_token_and_a_missing_intent(discord, stack, caplog, capsys):
    discord.bot.message_content = False
    account = discord.config(accounts={"work": {"token": "not-the-token"}})
    await stack({"channels": {"discord": account}}, start=("gateway",))
    printed = []

    def named():
        printed.extend(capsys.readouterr())
        text = caplog.text + "".join(printed)
        return "Message Content Intent" in text and "channels.discord.accounts.work.token" in text and text

    assert "Traceback" not in await eventually(named)
