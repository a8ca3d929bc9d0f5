"""What an operator sees: Threads by their names, and a history that cannot be read."""

import json
from datetime import timedelta

import httpx
from typer.testing import CliRunner

from panel.app import create_panel
from panel.render import trigger_path
from schemas.base import utcnow
from schemas.conversation import ThreadTitle
from schemas.ports import ChannelRefused
from store import retention, threads, tickets, titles
from tests.conversation.rig import THREAD
from tests.panel.rig import Operator, wired
from tests.panel.seed import seed
from threadwork.cli.main import app
from threadwork.doctor import scrollback

TITLE = ThreadTitle(name="<b>Login</b> bug", channel="#general", link="https://chat.test/11")


async def test_the_panel_and_the_command_line_show_a_threads_name_channel_and_link(tmp_path, monkeypatch):
    with wired(tmp_path) as wiring:
        store = wiring.store
        store.write_now(seed, wiring.deployment.settings)
        binding = store.read_now(threads.bindings)[0]
        ticket = store.read_now(tickets.get, binding.ticket_id)
        for thread in (binding.thread, ticket.request.home):
            store.write_now(titles.save, thread, TITLE)
        async with Operator(transport=httpx.ASGITransport(create_panel(wiring))) as operator:
            await operator.sign_in()
            for path in ("/bindings", f"/tickets/{ticket.id}", trigger_path(ticket.request.id)):
                page = (await operator.get(path)).text
                assert "#general / &lt;b&gt;Login&lt;/b&gt; bug" in page and f'href="{TITLE.link}"' in page
            assert "· #general" in (await operator.get("/tickets")).text

    monkeypatch.setenv("THREADWORK_STATE_DIR", str(tmp_path))
    (config := tmp_path / "threadwork.yaml").write_text("{}")

    def printed(*words):
        return CliRunner().invoke(app, [*words, "--config", str(config)], catch_exceptions=False).stdout

    for command in (["tickets"], ["bindings"], ["why", ticket.id]):
        assert "#general / <b>Login</b> bug https://chat.test/11" in printed(*command)
    for command in ("tickets", "bindings"):
        assert TITLE.model_dump() in [it["where"] for it in json.loads(printed(command, "--json"))]


async def test_a_title_goes_when_its_thread_is_pruned(rig):
    await rig.ask(THREAD, "fix")
    gone = "discord:default:12"
    rig.store.write_now(titles.save, gone, TITLE)
    for thread in (gone, rig.request.home):
        rig.store.write_now(threads.save, thread, rig.store.read_now(threads.load, thread))
    rig.store.write_now(retention._prune_threads, [gone, rig.request.home])
    assert list(rig.store.read_now(titles.of_threads, [gone, rig.request.home])) == [rig.request.home]
    assert not rig.store.read_now(titles.of_threads, [rig.request.home], utcnow() + timedelta(seconds=1))


async def test_doctor_tries_each_route_and_the_place_that_a_turn_was_refused(make):
    rig = make(routes=[{"channel": "20"}, {"channel": "30", "context": {"messages": 0}}])
    for places in (("20",), ("30",)):
        rig.post(places, "bob", "hello")
    rig.service.error = ChannelRefused("Grant Read Message History.")
    await rig.ask(THREAD, "fix")
    assert [(it.status, it.text) for it in await scrollback.findings(rig.connector, True)] == [
        ("warning", f"Agents get no earlier messages in {place}. Grant Read Message History.")
        for place in ("20", "11")
    ]
    rig.service.error = None
    assert [it.status for it in await scrollback.findings(rig.connector, True)] == ["ok"]
