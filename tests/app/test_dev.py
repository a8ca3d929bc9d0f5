import asyncio
import os
import signal
import socket
import sqlite3
from contextlib import closing
from datetime import timedelta

import httpx
import pytest
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client

from schemas.settings.root import Settings
from tests.app.dev import Dev
from tests.harness.ports import free_port
from tests.harness.waiting import eventually
from tests.panel.rig import Operator
from tests.setup.terminal import on_terminal
from threadwork.dev.preflight import free_listeners
from threadwork.dev.temporal_cli import find_temporal_cli
from threadwork.errors import UserError


@pytest.fixture
def dev(tmp_path):
    with Dev(tmp_path) as dev:
        yield dev


@pytest.mark.full
async def test_hello_then_ctrl_c_then_a_restart_then_a_childs_death(dev):
    (dev.folder / "worker.py").write_text("raise SystemExit('the folder shadowed our worker')")
    await dev.start()
    [ready] = dev.ready_lines()
    assert f"http://127.0.0.1:{dev.http_port}" in ready and f"http://127.0.0.1:{dev.ui_port}" in ready
    assert "serves the http Source with one agent, `sh`" in dev.child.output()
    async with httpx.AsyncClient(trust_env=False, timeout=60) as browser:
        assert (await browser.get(f"http://127.0.0.1:{dev.ui_port}")).status_code == 200
    assert await dev.ask("echo hello | tee note", "--thread", "t") == "hello\n"
    async with Operator(f"http://127.0.0.1:{dev.http_port}") as operator:
        await operator.sign_in(dev.child.output().partition("/#pass=")[2].split()[0])
        [ticket] = (await operator.sees("/tickets", "echo hello")).links(**{"class": "title"})
        assert any(f":{dev.ui_port}/namespaces/" in link for link in (await operator.open(ticket)).links())
    assert "Another `threadwork dev` is using" in await dev.refusal()
    os.kill(dev.child.pid, signal.SIGINT)
    assert await dev.exit_status() == 0
    assert not dev.survivors() and "Traceback" not in dev.child.output()

    await dev.start()
    client = await Client.connect(dev.address)
    await eventually(lambda: _has_workflows(client), "Temporal lists the first run's workflows")
    assert await dev.ask("cat note", "--thread", "t") == "hello\n"
    dev.process("worker").kill()
    assert await dev.exit_status() == 1
    assert "The worker was killed by signal 9" in dev.child.output()
    assert not dev.survivors()


@pytest.mark.full
async def test_on_a_terminal_it_prints_sentences_then_links_then_the_next_command(dev):
    (dev.folder / "bin").mkdir()  # with no bubblewrap
    (dev.folder / "bin/temporal").symlink_to(find_temporal_cli())
    env = dev.env | {"PATH": str(dev.folder / "bin")}
    with on_terminal("dev", f"--ui-port={dev.ui_port}", cwd=dev.folder, env=env) as terminal:
        await terminal.shows("ask 'echo hello'")
        screen = terminal.screen()
    assert screen.startswith("These agents run UNCONFINED") and "{" not in screen
    parts = ("Threadwork is ready", "/#pass=", f":{dev.ui_port}", "threadwork ask")
    assert sorted(parts, key=screen.index) == list(parts)


async def _has_workflows(client):
    return (await client.count_workflows()).count


@pytest.mark.full
async def test_temporal_dev_yaml_drives_the_server_and_kill_9_leaves_nothing(dev):
    (dev.folder / "temporal-dev.yaml").write_text("retentionDays: 9\ndynamicConfig: {limit.maxIDLength: 300}")
    await dev.start()
    client = await Client.connect(dev.address)
    found = await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace="default"))
    assert found.config.workflow_execution_retention_ttl.ToTimedelta() == timedelta(days=9)
    with pytest.raises(Exception, match="length exceeds limit"):
        await client.start_workflow("Any", id="x" * 301, task_queue="unused")
    # The shipped file still supplies the rest.
    assert "history.transferProcessorMaxPollRPS=1000" in dev.process("start-dev").cmdline()
    with closing(sqlite3.connect(dev.folder / "state" / "temporal.db")) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)

    assert len(dev.survivors()) >= 3
    dev.child.kill()
    await eventually(lambda: not dev.survivors(), "its children are gone")


@pytest.mark.full
async def test_sigterm_lets_a_turn_finish_and_be_answered_and_starts_no_other(dev):
    await dev.start()
    # Its directory is the one place that a confined agent shares with the test.
    asking = asyncio.create_task(dev.ask("touch began; until [ -e go ]; do sleep 0.05; done; echo finished"))
    [began] = await eventually(lambda: list(dev.folder.glob("state/tickets/*/work/began")))
    os.kill(dev.child.pid, signal.SIGTERM)
    await eventually(lambda: "Draining 1 turns" in dev.child.output())
    later = asyncio.create_task(dev.ask("echo later"))

    async def queued():
        return "queued" in (await dev.run("tickets")).stdout

    await eventually(queued)
    began.with_name("go").touch()
    assert await asking == "finished\n"
    assert await dev.exit_status() == 0 and not dev.survivors() and not later.done()
    await dev.start()
    assert await later == "later\n"


@pytest.mark.full
@pytest.mark.parametrize("victim", ["dev", "start-dev"])
async def test_sigterm_to_it_or_its_server_stops_them_all(dev, victim):
    await dev.start()
    os.kill(dev.child.pid if victim == "dev" else dev.process(victim).pid, signal.SIGTERM)
    assert await dev.exit_status() == (victim != "dev")
    assert not dev.survivors()


async def test_a_port_in_use_stops_the_start(dev):
    with socket.create_server(("127.0.0.1", dev.temporal_port)):
        message = await dev.refusal()
    assert f"Port {dev.temporal_port} is in use" in message and "temporal.address" in message


@pytest.mark.parametrize("key", ["--ui-port", "http.port"])
def test_each_port_is_named_with_what_moves_it(key):
    ports = {"--ui-port": free_port(), "http.port": free_port()}
    config = {"temporal": {"address": f"localhost:{free_port()}"}, "http": {"port": ports["http.port"]}}
    with socket.create_server(("127.0.0.1", ports[key])), pytest.raises(UserError) as caught:
        free_listeners(Settings.model_validate(config), ports["--ui-port"])
    assert f"Port {ports[key]} is in use" in str(caught.value) and key in str(caught.value)


def test_a_config_for_another_temporal_is_refused():
    settings = Settings.model_validate({"temporal": {"address": f"127.0.0.1:{free_port()}", "tls": True}})
    with pytest.raises(UserError, match="run `threadwork worker` and `threadwork gateway`"):
        free_listeners(settings, free_port())
