"""Takes the store away from under a running deployment."""

import asyncio
import fcntl
import sqlite3
from contextlib import asynccontextmanager, closing

from tests.harness.database import write_locked
from tests.harness.postgres import PostgresServer

WAIT_SECONDS = 120  # a frozen worker may hold the lock
# In the -shm file, the bytes of which a reader must lock one: sqlite.org/walformat.html
READ_LOCKS, FIRST_READ_LOCK = 5, 123


class Sqlite:
    def __init__(self, stack):
        self._path = stack.state_dir / "threadwork.db"

    async def section(self):
        return {}

    def close(self):
        pass

    @asynccontextmanager
    async def locked(self):
        """Nobody can write."""
        connection = sqlite3.connect(self._path, WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        with closing(connection):
            await asyncio.to_thread(connection.execute, "BEGIN IMMEDIATE")
            yield

    @asynccontextmanager
    async def absent(self):
        """Nobody can read either. Moving an open database away would corrupt it, which is another matter."""
        async with self.locked():
            with open(f"{self._path}-shm", "r+b") as index:  # noqa: ASYNC230
                await asyncio.to_thread(fcntl.lockf, index, fcntl.LOCK_EX, READ_LOCKS, FIRST_READ_LOCK)
                yield


class Postgres:
    def __init__(self, stack):
        self._stack, self._server = stack, PostgresServer()

    async def section(self):
        return {"url": await self._server.new_database()}

    def close(self):
        self._server.remove()

    def locked(self):
        return write_locked(self._stack)

    @asynccontextmanager
    async def absent(self):
        """Its server has crashed."""
        await asyncio.to_thread(self._server.stop)
        yield
        await self._server.start()


KINDS = {"sqlite": Sqlite, "postgres": Postgres}
