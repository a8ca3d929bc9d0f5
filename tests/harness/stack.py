"""A whole deployment for one test: real Temporal, store, worker and gateway. Use the `stack` fixture.

    async def test_hello(stack):
        s = await stack({"agents": {"main": {"executor": "command", "command": ["sh"]}}})
        reply = await s.ask("echo hello")
        assert reply.text == "hello"
        await eventually(lambda: s.ticket(reply.ticket_id).state == "ended")

Each stack has its own directory, threadwork.yaml, state directory, HTTP port and Temporal namespace. The
config is merged over those. Options of `stack(config, ...)`:

    processes=True        real `threadwork worker` and `gateway` processes with a clean environment, which
                          take seconds to start. By default both are tasks in this process, and
                          temporal.heartbeatSeconds is 30, so that a busy machine causes no cut-off.
    private_temporal=True a server of its own: `s.temporal.kill()`, then `await s.temporal.start()`.
    start=("gateway",)    the roles to start; both by default.
    env={...}             more variables for its processes, and for `${NAME}` in the config.
    postgres=True         a database of its own on a real PostgreSQL, in place of SQLite.
    workers=3, gateways=2 how many of each. `s.workers` and `s.gateways` list them, and `s.worker` and
                          `s.gateway` then act on all at once.
    apart=True            each has a state directory of its own, as on separate machines.

In pytest's environment, TEST_STORE=postgres and TEST_FLEET=on (three workers, two gateways) change those
defaults, and TEST_FLEET=apart sets `apart` too. The markers `sqlite`, `one_worker` and `one_gateway` opt out.

Many tests share files and process ids with their agents, so an agent that does not set `sandbox` is unconfined.
TEST_SANDBOX=on in pytest's environment changes that.

What a stack offers:

    await s.ask(text, thread=, id=)     post through the API and return the Reply
    await s.post(text, thread=, id=)    only post; the Accepted has `id`, `trigger_id` and `thread`
    await s.reply(accepted or id)       wait for the Reply; `s.replies(...)` gives those so far
    await s.cli("tickets", "--json")    a real process; the result has `returncode`, `stdout` and `stderr`
    s.ticket(id), s.tickets()           the store's snapshots (None if absent; oldest first)
    s.ticket_dir(id)                    where that Ticket's agent works
    s.worker, s.gateway                 `await` their start(), stop() and restart(); real processes also
                                        have `await kill()` (kill -9), `pid` and `log`
    await s.start(), await s.stop()     both roles, or those named
    s.configure(changes)                merge into the config and rewrite it; a role reads it at its start
    s.http                              an httpx client for the API, with the token
    s.store, s.client, s.inbox          the store, a Temporal client and the Inbox; they outlast the roles
    s.deployment, s.directory, s.state_dir, s.config_path, s.env

A failed test shows its processes' logs. Everything is stopped when the test ends.
"""

import asyncio
import os
import subprocess
from contextlib import AsyncExitStack
from unittest.mock import patch
from urllib.parse import quote

import httpx
import yaml

from executors.directory import TicketDirectory
from gateway.http.token import ensure_token
from gateway.http.wire import API_PREFIX, Accepted, base_url
from gateway.inbox import TemporalInbox
from schemas.write import Reply
from store import tickets
from store.migrate import migrate
from tests.harness.ports import free_port
from tests.harness.processes import THREADWORK, clean_environment
from tests.harness.roles import ProcessRole, TaskRole, Together, all_of
from tests.harness.waiting import PATIENCE_SECONDS, eventually
from threadwork.config.load import load_deployment
from threadwork.storage import open_store
from threadwork.temporal import connect

ROLES = ("worker", "gateway")
PATIENT_HEARTBEAT_SECONDS = 30
MAX_TICKETS = 10_000


def merged(under, over):
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: merged(under.get(key), value) for key, value in over.items()}


def _with_sandbox(config):
    agents = config.get("agents", {"main": {"executor": "command", "command": ["sh"]}})
    default = {"sandbox": os.environ.get("TEST_SANDBOX", "off")}
    return config | {"agents": {name: merged(default, agent) for name, agent in agents.items()}}


