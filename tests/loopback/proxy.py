"""A forward proxy that asks for a password. It knows one made-up host, which leads to a loopback port."""

import asyncio
import re
from base64 import b64encode
from contextlib import suppress

HOST = "only-by-proxy.invalid"
LOGIN = "someone:proxy-password"


class LoopbackProxy:
    def __init__(self, port):
        self._port = port

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = f"http://{LOGIN}@127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_):
        self._server.close()

    async def _serve(self, reader, writer):
        head = await reader.readuntil(b"\r\n\r\n")
        if b64encode(LOGIN.encode()) not in head or HOST.encode() not in head.splitlines()[0]:
            writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
            writer.close()
            return
        answers, onward = await asyncio.open_connection("127.0.0.1", self._port)
        if re.match(b"CONNECT ", head):
            writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        else:
            onward.write(head)
        await asyncio.gather(_copy(reader, onward), _copy(answers, writer))


async def _copy(reader, writer):
    with suppress(ConnectionError):
        while data := await reader.read(2**16):
            writer.write(data)
    writer.close()
