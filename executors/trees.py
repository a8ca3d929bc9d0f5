"""Starts the processes of Tickets, each as a marked tree that dies as a whole."""

import asyncio
import os
import shutil
import signal
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, AsyncExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from executors import marks
from executors.confinement.network import Network
from executors.confinement.sandbox import Confined, Sandbox
from executors.directory import TicketDirectory
from executors.errors import TurnFailed
from executors.janitor import Janitor
from executors.keys.loans import Loan
from schemas.masking import Masker

MAX_LINE_BYTES = 16 * 2**20
KEPT_STDERR_BYTES = 16_384
TAIL_CHARS = 700
DRAIN_SECONDS = 1  # for a pipe that was handed to a process outside the tree

# Holds the program back until it is marked and the janitor knows of it, so that no instant is unguarded.
_GATE = ("/bin/sh", "-c", f'read -r {marks.VARIABLE} && export {marks.VARIABLE} && exec "$@"', "threadwork")

T = TypeVar("T")
Borrow = Callable[[], AbstractAsyncContextManager[Loan]]


async def finish(future: asyncio.Future[T]) -> T:
    """Wait for the result, and only then honour a cancellation."""
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        while not future.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([future])
        raise


@dataclass(frozen=True)
class Launch:
    """What to start, and where."""

    argv: Sequence[str]
    key: str  # of the config, which a failure tells people to fix
    directory: TicketDirectory = field(compare=False)
    environment: Mapping[str, str]
    ports: Sequence[int] = ()  # on the host's loopback, which it must reach even when confined
    sandbox: Sandbox | None = None
    cwd: Path | None = None  # by default the agent's working directory
    borrow: Borrow | None = field(default=None, compare=False)  # its placeholders, if it is to have any


class _Pipes(asyncio.subprocess.SubprocessStreamProtocol):
    """Tells the exit apart from the closing of the pipes, which a background child can put off for ever."""

    def __init__(self) -> None:
        super().__init__(MAX_LINE_BYTES, asyncio.get_running_loop())
        self.exited = asyncio.Event()
        self.closed = asyncio.Event()
        self.stderr_end = b""
        self.on_stderr: Callable[[bytes], None] = lambda data: None
        self.by_lines = False
        self.line_bytes = 0  # since the last line break, if it is read by lines

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        if fd == 2 and isinstance(data, bytes):
            self.stderr_end = (self.stderr_end + data)[-KEPT_STDERR_BYTES:]
            self.on_stderr(data)
        elif self.by_lines and isinstance(data, bytes) and self._overflows(data):
            self.exited.set()
        else:
            super().pipe_data_received(fd, data)

    def _overflows(self, data: bytes) -> bool:
        if self.line_bytes <= MAX_LINE_BYTES:
            _, broken, tail = data.rpartition(b"\n")
            self.line_bytes = len(tail) + (0 if broken else self.line_bytes)
        return self.line_bytes > MAX_LINE_BYTES

    def process_exited(self) -> None:
        super().process_exited()
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()


class Tree:
    """A process and all that it starts. When the first process exits, the rest are killed."""

    def __init__(
        self, trees: "Trees", transport: asyncio.SubprocessTransport, pipes: _Pipes, mark: int
    ) -> None:
        assert pipes.stdin and pipes.stdout
        self.stdin, self.stdout, self.mark = pipes.stdin, pipes.stdout, mark
        self.pid = transport.get_pid()
        self._trees, self._transport, self._pipes = trees, transport, pipes
        self.network: Network | None = None  # a sandbox's, which ends with the tree
        self.loan: Loan | None = None  # likewise
        self.environment: Mapping[str, str] = {}  # with all that was added to its Launch's
        self._held = AsyncExitStack()
        self._ending = asyncio.create_task(self._end())

    @property
    def alive(self) -> bool:
        return not self._pipes.exited.is_set()

    @property
    def succeeded(self) -> bool:
        return self._transport.get_returncode() == 0

    def hold(self, loan: Loan, held: AsyncExitStack) -> None:
        self.loan = loan
        if self.alive:
            self._held = held.pop_all()

    def watch_stderr(self, heard: Callable[[bytes], None]) -> None:
        heard(self._pipes.stderr_end)
        self._pipes.on_stderr = heard

    def limit_lines(self) -> None:
        """Kill it for a line that is too long, where its reader would wait for the end of any."""
        self._pipes.by_lines = True

    async def wait(self, seconds: float | None = None) -> bool:
        """Whether it ended in time."""
        await asyncio.wait([self._ending], timeout=seconds)
        return self._ending.done()

    async def kill(self) -> None:
        """Returns once every process is dead, even when cancelled meanwhile."""
        self._pipes.exited.set()
        await finish(self._ending)

    def how_it_ended(self) -> str:
        """How it ended, to follow the name of what ran."""
        if self._pipes.line_bytes > MAX_LINE_BYTES:
            return f"was killed for printing a line of more than {MAX_LINE_BYTES >> 20} MiB"
        status = self._transport.get_returncode() or 0
        if status < 0:
            return f"was killed by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"

    def last_words(self, stdout: bytes = b"") -> str:
        """The end of its output, as paragraphs to append to a failure."""
        # Masked before the cut, which could leave half a secret.
        mask, stderr = self._trees.mask, self._pipes.stderr_end.decode(errors="replace")
        if len(self._pipes.stderr_end) == KEPT_STDERR_BYTES:
            stderr = mask.after_cut(stderr)
        texts = (mask(text).strip() for text in (stderr, stdout.decode(errors="replace")))
        return "".join(f"\n\n{'…' * (len(text) > TAIL_CHARS)}{text[-TAIL_CHARS:]}" for text in texts if text)

    async def _end(self) -> None:
        try:
            await self._pipes.exited.wait()
            await self._held.aclose()  # first, since killing takes a while
            await self._trees.kill_tree(self.mark)
            with suppress(TimeoutError):
                async with asyncio.timeout(DRAIN_SECONDS):
                    await self._pipes.closed.wait()
        finally:
            self._transport.close()
            if self.network:
                await self.network.close()


