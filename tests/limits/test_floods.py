"""Endless requests, files and agents, against a real worker and gateway under a cap on memory and time."""

import asyncio
import json
import resource
import sys
from contextlib import suppress
from urllib.parse import urlsplit

import psutil
import pytest
from aiohttp import web

from schemas.trigger import MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS
from tests.agents.scripted_acp import COMMAND
from tests.harness.stack import PATIENT_HEARTBEAT_SECONDS
from tests.loopback.discord.server import LoopbackDiscord
from tests.loopback.feishu.server import LoopbackFeishu
from tests.loopback.github.server import LoopbackGitHub

pytestmark = [pytest.mark.full, pytest.mark.skipif(sys.platform != "linux", reason="It needs prlimit.")]

SPARE_MEMORY_BYTES = 500 * 2**20  # threads' stacks count, and so does importing the model's client
SPARE_CPU_SECONDS = 60
BLOCK = b"x" * 2**16


def cap(pid):
    process = psutil.Process(pid)
    memory, seconds = process.memory_info().data, int(sum(process.cpu_times()[:2]))
    resource.prlimit(pid, resource.RLIMIT_DATA, (memory + SPARE_MEMORY_BYTES,) * 2)
    resource.prlimit(pid, resource.RLIMIT_CPU, (seconds + SPARE_CPU_SECONDS,) * 2)


async def endless_post(port, path, *headers, chunked):
    """Sends until the server answers, and gives that answer."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    framing = "Transfer-Encoding: chunked" if chunked else f"Content-Length: {2**40}"
    lines = [f"POST {path} HTTP/1.1", f"Host: 127.0.0.1:{port}", "Content-Type: application/json", framing]
    writer.write("\r\n".join([*lines, *headers, "", ""]).encode())

    async def answer():
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        length = int(head.lower().partition("content-length:")[2].split()[0])
        return head.split()[1], (await reader.readexactly(length)).decode()

    answering = asyncio.create_task(answer())
    while not answering.done():
        writer.write(b"10000\r\n%s\r\n" % BLOCK if chunked else BLOCK)
        await writer.drain()
        await asyncio.sleep(0)
    writer.transport.abort()
    return answering.result()


async def endless_model(reader, writer):
    delta = {"index": 0, "delta": {"role": "assistant", "content": BLOCK.decode()}}
    chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [delta]}
    await reader.readuntil(b"\r\n\r\n")
    writer.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nConnection: close\r\n\r\n")
    with suppress(ConnectionError):
        while True:
            writer.write(f"data: {json.dumps(chunk)}\n\n".encode())
            await writer.drain()
            await asyncio.sleep(0)
    writer.close()


class EndlessFiles(LoopbackFeishu):
    """No Feishu message gives a file's size, so only the download can find it out."""

    def _answer(self, handler, call, parameters):
        async def blocks():
            while True:
                yield BLOCK
                await asyncio.sleep(0)

        answer = super()._answer(handler, call, parameters)
        return web.Response(body=blocks()) if "/resources/" in call.path else answer


async def attach_too_much(discord, feishu):
    count = "echo got $(cat /dev/null $THREADWORK_ATTACHMENTS | wc -c) lacks $THREADWORK_ATTACHMENTS_MISSING"
    count += "; rm -r .attachments"
    files = {"fits": bytes(MAX_ATTACHMENT_BYTES), "over": bytes(MAX_ATTACHMENT_BYTES + 1)}
    await discord.connected()
    discord.mention(discord.alice, discord.general, count, files=files)
    await discord.wait_for_post(None, f"got {MAX_ATTACHMENT_BYTES} lacks over")
    many = {str(number): b"x" for number in range(MAX_ATTACHMENTS + 1)}
    discord.mention(discord.alice, discord.general, count, files=many)
    await discord.wait_for_post(None, f"the limit is {MAX_ATTACHMENTS}, so it was refused")

    await feishu.connected()
    feishu.mention(feishu.alice, feishu.attach(feishu.alice, feishu.general, "endless", b""), count)
    await feishu.wait_for_post(None, "got 0 lacks endless")


async def test_nothing_endless_takes_a_process_down(stack):
    model = await asyncio.start_server(endless_model, "127.0.0.1", 0)
    url = f"http://127.0.0.1:{model.sockets[0].getsockname()[1]}/v1"
    agents = {
        "shell": {"executor": "command", "command": ["sh"]},
        "line": {"executor": "acp", "command": ["cat", "/dev/zero"]},
        "talker": {"executor": "acp", "command": COMMAND, "maxOutputChars": 1_000},
        "model": {"executor": "builtin", "model": "openai-chat:m", "baseUrl": url},
    }
    async with model, LoopbackGitHub() as github, LoopbackDiscord() as discord, EndlessFiles() as feishu:
        channels = {
            "github": github.config(webhookSecret="a-webhook-secret", pollSeconds=600),
            "discord": discord.config(allowFrom=[discord.alice.id]),
            "feishu": feishu.config(allowFrom=[feishu.alice.id]),
        }
        patient = {"heartbeatSeconds": PATIENT_HEARTBEAT_SECONDS}
        s = await stack({"agents": agents, "channels": channels, "temporal": patient}, processes=True)
        for role in *s.workers, *s.gateways:
            cap(role.pid)

        for text, agent, cause in [
            ("cat /dev/zero", "shell", "raise `agents.shell.maxOutputChars`"),
            ("head -c 700000000 /dev/zero >&2; echo the end >&2; exit 1", "shell", "the end"),
            ("anything", "line", "a line of more than 16 MiB"),
            ("long 5000", "talker", "[The reply was cut after 1,000 characters.]"),
            ("anything", "model", "raise `agents.model.maxOutputChars`"),
        ]:
            reply = await s.ask(f"/spawn {text} agent:{agent}")
            assert cause in reply.text and len(reply.text) < 2_000

        await attach_too_much(discord, feishu)

        mcp, authorization = (await s.ask("/spawn token agent:talker")).text.split(maxsplit=1)
        port = s.deployment.settings.http.port
        for target, limit in [
            ((port, "/v1/messages", f"Authorization: {s.http.headers['Authorization']}"), "2,404,096"),
            ((port, "/signin"), "2,404,096"),
            ((port, "/sources/github/default/webhook"), "2,097,152"),
            ((urlsplit(mcp).port, "/mcp", f"Authorization: {authorization}"), "4,194,304"),
        ]:
            for chunked in (False, True):
                status, body = await endless_post(*target, chunked=chunked)
                assert status == "413" and f"over {limit} bytes; " in body, target
        assert (await s.ask("echo alive")).text == "alive"