class Stack:
    def __init__(self, directory, temporal, *, processes, env, workers=1, gateways=1, apart=False):
        self.directory = directory
        self.temporal = temporal
        self.state_dir = directory / "state"
        self.config_path = directory / "threadwork.yaml"
        self.env = clean_environment(
            directory, THREADWORK_CONFIG=str(self.config_path), THREADWORK_STATE_DIR=str(self.state_dir)
        )
        self.env |= env
        self.config = {} if processes else {"temporal": {"heartbeatSeconds": PATIENT_HEARTBEAT_SECONDS}}
        role = ProcessRole if processes else TaskRole
        self.workers = [role("worker", self, number, apart=apart) for number in range(workers)]
        self.gateways = [role("gateway", self, number, apart=apart) for number in range(gateways)]
        self.worker = self.workers[0] if workers == 1 else Together(self.workers)
        self.gateway = self.gateways[0] if gateways == 1 else Together(self.gateways)
        self._closing = AsyncExitStack()

    async def open(self, config, *, prepare_store=migrate):
        await self.temporal.start()
        namespace = await self.temporal.new_namespace()
        own = {
            "temporal": {"address": self.temporal.address, "namespace": namespace, "drainSeconds": 0},
            "http": {"port": free_port()},
        }
        self.configure(merged(own, config))
        self.store = await asyncio.to_thread(open_store, self.deployment, prepare_store)
        self._closing.callback(self.store.close)
        self.client = await connect(self.deployment.settings.temporal, lazy=True)
        self.inbox = TemporalInbox(self.client, self.store, self.deployment)
        self.http = httpx.AsyncClient(
            base_url=base_url(self.deployment.settings.http) + API_PREFIX,
            headers={"Authorization": f"Bearer {ensure_token(self.deployment)}"},
            timeout=PATIENCE_SECONDS,
            limits=httpx.Limits(max_keepalive_connections=0),  # a kept connection would not survive a restart
            trust_env=False,
            verify=False,  # there is no TLS here, and loading the authorities is slow
        )
        self._closing.push_async_callback(self.http.aclose)
        self._closing.push_async_callback(self.stop)

    async def close(self):
        await self._closing.aclose()

    def configure(self, changes):
        self.config = merged(self.config, changes)
        whole = _with_sandbox(self.config)
        self.config_path.write_text(yaml.safe_dump(whole, sort_keys=False))
        for gateway in self.gateways:
            gateway.configure(whole)
        with patch.dict(os.environ, self.env):
            self.deployment = load_deployment(self.config_path)

    async def start(self, *roles):
        await all_of(getattr(self, role).start() for role in roles or ROLES)

    async def stop(self, *roles):
        await all_of(getattr(self, role).stop() for role in roles or ROLES)

    async def post(self, text, *, thread=None, id=None):
        response = await self.http.post("/messages", json={"text": text, "thread": thread, "id": id})
        assert response.status_code == 202, response.text
        return Accepted.model_validate(response.json())

    async def replies(self, message, *, wait=0):
        own_id = message if isinstance(message, str) else message.id
        response = await self.http.get(f"/messages/{quote(own_id, safe='')}/replies", params={"wait": wait})
        assert response.status_code == 200, response.text
        return [Reply.model_validate(item) for item in response.json()]

    async def reply(self, message):
        return (await eventually(lambda: self.replies(message, wait=5), f"a reply to {message}"))[0]

    async def ask(self, text, *, thread=None, id=None):
        return await self.reply(await self.post(text, thread=thread, id=id))

    async def cli(self, *args, stdin="", env=None, program=THREADWORK):
        return await asyncio.to_thread(
            subprocess.run,
            [program, *args],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=self.env | (env or {}),
            cwd=self.directory,
            timeout=2 * PATIENCE_SECONDS,
        )

    def ticket(self, ticket_id):
        return self.store.read_now(tickets.get, ticket_id)

    def tickets(self):
        return self.store.read_now(tickets.latest, MAX_TICKETS)[::-1]

    def ticket_dir(self, ticket_id):
        places = [TicketDirectory(it.state_dir.resolve() / "tickets", ticket_id).work for it in self.workers]
        return next((place for place in places if place.exists()), places[0])

    def worker_log(self):
        return "".join(worker.log.read_text() for worker in self.workers)

    def logs(self):
        return {path.name: path.read_text(errors="replace") for path in self.directory.glob("*.log")}