class Trees:
    def __init__(self, mask: Masker, adopt: Callable[[TicketDirectory, Tree], None] | None = None) -> None:
        """`adopt` is given each tree before its program starts."""
        self.mask, self._adopt = mask, adopt
        self._janitor = Janitor()
        # Its own threads, so that a stop never queues behind disk or store work.
        self._threads = ThreadPoolExecutor(thread_name_prefix="kill")

    async def start(self, launch: Launch) -> Tree:
        check_program(launch)
        if not launch.borrow:
            return await self._confine(launch)
        async with AsyncExitStack() as held:
            loan = await held.enter_async_context(launch.borrow())
            environment = {**launch.environment, **loan.variables}
            tree = await self._confine(
                replace(launch, environment=environment, ports=(*launch.ports, loan.port))
            )
            tree.hold(loan, held)
            return tree

    async def _confine(self, launch: Launch) -> Tree:
        if not launch.sandbox:
            return await self._start(launch)
        sandbox = replace(launch.sandbox, ports=(*launch.sandbox.ports, *launch.ports))
        with closing(Confined(sandbox, launch.directory, launch.argv, launch.environment)) as confined:
            outside = replace(launch, argv=await asyncio.to_thread(confined.command), environment={})
            tree = await self._start(outside, confined.inner.fileno())
            tree.environment = confined.environment
            try:
                network = await confined.connect()
                if network is None:
                    await tree.wait(DRAIN_SECONDS)
                    launch.directory.check_claim()
                    raise TurnFailed(f"The agent's sandbox could not be made.{tree.last_words()}")
            except BaseException:
                await tree.kill()
                raise
        if tree.alive:
            tree.network = network
        else:
            await network.close()
        return tree

    async def _start(self, launch: Launch, *descriptors: int) -> Tree:
        transport, pipes = await asyncio.get_running_loop().subprocess_exec(
            _Pipes,
            *_GATE,
            *launch.argv,
            cwd=launch.cwd or launch.directory.work,
            env=launch.environment,
            start_new_session=True,
            pass_fds=descriptors,
        )
        try:
            mark = marks.mark(transport.get_pid(), marks.family_of(launch.directory.root))
            # A release revokes the claim and then looks for marks, so either it or this sees the other.
            launch.directory.check_claim()
            self._janitor.watch(mark)
        except BaseException:
            transport.close()
            raise
        tree = Tree(self, transport, pipes, mark)
        tree.environment = launch.environment
        try:
            if self._adopt:
                self._adopt(launch.directory, tree)
        except OSError:
            await tree.kill()
            raise
        tree.stdin.write(b"%d\n" % mark)
        return tree

    async def kill_tree(self, mark: int) -> None:
        await self._in_thread(lambda: marks.kill_trees({mark}))
        self._janitor.forget(mark)

    async def kill_ticket(self, directory: TicketDirectory, spare: Tree | None = None) -> None:
        """Kill the Ticket's trees, whichever worker started them."""
        family, live = marks.family_of(directory.root), tuple(self._janitor.marks)
        await self._in_thread(lambda: marks.kill_family(family, spare.mark if spare else None, live))

    async def close(self) -> None:
        await self._in_thread(self._janitor.close)

    async def _in_thread(self, work: Callable[[], None]) -> None:
        await finish(asyncio.get_running_loop().run_in_executor(self._threads, work))


def check_program(launch: Launch) -> None:
    program, work = launch.argv[0], launch.directory.work
    path = os.pathsep.join(str(work / entry) for entry in os.get_exec_path(launch.environment))
    if not shutil.which(work / program if "/" in program else program, path=path):
        raise TurnFailed(
            f"The program `{program}` was not found, or is not executable. "
            f"Install it on the worker's PATH, or give its absolute path in `{launch.key}`."
        )
