"""Temporal behind TLS, mutual TLS and an API key."""

import asyncio
import json

import pytest

from schemas.settings.temporal import TemporalSettings
from store import ledger
from tests.fleet.terminator import API_KEY, SERVER_NAME, Terminator
from tests.harness.waiting import eventually
from threadwork.errors import UserError
from threadwork.health import check_temporal
from threadwork.temporal import connect, register_search_attributes

pytestmark = pytest.mark.full


@pytest.fixture
async def front(tmp_path, temporal_server):
    await temporal_server.start()
    (tmp_path / "front").mkdir()
    terminator = Terminator(tmp_path / "front")
    try:
        await terminator.start(temporal_server.address)
        yield terminator
    finally:
        terminator.kill()


def tls(front, client=None, **more):
    own = {"certFile": front.file(f"{client}.pem"), "keyFile": front.file(f"{client}.key")} if client else {}
    return {"caFile": front.file("ca.pem"), **own, **more}


@pytest.mark.parametrize("way", ["tls", "mutual"])
async def test_a_request_is_answered_over(way, front, stack):
    files = tls(front, "client" if way == "mutual" else None, serverName=SERVER_NAME)
    s = await stack({"temporal": {"address": getattr(front, way), "tls": files}})
    assert (await s.ask("echo hello")).text == "hello"


async def test_the_roles_and_the_commands_work_with_an_api_key(front, stack, discord):
    temporal = {"address": front.keyed, "tls": tls(front), "apiKey": "${TEMPORAL_API_KEY}"}
    channels = {"discord": discord.config(allowFrom=[discord.alice.id])}
    s = await stack({"temporal": temporal, "channels": channels}, env={"TEMPORAL_API_KEY": API_KEY}, start=())
    with pytest.raises(UserError, match="register these Keyword search attributes yourself: Threadwork"):
        await s.start("worker")
    direct = TemporalSettings(address=s.temporal.address, namespace=s.client.namespace)
    await register_search_attributes(await connect(direct))
    await s.start()
    await discord.connected()

    discord.fail("POST", "/channels/*/messages", 403, code=50013, times=None)
    discord.mention(discord.alice, discord.general, "echo hello")
    [write] = await eventually(lambda: s.store.read_now(ledger.undelivered, 1))
    discord.heal()
    assert (await s.cli("resend", write.id)).stdout == "Delivered.\n"
    assert discord.posts(discord.general, "hello")

    done = await s.cli("doctor", "--json")
    found = [(it["subject"], it["status"]) for it in json.loads(done.stdout)]
    assert done.returncode == 0 and ("worker", "ok") in found, done.stdout

    refused = await s.cli("worker", env={"TEMPORAL_API_KEY": "not-the-right-key"})
    assert refused.returncode == 1 and "temporal.apiKey" in refused.stderr.splitlines()[-1]
    assert "not-the-right-key" not in refused.stderr and "Traceback" not in refused.stderr


@pytest.mark.parametrize("last_bytes", [b"", b"HTTP/1.1 400 Bad Request\r\n\r\n"])
async def test_a_server_that_hangs_up_is_named_whatever_it_said_last(last_bytes):
    def hang_up(_reader, writer):
        writer.write(last_bytes)
        writer.close()

    async with await asyncio.start_server(hang_up, "127.0.0.1") as server:
        settings = TemporalSettings(address=f"127.0.0.1:{server.sockets[0].getsockname()[1]}")
        with pytest.raises(UserError, match=r"hangs up; set temporal\.tls,"):
            await connect(settings)


async def test_each_mistake_is_named_at_start_and_by_doctor(front, temporal_server):
    not_pem = tls(front, "client", keyFile=front.file("nginx.conf"))
    mistakes = [
        ({"address": front.tls}, "set temporal.tls,"),
        ({"address": front.tls, "tls": True}, "set temporal.tls.caFile"),
        ({"address": front.keyed, "apiKey": API_KEY}, "set temporal.tls.caFile"),  # a key turns TLS on
        ({"address": front.tls, "tls": tls(front, serverName="other.test")}, "set temporal.tls.serverName"),
        ({"address": front.mutual, "tls": tls(front)}, "temporal.tls.certFile"),
        ({"address": front.mutual, "tls": tls(front, "stranger")}, "temporal.tls.certFile"),
        ({"address": front.mutual, "tls": not_pem}, "PEM"),
        ({"address": front.keyed, "tls": tls(front), "apiKey": "wrong"}, "correct temporal.apiKey"),
        ({"address": temporal_server.address, "tls": True}, "does not speak TLS"),
    ]
    for config, words in mistakes:
        settings = TemporalSettings.model_validate(config)
        with pytest.raises(UserError, match=words):
            await connect(settings)
        assert words in (await check_temporal(await connect(settings, lazy=True), settings, 60)).text
    with pytest.raises(ValueError, match="go together"):
        TemporalSettings.model_validate({"tls": {"certFile": front.file("client.pem")}})
