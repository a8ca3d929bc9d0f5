"""What a request brings along, and what becomes of one that is edited, deleted, late or hard to answer."""

from datetime import timedelta
from functools import partial

import pytest

from store import ledger, triggers
from tests.agents.scripted_acp import COMMAND, call
from tests.discord.team import BOUND, answer_to, by_slash, reasons, shown, voiced
from tests.harness.waiting import eventually

POSTS = "/channels/*/messages"


async def test_replies_forwards_and_files_reach_the_agent_and_files_come_back(discord, deploy, tmp_path):
    alice, general, log = discord.alice, discord.general, tmp_path / "prompts"
    s = await deploy({"agents": {"main": {"command": [*COMMAND, "--log", str(log)]}}}, threadBindings=BOUND)
    report = discord.post(discord.bob, general, "The login page is blank")
    request = discord.reply(alice, report, f"{discord.bot.mention} turns")
    thread = await discord.thread_of(request)
    await discord.wait_for_post(thread, "turn 1")

    await s.worker.stop()
    elsewhere = discord.add_channel("alerts")
    discord.forward(
        alice, discord.post(discord.bob, elsewhere, "Disk full", files={"df.txt": b"100%"}), thread
    )
    lost = discord.post(alice, thread, "say seen", files={"the log.txt": b"trace", "gone.txt": b"x"})
    await eventually(lambda: s.store.read_now(triggers.by_message, "discord:default", lost.id))
    discord.expire_links()
    lost.attachments.pop()
    await s.worker.start()
    await discord.wait_for_post(thread, "seen")
    for words in "The login page is blank", "Disk full", "gone.txt was deleted from Discord":
        assert words in log.read_text()
    saved = s.ticket_dir(s.tickets()[0].id).glob(".attachments/*.txt")
    assert sorted(path.read_bytes() for path in saved) == [b"100%", b"trace"]

    discord.post(alice, thread, "write out.csv a,b; " + call("send_file", path="out.csv", text="Here it is"))
    sent = await discord.wait_for_post(thread, "Here it is")
    assert sent.webhook_id and [(it.name, it.content) for it in sent.attachments] == [("out.csv", b"a,b")]


async def test_an_edit_replaces_what_waits_and_a_deletion_withdraws_it(discord, deploy, tmp_path):
    alice, general = discord.alice, discord.general
    s = await deploy(threadBindings=BOUND)
    request = discord.mention(alice, general, f"touch {tmp_path}/busy; wait {tmp_path}/go; say first")
    thread = await discord.thread_of(request)
    await eventually((tmp_path / "busy").exists)

    def waiting():
        return [item.trigger.text for item in s.tickets()[0].inputs]

    typo, regret = discord.post(alice, thread, "say tpyo"), discord.post(alice, thread, "say regret")
    await eventually(lambda: waiting() == ["say tpyo", "say regret"])
    discord.edit(typo, "say mended")
    discord.delete(regret)
    await eventually(lambda: waiting() == ["say mended"])
    (tmp_path / "go").touch()
    await discord.wait_for_post(thread, "mended")
    assert s.store.read_now(triggers.by_message, "discord:default", regret.id).text == ""

    discord.edit(request, f"{discord.bot.mention} say a second run")
    forgot = discord.post(alice, general, "say with the mention added")
    discord.edit(forgot, f"{discord.bot.mention} {forgot.content}")
    await discord.wait_for_post(await discord.thread_of(forgot), "with the mention added")
    await answer_to(discord, discord.post(alice, thread, "say last"), "last")
    assert voiced(discord, thread) == ["first", "mended", "last"] and len(s.tickets()) == 2


async def test_in_a_backlog_a_stop_overtakes_its_request(discord, deploy):
    alice, general = discord.alice, discord.general
    s = await deploy()
    dm = (await answer_to(discord, discord.dm(alice, "/agents"), "no tasks")).channel
    await s.gateway.stop()
    thread = discord.start_thread(alice, general)
    requests = []
    for place, stop in (thread, "/stop"), (dm, "stop"), (general, f"{discord.bot.mention} stop"):
        requests.append(discord.mention(alice, place, "say too late"))
        discord.post(alice, place, stop)
    await s.gateway.start()
    for request in requests:
        await answer_to(discord, request, "will not be started")
        assert await reasons(s, request) == ["withdrawn"]
    assert not s.tickets()


@pytest.mark.full
async def test_requests_that_are_too_old_get_one_notice_and_run_on_retry(discord, deploy):
    alice, general = discord.alice, discord.general
    s = await deploy({"catchUp": {"maxAgeHours": 0.5 / 3600}})
    await s.gateway.stop()
    thread = discord.start_thread(alice, general)
    old = [discord.mention(alice, place, f"say old {n}") for n, place in enumerate((thread, thread, general))]
    await eventually(lambda: int(discord.new_id()) - int(old[-1].id) > 500 << 22)
    await s.gateway.start()
    await discord.wait_for_post(thread, "(2 in all)")
    notice = await discord.wait_for_post(general, "(1 in all)")
    assert await reasons(s, old[0]) == ["too_old"] and not s.tickets()

    discord.set_clock(timedelta(minutes=5))  # so that the commands are fresh, however slow the machine
    await by_slash(discord, thread, "retry", "asked earlier (2 in all)")
    discord.reply(alice, notice, "/retry")
    for number, request in enumerate(old):
        await discord.wait_for_post(request.channel, f"old {number}")
    assert len(discord.posts(containing="away too long")) == len(s.tickets()) == 2


@pytest.mark.full
async def test_a_rate_limit_is_waited_out_and_a_refusal_is_never_retried(discord, deploy):
    s, dm = await deploy(), discord.dm_channel(discord.alice)
    await answer_to(discord, discord.dm(discord.alice, "turns"), "turn 1")
    for is_global in False, True:
        fault = discord.rate_limit("POST", POSTS, 0.2, is_global=is_global)
        await answer_to(discord, discord.dm(discord.alice, f"say global: {is_global}"), str(is_global))
        assert fault.hits == 1

    def undelivered(fix):
        return [row for row in s.store.read_now(ledger.undelivered, 9) if fix in row.error]

    for status, code, fix in (403, 50013, "Send Messages"), (401, 0, "discord.token"):
        fault = discord.fail("POST", POSTS, status, code=code, times=None)
        discord.dm(discord.alice, "say refused")
        await eventually(partial(undelivered, fix))
        assert fault.hits == 1
        discord.heal()
    await answer_to(discord, discord.dm(discord.alice, "say last"), "last")
    assert [it.content for it in discord.posts(dm)] == ["turn 1", "global: False", "global: True", "last"]


@pytest.mark.full
async def test_a_slash_command_is_acknowledged_and_told_when_the_worker_or_temporal_is_down(
    discord, deploy, monkeypatch
):
    monkeypatch.setattr("gateway.discord.interactions.HOLD", timedelta(0))
    s = await deploy(options={"private_temporal": True, "start": ("gateway",)})
    await by_slash(discord, discord.general, "agents", "queued")
    await s.worker.start()
    await discord.wait_for_post(discord.general, "no tasks")
    await s.worker.stop()
    s.temporal.kill()
    asked = await discord.slash(discord.alice, discord.general, "agents")
    await discord.until(lambda: asked.callback_type)
    assert not asked.answers  # it was acknowledged before Temporal was given up on
    await shown(asked, "nothing was done")
