"""Saves a store of today's format from a real run, once on each database: `make saved-store`."""

import asyncio
import re
import subprocess
import tempfile
from contextlib import AsyncExitStack
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

from schemas.base import utcnow
from schemas.checkpoint import Checkpoint, Diff, FileChange, Snapshot, Tally
from schemas.proposal import AgentProposal, ChatJob, JobPlan
from schemas.pull_request import PullRecord
from schemas.report import Usage
from store import (
    checkpoints,
    dismissals,
    indexing,
    jobs,
    memory,
    proposals,
    pull_requests,
    retention,
    threads,
    ticket_links,
    usage,
)
from store.migrate import known_revisions
from tests.core.probes import ticket_workflow
from tests.harness.database import rows_of
from tests.harness.postgres import PostgresServer, programs
from tests.harness.stack import Stack
from tests.harness.temporal import TemporalServer
from tests.harness.waiting import eventually
from tests.loopback.discord.server import LoopbackDiscord

STORES = Path(__file__).with_name("stores")
# The request of a Ticket that has closed, through the API.
CLOSED = {"text": "seq 400", "thread": "saved", "id": "first"}


async def until_closed(s, reply):
    await ticket_workflow(s, reply.ticket_id).result()


def keep_the_teams_ways(session, ticket):
    request, now = ticket.request, utcnow()
    plan = JobPlan(label="Open pull requests", cron="0 9 * * mon-fri", time_zone="UTC", task="echo none")
    memory.remember(session, request.place, "We use pnpm.", request)
    proposals.add(session, AgentProposal(id="abcdefgh", ticket_id=ticket.id, agent="main", at=now, job=plan))
    where = {"source": request.source, "channel": request.places[-1], "places": request.places[-1:]}
    job = ChatJob(
        **dict(plan), **where, id="chat.abcdefgh", agent="main", owner=request.actor, created_at=now
    )
    jobs.add(session, job)
    usage.record_assessment(session, request.sender, Usage(input_tokens=100, output_tokens=20))


def a_snapshot():
    tally, commits = Tally(files=1, added=1), dict.fromkeys(("start", "head", "work"), "1" * 40)
    diff = Diff(tally=tally, files=[FileChange(path="notes", status="added", added=1, patch="+你好\n")])
    place = {"url": "https://github.com/acme/web", "folder": ".", "branch": "work", "base": "main"}
    checkpoint = Checkpoint(repo="web", title="acme/web", changed=tally, **place, **commits)
    return Snapshot(checkpoint, b"", diff, diff)


def a_pull_request():
    where = {"thread": "github:default:acme/web#1", "link": "https://github.com/acme/web/pull/1"}
    return PullRecord(name="acme/web#1", title="Add notes", state="open", **where)


async def use(s, discord):
    await s.start()
    await until_closed(s, await s.ask("echo to be pruned"))
    with patch.object(retention, "REVIVAL_TAKES", timedelta()):
        for step in retention.STEPS:
            s.store.write_now(step, utcnow(), None)
    await until_closed(s, await s.ask(**CLOSED))
    await discord.connected()
    discord.mention(discord.bob, discord.general, "echo not listed")
    thread = await discord.thread_of(discord.mention(discord.alice, discord.general, "echo 你好; exit 1"))
    await discord.wait_for_post(thread, "你好")
    await eventually(lambda: s.store.read_now(threads.bindings) and s.tickets()[-1].phase == "blocked")
    blocked = s.tickets()[-1]
    s.store.write_now(dismissals.dismiss, {blocked.id: blocked.changed_at})
    s.store.write_now(ticket_links.issue, blocked.id, blocked.request.home, timedelta(hours=1))
    s.store.write_now(checkpoints.save, blocked.id, 1, a_snapshot())
    s.store.write_now(pull_requests.save, a_pull_request(), True)
    await indexing.catch_up(s.store)
    s.store.write_now(keep_the_teams_ways, blocked)
    await eventually(lambda: all(s.store.read_now(rows_of).values()), "a row in every table; add to this run")
    await s.stop()


def dump(s, url):
    if url is None:
        command = ["sqlite3", s.state_dir / "threadwork.db", ".dump"]
        return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
    command = [programs() / "pg_dump", "--inserts", "--no-owner", "--no-privileges", url]
    text = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
    # Comments, psql's own commands, and settings that another version of the server may not have.
    return re.sub(r"^(--.*|\\(un)?restrict .*|SET .*|SELECT pg_catalog.*|)\n", "", text, flags=re.MULTILINE)


async def save(database, directory, temporal, url):
    directory.mkdir()
    async with LoopbackDiscord() as discord, AsyncExitStack() as ending:
        s = Stack(directory, temporal, processes=False, env={})
        ending.push_async_callback(s.close)
        account = discord.config(allowFrom=[discord.alice.id], threadBindings={"spawnSubagentSessions": True})
        await s.open(
            {"store": {"url": url}, "channels": {"discord": account}, "cleanup": {"afterHours": 0.0001}}
        )
        await use(s, discord)
        path = STORES / f"{known_revisions()[-1]}.{database}.sql"
        path.write_text(dump(s, url), encoding="utf-8")
        print(f"Saved {path.name}.")


async def main():
    async with AsyncExitStack() as ending:
        directory = Path(ending.enter_context(tempfile.TemporaryDirectory(prefix="threadwork-store-")))
        ending.enter_context(patch("socket.gethostname", return_value="machine"))
        temporal, postgres = TemporalServer(directory), PostgresServer()
        ending.callback(temporal.kill)
        ending.callback(postgres.remove)
        await save("sqlite", directory / "sqlite", temporal, None)
        await save("postgres", directory / "postgres", temporal, await postgres.new_database())


if __name__ == "__main__":
    asyncio.run(main())
