"""People on the loopback Feishu, against the real gateway, worker and Temporal."""

from pathlib import Path

import pytest

from store.triggers import dispositions_of
from tests.agents.scripted_acp import call
from tests.core.probes import tree_in, write_locked
from tests.executors.rig import living
from tests.harness.waiting import eventually

pytestmark = pytest.mark.full


async def test_a_request_runs_once_and_its_topic_goes_on_in_chinese(feishu, deploy):
    alice, general = feishu.alice, feishu.general
    s = await deploy(allowFrom=[f"group:{feishu.add_group(alice).id}"], language="zh")
    stranger = feishu.mention(feishu.bob, general, "say for a stranger")
    request = feishu.mention(alice, general, "turns")
    feishu.emit_message(request)  # at once, under another event id
    answer = await feishu.wait_for_post(general, "turn 1")
    await feishu.until(lambda: request.reactions)

    feishu.post(alice, answer, "turns")
    await feishu.wait_for_post(general, "turn 2")
    await eventually(lambda: s.tickets()[0].phase == "ended" and s.tickets()[0].assignments == 2)
    feishu.post(alice, answer, "/agents")
    assert "已结束" in (await feishu.wait_for_post(general, "这里的任务")).text
    assert [post.topic for post in feishu.posts() if post.root is not stranger] == [request.topic] * 3
    assert len(s.tickets()) == 1 and not stranger.reactions

    subject = feishu.post(feishu.bob, general, "an alert")
    feishu.losing_events = True
    rootless = feishu.mention(alice, subject, "say in that topic", in_topic=True)
    feishu.losing_events = False
    feishu.emit_message(rootless, root_id=None, parent_id=None)
    assert (await feishu.wait_for_post(general, "in that topic")).topic == subject.topic
    feishu.post(alice, subject, "turns")
    await feishu.until(lambda: [it for it in feishu.posts(general, "turn 2") if it.topic == subject.topic])


async def test_a_long_turn_holds_up_no_other_thread_and_a_burst_keeps_its_order(feishu, deploy, tmp_path):
    alice, general = feishu.alice, feishu.general
    s = await deploy()
    slow = feishu.mention(alice, general, f"touch {tmp_path}/began; wait {tmp_path}/go")
    await eventually((tmp_path / "began").exists)
    for number in range(3):
        feishu.post(alice, slow, f"say burst {number}", in_topic=True)

    log = feishu.attach(feishu.bob, general, "log.txt", b"out of memory")
    feishu.mention(
        alice, log, f"sh cat .attachments/*log.txt > note; read note; {call('send_file', path='note')}"
    )
    await feishu.wait_for_post(general, "out of memory")
    assert [list(it.files.values()) for it in feishu.posts() if it.type == "file"] == [[b"out of memory"]]

    await eventually(lambda: sum("burst" in it.trigger.text for it in s.tickets()[0].inputs) == 3)
    (tmp_path / "go").touch()
    assert (await feishu.wait_for_post(general, "burst")).text == "burst 0\nburst 1\nburst 2"


async def test_each_way_that_a_person_says_stop_ends_a_tool_call_before_its_write(feishu, deploy, tmp_path):
    alice = feishu.alice
    await deploy()
    for number, (way, in_topic) in enumerate(
        [("/stop", False), ("/stop", True), ("stop", True), ("/interrupt", True)]
    ):
        here, chat = tmp_path / str(number), feishu.add_group(alice)
        request = feishu.mention(alice, chat, f"spawn {here}-tree; wait {here}-go; write {here}-late x")
        tree = await tree_in(Path(f"{here}-tree"))
        feishu.post(alice, request if in_topic else chat, way, in_topic=in_topic)
        await feishu.wait_for_post(chat, "Stopped" if way == "/stop" else "Interrupted")
        assert not living(tree), way
        Path(f"{here}-go").touch()
    assert not list(tmp_path.glob("*-late"))


async def test_five_children_that_finish_while_their_parent_is_busy_give_it_five_results(
    feishu, deploy, tmp_path
):
    s = await deploy()
    spawns = [
        call("sessions_spawn", task=f"say result {number}", label=f"child {number}") for number in range(5)
    ]
    request = feishu.mention(
        feishu.alice, feishu.general, "; ".join([*spawns, f"wait {tmp_path}/go; say sent"])
    )
    await eventually(lambda: s.tickets() and sum(bool(it.report) for it in s.tickets()[0].inputs) == 5)
    (tmp_path / "go").touch()
    heard = await feishu.wait_for_post(feishu.general, "context:")
    assert [heard.text.count(f"result {number}") for number in range(5)] == [1] * 5
    assert {post.topic for post in feishu.posts()} == {request.topic}


async def test_an_event_is_acknowledged_only_once_temporal_has_it(feishu, deploy, caplog):
    s = await deploy(options={"private_temporal": True, "start": ("gateway",)})
    s.temporal.kill()
    feishu.dm(feishu.alice, "say waited")
    await eventually(lambda: "feishu:default is down: Temporal did not answer" in caplog.text)
    [push] = feishu.pushes
    assert not push.acknowledged

    await s.temporal.start()
    await feishu.until(lambda: push.acknowledged)
    await s.gateway.stop()
    await s.worker.start()
    await feishu.wait_for_post(containing="waited")

    await s.stop()  # so that no file vanishes while it is read
    configs = {gateway.config_path for gateway in s.gateways}
    kept = b"".join(it.read_bytes() for it in s.directory.rglob("*") if it.is_file() and it not in configs)
    assert not [it for it in (feishu.secret, *feishu.tokens, *feishu.tickets) if it.encode() in kept]


async def test_a_stop_that_follows_a_message_kills_the_tree_while_the_store_is_locked(
    feishu, deploy, tmp_path
):
    s = await deploy()
    feishu.dm(feishu.alice, f"spawn {tmp_path}/tree; wait {tmp_path}/go")
    tree = await tree_in(tmp_path / "tree")
    await feishu.until(lambda: feishu.pushes[-1].acknowledged)
    async with write_locked(s):
        feishu.dm(feishu.alice, "say one more thing")
        await feishu.until(lambda: len(feishu.pushes) == 2 and feishu.pushes[-1].acknowledged)
        feishu.dm(feishu.alice, "/stop")
        await eventually(lambda: not living(tree), "the tree to die")
    await feishu.wait_for_post(containing="Stopped")


async def test_a_stop_that_overtakes_the_catch_up_ends_what_runs_and_withdraws_what_it_passed(
    feishu, deploy, tmp_path
):
    alice, general = feishu.alice, feishu.general
    s = await deploy()
    running = feishu.mention(alice, general, f"spawn {tmp_path}/tree; wait {tmp_path}/go")
    tree = await tree_in(tmp_path / "tree")
    await s.gateway.stop()
    missed = feishu.mention(alice, general, "say never")
    listing = feishu.hold("GET", "/im/v1/messages", times=None)
    await s.gateway.start()
    await feishu.until(lambda: listing.hits)
    for request in running, missed:
        feishu.post(alice, request, "/stop", in_topic=True)
    await feishu.wait_for_post(general, "Stopped")
    await feishu.wait_for_post(general, "nothing to stop")
    assert not living(tree)

    listing.release()
    [fate] = await eventually(lambda: s.store.read_now(dispositions_of, [f"feishu:default:{missed.id}"]))
    assert (fate.reason.key, len(s.tickets()), len(feishu.posts())) == ("withdrawn", 1, 2)
