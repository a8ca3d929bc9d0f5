"""A person is asked, through the whole product."""

import json

import pytest

from store import triggers
from tests.builtin.test_builtin import agent, doing, obey, shell
from tests.harness.waiting import eventually
from tests.loopback.model import LoopbackModel
from tests.tools.conftest import deploy, deploy_on_discord, discord  # noqa: F401

pytestmark = pytest.mark.full


async def test_on_discord_in_time_and_across_a_crash(discord, deploy_on_discord):  # noqa: F811
    s = await deploy_on_discord(permissions="ask", stallSeconds=30)
    alice, general = discord.alice, discord.general
    hiding = "permission execute pytest -q\n".replace("-q", "-k ```\u202e")
    discord.mention(alice, general, f"{hiding}permission execute pytest -q; permission execute make; turns")
    first = await discord.wait_for_post(general, "pytest -k")
    assert first.content.count("```") == 2 and "\\u202e" in first.content
    assert list(first.buttons) == ["Allow once", "Allow for this task", "Deny"]
    assert first.pings == {alice.id}
    [ticket] = await eventually(s.tickets)

    discord.reply(discord.bob, first, "yes", ping=False)
    await eventually(lambda: s.ticket(ticket.id).inputs, "the guest's answer, kept as context")
    discord.reply(alice, first, "yes go ahead")
    second = await discord.wait_for_post(general, "pytest -q")
    assert second.content.endswith("```sh\npytest -q\n```\n" + HOW.format("`pytest *`"))
    await discord.press(discord.carol, second, "Allow for this task")
    third = await discord.wait_for_post(general, "```sh\nmake")
    discord.reply(alice, first, "yes")
    await discord.wait_for_post(general, "no longer open")
    discord.reply(alice, third, "no")
    await discord.wait_for_post(general, "allowed\nallowed\nturn 1")

    # The grant outlasts the turn. A crash leaves the question open, and its answer starts the next turn.
    await eventually(lambda: s.ticket(ticket.id).state == "ended")
    discord.reply(alice, third, "permission execute pytest -x; permission execute ls")
    late = await discord.wait_for_post(general, "```sh\nls")
    await s.worker.restart()
    await eventually(lambda: s.ticket(ticket.id).phase == "waiting")
    turns = s.ticket(ticket.id).assignments
    discord.reply(alice, late, "ok")
    await eventually(lambda: s.ticket(ticket.id).state == "ended")
    assert s.ticket(ticket.id).last_report.text == "[resumed]\nallowed\nallowed\nheard: ok"
    assert s.ticket(ticket.id).assignments == turns + 1
    assert sum(bool(post.buttons.get("Deny")) for post in discord.posts(general)) == 4


HOW = "A plain yes allows it once. “Allow for this task” also covers {}."


async def test_a_builtin_agent_in_chinese(stack):
    rules = {"allow": ["read", "shell:echo *"], "deny": ["edit:*.lock"]}
    with LoopbackModel(obey) as model:
        config = {
            "agents": {"main": agent(model, permissions=rules)},
            "channels": {"http": {"language": "zh"}},
        }
        s = await stack(config)
        calls = [
            shell("echo hi"),
            ("write", {"path": "a.lock", "content": ""}),
            ("write", {"path": "notes/../a.txt", "content": "one\n"}),
            ("edit", {"path": "a.txt", "old": "one", "new": "two"}),
            shell("cat a.txt"),
        ]
        asked = await s.ask(doing(*calls), thread="work")
        assert asked.text.startswith("可以做这处修改吗\uff1f\n```diff\n@@ a.txt\n+one\n```")
        assert "工作目录内的任何修改" in asked.text
        assert asked.choices == ("允许一次", "本任务内允许", "拒绝")
        granted = await s.post(asked.choices[1], thread="work")
        assert "cat a.txt" in (await s.reply(granted)).text
        results = json.loads((await s.ask("可以", thread="work")).text)
        assert "denied" in results[1] and results[4].startswith("two")
        assert s.ticket(asked.ticket_id).assignments == 1
        record = await eventually(
            lambda: [
                it.reason.params
                for it in s.store.read_now(triggers.dispositions_of, [granted.trigger_id])
                if it.reason.key == "ruled_task"
            ]
        )
        assert record == [{"by": "operator", "text": "edit: a.txt", "rules": "edit"}]

        await s.ask(doing(shell("touch b"), shell("echo never")), thread="work")
        assert (await s.ask("why?", thread="work")).text == "[]"
        assert "has not been allowed" in model.requests[-1].texts("user")[-1]
        assert not (s.ticket_dir(asked.ticket_id) / "b").exists()
