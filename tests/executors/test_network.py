"""Every connection here is aimed at a server that the test itself has started."""

import asyncio
import os
import shlex
import sys
from contextlib import AsyncExitStack

import psutil
import pytest

from executors.confinement.addresses import is_public, plain
from tests.executors.rig import until

# Each line of stdin is `direct|tunnel|plain HOST:PORT`, and gets a line with the outcome.
CLIENT = r"""
import os, socket, sys
proxy = os.environ["HTTPS_PROXY"].removeprefix("http://")
for way, target in map(str.split, sys.stdin):
    host, _, port = (target if way == "direct" else proxy).rpartition(":")
    try:
        stream = socket.create_connection((host, port)).makefile("rw", newline="")
    except ConnectionRefusedError:
        print("refused")
        continue
    def ask(line):
        print(line + " HTTP/1.1\r\nHost: server\r\n\r\n", end="", file=stream, flush=True)
        return "".join(iter(stream.readline, "\r\n")).splitlines()[0]
    answer = ask(f"CONNECT {target}") if way == "tunnel" else "200"
    if "200" in answer.split():
        answer = ask(f"GET http://{target}/a?b" if way == "plain" else "GET /a?b")
        assert "200" not in answer.split() or len(stream.read()) == 1_000_000
    print(answer.removeprefix("HTTP/1.1 "))
"""
AGENT = {"executor": "command", "command": [sys.executable, "-S", "-c", CLIENT], "sandbox": "on"}
SERVED = "200 GET /a?b"


@pytest.fixture
async def serve():
    """Starts a server, and gives its port and the requests that reach it."""

    async def serve():
        requests = []

        async def answer(reader, writer):
            requests.append(await reader.readuntil(b"\r\n\r\n"))
            writer.write(b"HTTP/1.1 200 %s\r\n\r\n" % requests[-1].partition(b" HTTP")[0] + b"x" * 1_000_000)
            writer.close()

        server = await servers.enter_async_context(await asyncio.start_server(answer, "127.0.0.1", 0))
        return server.sockets[0].getsockname()[1], requests

    async with AsyncExitStack() as servers:
        yield serve


def test_the_address_rule():
    own = {plain("93.184.216.1"), plain("2606:2800::1")}
    public = ("93.184.216.34", "2606:2800::2", "::ffff:93.184.216.34", "64:ff9b::5db8:d822")
    closed = """127.0.0.1 127.9.9.9 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 169.254.169.254 192.0.0.192
        168.63.129.16 224.0.0.1 255.255.255.255 93.184.216.1 :: ::1 fe80::1%eth0 fd00:ec2::254 fec0::1 ff0e::1
        2606:2800::1 ::ffff:127.0.0.1 ::ffff:93.184.216.1 ::7f00:1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1::"""
    assert tuple(text for text in (*public, *closed.split()) if is_public(plain(text), own)) == public


async def test_only_named_servers_of_this_host_can_be_reached(confined, serve):
    (bridged, _), (allowed, _), (other, requests) = [await serve() for _ in range(3)]
    rig = confined(**AGENT, hostPorts=[bridged], allowHosts=[f"LocalHost:{allowed}"])
    good = (f"direct 127.0.0.1:{bridged}", f"tunnel localhost:{allowed}", f"plain localhost:{allowed}")
    assert (await rig.text(*good)).splitlines() == [SERVED] * 3
    assert await rig.text(f"direct 127.0.0.1:{other}", f"direct 127.0.0.1:{allowed}") == "refused\nrefused"

    spellings = ("127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]")
    refusals = await rig.text(*(f"{way} {host}:{other}" for way in ("tunnel", "plain") for host in spellings))
    assert [line[:3] for line in refusals.splitlines()] == [
        "403"
    ] * 8 and "agents.main.allowHosts" in refusals
    assert (await rig.text("tunnel localhost:http")).startswith("400")
    assert not requests


async def test_a_sandbox_leaves_no_socket_or_task_behind(confined):
    rig, worker = confined(), psutil.Process(os.getpid())
    await rig.text("true")
    descriptors, tasks = worker.num_fds(), asyncio.all_tasks()
    await rig.text("""bash -c 'exec 3<> /dev/tcp/127.0.0.1/${http_proxy##*:}; sleep 600 &'""")
    await until(lambda: worker.num_fds() <= descriptors and asyncio.all_tasks() <= tasks)


async def test_temporal_and_the_gateway_are_closed_whatever_the_config_allows(confined, stack):
    s = await stack(start=())
    ours = [s.temporal.address, f"localhost:{s.deployment.settings.http.port}"]
    s.configure({"agents": {"main": AGENT | {"allowHosts": ours}}})
    await s.start()
    reply = await s.ask("\n".join(f"{way} {target}" for way in ("direct", "tunnel") for target in ours))
    closed = [f"403 {target} is Threadwork's own, and closed to agents" for target in ours]
    assert reply.text.splitlines() == ["refused", "refused", *closed]


@pytest.fixture
def names(monkeypatch):
    """Every name is this host's, which passes for a public one. Gives the names that were looked up."""
    looked_up = []

    async def resolve(host):
        looked_up.append(host)
        return ["127.0.0.1"]

    monkeypatch.setattr("executors.confinement.network._resolve", resolve)
    monkeypatch.setattr("executors.confinement.network.is_public", lambda *_: True)
    return looked_up


async def test_egress_lists_the_only_hosts_and_a_refusal_names_the_host(confined, serve, names):
    (port, _), (other, requests) = await serve(), await serve()
    egress = ["Docs.test", "*.corp.test", f"one.test:{port}"]
    rig = confined(**AGENT, egress=egress, allowHosts=[f"private.test:{port}"])
    good = [
        f"{host}:{port}" for host in ("docs.test", "DOCS.test.", "a.b.corp.test", "one.test", "private.test")
    ]
    assert (await rig.text(*(f"tunnel {target}" for target in good))).splitlines() == [SERVED] * 5

    names.clear()
    hosts = ("corp.test", "notcorp.test", "a.docs.test", "docs.test.other.test", "one.test", "127.0.0.1")
    refused = [f"{host}:{other} is not in agents.main.egress" for host in hosts]
    said = await rig.text(*(f"{way} {host}:{other}" for way in ("tunnel", "plain") for host in hosts))
    assert said.splitlines() == [f"403 {line}" for line in refused] * 2
    assert [step.text for step in rig.host.steps if step.kind == "note"] == [
        f"Refused a connection: {line}" for line in refused
    ]
    assert not requests and not names


async def test_prepare_may_have_a_list_of_its_own(confined, serve, names):
    port, _ = await serve()
    client, asked = shlex.join(AGENT["command"]), f"tunnel packages.test:{port}\ntunnel docs.test:{port}"
    prepare = f"echo '{asked}' | {client} > prepared"
    rig = confined(**AGENT, prepare=prepare, egress=[], prepareEgress=["packages.test"])
    assert (await rig.text(asked)).count("is not in agents.main.egress") == 2
    refusal = f"403 docs.test:{port} is not in agents.main.prepareEgress"
    assert (rig.work / "prepared").read_text().splitlines() == [SERVED, refusal]


async def test_egress_opens_no_private_address(confined, serve):
    port, requests = await serve()
    said = await confined(**AGENT, egress=["localhost"]).text(f"tunnel localhost:{port}")
    assert "add it to agents.main.allowHosts" in said and not requests
