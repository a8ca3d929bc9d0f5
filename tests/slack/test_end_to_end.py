"""People on the loopback Slack, against the real gateway, worker and Temporal."""

import pytest

from tests.agents.scripted_acp import call
from tests.core.probes import tree_in
from tests.executors.rig import living
from tests.harness.waiting import eventually

pytestmark = pytest.mark.full

NO_STATUS = {"session": {"statusAfterSeconds": 3600}}


async def whispered(slack, user, containing):
    await slack.until(lambda: [it for it in slack.posts(None, containing) if it.only_for is user])


async def test_a_mention_is_answered_in_its_thread_with_files_both_ways_and_why_takes_links(slack, deploy):
    alice, general = slack.alice, slack.general
    s = await deploy(NO_STATUS, allowFrom=[f"group:{slack.add_group('oncall', alice).id}"])
    stranger = slack.mention(slack.bob, general, "say for a stranger")
    request = slack.mention(alice, general, "turns")
    answer = await slack.wait_for_post(request, "turn 1")
    await slack.until(lambda: request.reactions)

    task = f"sh cat .attachments/*log.txt > note; {call('send_file', path='note')}; turns"
    slack.fail("POST", "/files.info", times=2)
    slack.post(alice, request, task, files={"log.txt": b"out of memory"})
    await slack.wait_for_post(request, "turn 2")
    [shared] = await slack.until(lambda: [it for it in slack.posts(request) if it.files])
    assert shared.files[0].content == b"out of memory"
    assert len(s.tickets()) == 1 and not stranger.reactions

    for message, told in ((answer, s.tickets()[0].id), (stranger, "allowFrom")):
        await slack.wait_for_post(slack.mention(alice, general, f"/why <{message.link}>"), told)
    slack.dm(alice, "say in private")
    assert (await slack.wait_for_post(slack.dm_channel(alice), "in private")).root is None


async def test_the_agent_reads_peoples_thread_with_names(slack, deploy):
    await deploy(NO_STATUS)
    root = slack.alert("monitor", slack.general, attachments=[{"title": "Checkout is down"}])
    slack.post(slack.bob, root, f"{slack.alice.mention} it began after the deploy")
    slack.mention(slack.alice, root, "prompt")
    await slack.wait_for_post(root, "@alice it began after the deploy")
    assert slack.posts(root, "Checkout is down")


async def test_the_status_shows_progress_and_its_button_stops_the_work(slack, deploy, tmp_path):
    s = await deploy({"session": {"statusAfterSeconds": 0.01}})
    request = slack.mention(slack.alice, slack.general, f"spawn {tmp_path}/tree; tool rm *.o; pause never")
    tree, status = await tree_in(tmp_path / "tree"), await slack.wait_for_post(request, "`rm *.o`")
    await s.gateway.restart()
    await slack.connected()

    slack.press(slack.bob, status, "Stop")
    await whispered(slack, slack.bob, "allowFrom")
    assert living(tree)
    pressed = slack.press(slack.alice, status, "Stop")
    await slack.wait_for_post(request, "Stopped")
    await eventually(lambda: s.tickets()[0].phase == "stopped" and status.deleted and pressed.acknowledged)
    assert not living(tree)


async def test_a_choice_is_taken_once_from_those_who_may_give_it_and_then_shows(slack, deploy):
    s = await deploy(NO_STATUS)
    request = slack.mention(
        slack.alice, slack.general, call("ask", question="Which?", choices=["say no", "turns"])
    )
    question = await slack.wait_for_post(request, "Which?")

    slack.press(slack.bob, question, "say no")
    await whispered(slack, slack.bob, "Only the person who asked")
    for _ in range(2):
        slack.press(slack.alice, question, "turns")
    assert (await slack.wait_for_post(request, "turn ")).text == "turn 2"
    await whispered(slack, slack.alice, "no longer in use")
    await slack.until(lambda: not question.buttons)
    assert question.text == "Which?\n✓ alice: turns" and s.tickets()[0].assignments == 2


async def test_threads_are_bound_by_a_request_a_spawn_and_focus(slack, deploy):
    alice, general = slack.alice, slack.general
    named = NO_STATUS | {"agents": {"main": {"label": "Coder"}}}
    s = await deploy(named, threadBindings={"spawnSubagentSessions": True})
    request = slack.mention(alice, general, "turns")
    assert (await slack.wait_for_post(request, "turn 1")).username
    slack.mention(alice, request, "/unfocus")
    await eventually(lambda: s.tickets()[0].binding is None)

    elsewhere = slack.post(slack.bob, general, "another subject")
    slack.mention(alice, elsewhere, f"/focus {s.tickets()[0].id}")
    await slack.wait_for_post(elsewhere, "is listening here")
    slack.post(alice, elsewhere, "turns")
    await slack.wait_for_post(elsewhere, "turn 2")

    slack.drop("POST", "/chat.postMessage")
    slack.mention(alice, elsewhere, "/spawn say apart thread:true")
    [answer] = await slack.until(lambda: [it for it in slack.posts(general) if it.text == "apart"])
    assert [it for it in slack.posts(general) if it.root is None] == [answer.root]
    slack.post(alice, answer, "turns")
    await slack.wait_for_post(answer.root, "turn 2")


async def test_an_envelope_waits_for_temporal_and_no_token_is_kept(slack, deploy, caplog):
    s = await deploy(options={"private_temporal": True, "start": ("gateway",)})
    s.temporal.kill()
    slack.dm(slack.alice, "say waited")
    await eventually(lambda: "slack:default is down: Temporal did not answer" in caplog.text)
    [push] = slack.pushes
    assert not push.acknowledged

    await s.temporal.start()
    await slack.until(lambda: push.acknowledged)
    await s.worker.start()
    await slack.wait_for_post(containing="waited")
    await s.stop()  # so that no file vanishes while it is read
    configs = {gateway.config_path for gateway in s.gateways}
    kept = b"".join(it.read_bytes() for it in s.directory.rglob("*") if it.is_file() and it not in configs)
    assert not [it for it in (slack.bot_token, slack.app_token) if it.encode() in kept or it in caplog.text]
