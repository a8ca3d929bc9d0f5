"""Each command, as a real process."""

import asyncio
import json
import subprocess
import sys

import pytest

from schemas.address import Address
from schemas.binding import Binding
from schemas.thread import ThreadMemory
from store import threads
from tests.harness.waiting import eventually

MARKUP = r"printf '[red]a[/red] \033[2Jb'"


@pytest.mark.full
async def test_ask_prints_the_reply_and_the_record_outlasts_the_processes(stack):
    s = await stack()
    hello, marked, failed = await asyncio.gather(
        s.cli("ask", "echo hello", "--id", "../first"),
        s.cli("ask", "-", "--thread", "t", stdin=f"# \x1b[2J\n{MARKUP}"),
        s.cli("ask", "exit 3", "--json"),
    )
    assert (hello.returncode, hello.stdout, hello.stderr) == (0, "hello\n", "")
    assert marked.stdout == "[red]a[/red] \\x1b[2Jb\n"
    assert (failed.returncode, json.loads(failed.stdout)["outcome"]) == (1, "failed")

    ticket_id = (await s.reply("../first")).ticket_id
    await eventually(lambda: [ticket.state for ticket in s.tickets()] == ["ended"] * 3)
    await s.stop()
    listed, table, story, told, unknown, down = await asyncio.gather(
        s.cli("tickets", "--json"),
        s.cli("tickets"),
        s.cli("why", ticket_id, "--json"),
        s.cli("why", "../first", env={"PYTHONIOENCODING": "ascii"}),  # it prints curly quotes
        s.cli("why", "nothing"),
        s.cli("ask", "echo hello"),
    )
    [ticket] = [item for item in json.loads(listed.stdout) if item["id"] == ticket_id]
    assert (ticket["state"], ticket["mandate"]["scope"]) == ("ended", "echo hello")
    assert ticket["sessionKey"] == f"agent:main:subagent:{ticket_id}"
    failed_id = json.loads(failed.stdout)["ticketId"]
    assert [(it["id"], it["state"]) for it in json.loads(listed.stdout) if it["failed"]] == [
        (failed_id, "ended")
    ]
    rows = {row[0]: row[1] for row in map(str.split, table.stdout.splitlines()[1:])}
    assert (len(rows), rows[ticket_id], rows[failed_id]) == (3, "done", "failed")
    assert "[red]a[/red]" in table.stdout and "\x1b" not in table.stdout
    assert isinstance(json.loads(story.stdout), dict) and "http:default:../first" in story.stdout
    assert ticket_id in told.stdout
    for result, words in ((unknown, "Nothing is recorded"), (down, "threadwork dev")):
        assert (result.returncode, result.stdout) == (1, "")
        assert words in result.stderr and len(result.stderr.splitlines()) == 1


@pytest.mark.full
async def test_ask_waits_through_a_gateway_restart_until_stop_ends_its_ticket(stack):
    s = await stack()
    runs = s.directory / "runs"
    asking = asyncio.create_task(s.cli("ask", f"echo run >> {runs}; sleep 600"))
    await eventually(runs.exists)
    [ticket] = await eventually(s.tickets)
    await s.gateway.restart()

    stopped, unknown = await asyncio.gather(s.cli("stop", ticket.id[:6], "--json"), s.cli("stop", "nothing"))
    assert stopped.returncode == 0, stopped
    assert json.loads(stopped.stdout)["text"]
    assert unknown.returncode == 1 and "nothing" in unknown.stdout
    asked = await asking
    assert (asked.returncode, asked.stderr) == (1, "")
    assert runs.read_text() == "run\n"


async def test_bindings_shows_every_field(stack):
    s = await stack(start=())
    fields = {
        "accountId": "default",
        "channelId": "1",
        "threadId": "2",
        "targetKind": "acp",
        "targetSessionKey": "agent:main:acp:t1",
        "label": "Coder\x1b[2J",
        "webhookId": None,
        "boundBy": "ann",
        "boundAt": "2026-01-01T00:00:00Z",
        "expiresAt": None,
    }
    address = Address(thread="discord:default:2", channel="2")
    binding = Binding(id="b", address=address, ticket_id="t1", agent_id="main", **fields)
    s.store.write_now(threads.save, address.thread, ThreadMemory(binding=binding))
    listed, table = await asyncio.gather(s.cli("bindings", "--json"), s.cli("bindings"))
    assert fields.items() <= json.loads(listed.stdout)[0].items()
    assert table.stdout.splitlines()[1].split() == [address.thread, "t1", "never", "ann", "Coder\\x1b[2J"]


def test_ask_starts_without_the_store_or_temporal():
    code = (
        "import sys, threadwork.cli.main, threadwork.api_client, threadwork.config.load; print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {"httpx", "sqlalchemy", "temporalio", "fastapi"} & set(loaded.split()) == {"httpx"}
