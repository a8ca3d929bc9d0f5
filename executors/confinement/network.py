"""The only ways out of a sandbox's network: an HTTP proxy, and bridges to named ports of the host."""

import asyncio
import logging
import socket
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from urllib.parse import urlsplit

import psutil

from executors.confinement.addresses import Ip, is_among, is_own, is_public, plain

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 128  # of one tree; more wait in the listener's backlog
CONNECT_SECONDS = 30
ACCEPT_AGAIN_SECONDS = 1
CHUNK_BYTES = 65_536
MAX_HOST_CHARS = 253

# Threads of its own, so that slow names in an agent's requests hold up no other work of the worker's.
_RESOLVERS = ThreadPoolExecutor(16, thread_name_prefix="resolve")

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Endpoint = tuple[str, int]


@dataclass(frozen=True)
class Reach:
    """What a sandbox may connect to."""

    key: str  # of the config, which a refusal tells people to change
    allowed: frozenset[Endpoint]
    closed: tuple[Endpoint, ...]  # Temporal and the gateway, which nothing opens
    egress: tuple[str, ...] | None = None  # the only public hosts; None is all
    egress_key: str = ""
    on_refusal: Callable[[str], None] = field(default=lambda _: None, compare=False)


class _Refusal(Exception):
    """Takes an HTTPStatus and a sentence."""


class Network:
    """Serves one sandbox's listeners, by port. One is the proxy's, and the rest are bridges."""

    def __init__(self, listeners: Mapping[int, socket.socket], proxy_port: int, reach: Reach) -> None:
        self._reach = reach
        self._listeners = listeners
        self._slots = asyncio.Semaphore(MAX_CONNECTIONS)
        self._tasks = {
            asyncio.create_task(
                self._accept(listener, self._proxy if port == proxy_port else partial(_bridge, port))
            )
            for port, listener in listeners.items()
        }

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)
        for listener in self._listeners.values():
            listener.close()

    async def _accept(self, listener: socket.socket, serve: Callable[[Stream], Awaitable[None]]) -> None:
        listener.setblocking(False)
        while True:
            try:
                connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:  # such as too many open files
                await asyncio.sleep(ACCEPT_AGAIN_SECONDS)
                continue
            with connection:
                await self._slots.acquire()
                stream = await asyncio.open_connection(sock=socket.socket(fileno=connection.detach()))
            task = asyncio.create_task(_quietly(serve, stream))
            self._tasks.add(task)
            task.add_done_callback(partial(self._ended, stream[1]))

    def _ended(self, writer: asyncio.StreamWriter, task: asyncio.Task[None]) -> None:
        writer.close()
        self._tasks.discard(task)
        self._slots.release()

    async def _proxy(self, agent: Stream) -> None:
        reader, writer = agent
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                endpoint, head = _parse(await reader.readuntil(b"\r\n\r\n"))
                server = await self._connect(*endpoint)
        except _Refusal as refusal:
            status, text = refusal.args
            # In the status line too, since that is all that most clients show of a refused tunnel.
            writer.write(f"HTTP/1.1 {status.value} {text}\r\nConnection: close\r\n\r\n{text}\n".encode())
            return
        if head:
            server[1].write(head)
        else:
            writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        await _splice(agent, server)

    async def _connect(self, host: str, port: int) -> Stream:
        """Connects to the very addresses that were judged, so a name cannot change its mind in between."""
        reach = self._reach
        # Before the name is looked up, since a look-up carries text to whoever serves that name.
        if not (reach.egress is None or (host, port) in reach.allowed or is_among(host, port, reach.egress)):
            raise self._refuse(host, port, f"is not in {reach.egress_key}")
        try:
            addresses = await _resolve(host)
            await self._judge(host, port, [plain(address) for address in addresses])
            for address in addresses[:-1]:
                with suppress(OSError):
                    async with asyncio.timeout(CONNECT_SECONDS / len(addresses)):
                        return await asyncio.open_connection(address, port)
            return await asyncio.open_connection(addresses[-1], port)
        except (OSError, UnicodeError) as error:
            raise _Refusal(
                HTTPStatus.BAD_GATEWAY, f"Threadwork could not reach {host}:{port}: {error}"
            ) from None

    async def _judge(self, host: str, port: int, addresses: list[Ip]) -> None:
        interfaces = _interfaces()
        for name in (name for name, closed_port in self._reach.closed if closed_port == port):
            theirs = {plain(address) for address in await _resolve(name)}
            local = any(is_own(address, interfaces) for address in theirs)
            if any(address in theirs or (local and is_own(address, interfaces)) for address in addresses):
                raise self._refuse(host, port, "is Threadwork's own, and closed to agents")
        if (host, port) not in self._reach.allowed and not all(is_public(a, interfaces) for a in addresses):
            raise self._refuse(
                host, port, f"is not a public address; to allow it, add it to {self._reach.key}"
            )

    def _refuse(self, host: str, port: int, why: str) -> _Refusal:
        log.info("sandbox.refused host=%r port=%d", host[:MAX_HOST_CHARS], port)
        self._reach.on_refusal(text := f"{host[:MAX_HOST_CHARS]}:{port} {why}")
        return _Refusal(HTTPStatus.FORBIDDEN, text)


def _parse(head: bytes) -> tuple[Endpoint, bytes]:
    """Where to connect, and for plain HTTP the request to pass on."""
    first, *headers = head.decode("latin-1").removesuffix("\r\n\r\n").split("\r\n")
    with suppress(ValueError):
        method, target, version = first.split(" ")
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        if url.hostname and target.isascii() and target.isprintable():
            if method == "CONNECT" and url.port:
                return (url.hostname, url.port), b""
            if url.scheme == "http":
                path = url._replace(scheme="", netloc="").geturl() or "/"
                # One request to a connection, since the next may be for another server.
                kept = (line for line in headers if not line.lower().startswith(("proxy-", "connection:")))
                lines = (f"{method} {path} {version}", *kept, "Connection: close", "", "")
                return (url.hostname, url.port or 80), "\r\n".join(lines).encode("latin-1")
    raise _Refusal(HTTPStatus.BAD_REQUEST, "This proxy takes CONNECT host:port, or an http:// URL")


async def _resolve(host: str) -> list[str]:
    look_up = partial(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM)
    found = await asyncio.get_running_loop().run_in_executor(_RESOLVERS, look_up)
    return [str(entry[4][0]) for entry in found]


def _interfaces() -> set[Ip]:
    entries = (entry for entries in psutil.net_if_addrs().values() for entry in entries)
    return {plain(entry.address) for entry in entries if entry.family in (socket.AF_INET, socket.AF_INET6)}


async def _bridge(port: int, agent: Stream) -> None:
    await _splice(agent, await asyncio.open_connection("127.0.0.1", port))


async def _quietly(serve: Callable[[Stream], Awaitable[None]], agent: Stream) -> None:
    with suppress(OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
        await serve(agent)


async def _splice(agent: Stream, server: Stream) -> None:
    with closing(server[1]):
        await asyncio.gather(_copy(agent[0], server[1]), _copy(server[0], agent[1]))


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while chunk := await reader.read(CHUNK_BYTES):
            writer.write(chunk)
            await writer.drain()
        writer.write_eof()
    except OSError:
        writer.close()  # which ends the other direction too
