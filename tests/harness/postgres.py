"""A real PostgreSQL on loopback, with a password and an ordinary role, as a deployment would have."""

import asyncio
import fcntl
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from uuid import uuid4

import psutil
from platformdirs import user_cache_path

from tests.harness.ports import free_port
from tests.harness.processes import Child, clean_environment

HOST, ROLE, PASSWORD = "127.0.0.1", "tester", "correct-horse-battery"
FETCH_SECONDS = 600
SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "fsync": "off",
    "dynamic_shared_memory_type": "mmap",  # in its directory, so that kill -9 leaves nothing behind
    "max_connections": "200",
    "timezone": "Pacific/Kiritimati",  # far from UTC, so that a query which depends on it fails
}


@cache
def programs():
    """The folder with initdb and the rest: on the PATH, Debian's, or else conda-forge's, fetched once."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if found := shutil.which("initdb") or next(reversed(debian), None):
        return Path(found).resolve().parent
    return _from_conda_forge()


def _from_conda_forge():
    micromamba = shutil.which("micromamba")
    assert micromamba, (
        "These tests need PostgreSQL; install it (`apt-get install postgresql`), or micromamba."
    )
    # The server does not run as root, and others cannot read root's home.
    folder = user_cache_path("threadwork") if os.geteuid() else Path("/var/cache/threadwork")
    folder.mkdir(parents=True, exist_ok=True)
    prefix, done = folder / "postgresql", folder / "postgresql.fetched"
    with (folder / "postgresql.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            command = [micromamba, "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels"]
            subprocess.run(
                [*command, "--channel=conda-forge", "postgresql"], check=True, timeout=FETCH_SECONDS
            )
            done.touch()
    return prefix / "bin"


def _unprivileged():
    """Options for a subprocess."""
    if os.geteuid():
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class PostgresServer:
    def __init__(self):
        self.port = free_port()
        self._directory = None
        self._child = None

    def url(self, database, *, role=ROLE):
        return f"postgresql://{role}:{PASSWORD}@{HOST}:{self.port}/{database}"

    async def start(self):
        """Start it unless it runs. After `stop` it comes back on the same port, with the same data."""
        if self._child:
            return
        new = self._directory is None
        if new:
            await asyncio.to_thread(self._initialise)
        settings = [f"--{name}={value}" for name, value in (SETTINGS | {"port": self.port}).items()]
        self._child = Child(
            [programs() / "postgres", "-D", "data", *settings],
            log=self._directory / "postgres.log",
            env=clean_environment(self._directory),
            cwd=self._directory,
            **_unprivileged(),
        )
        await self._child.until(
            lambda: "ready to accept connections" in self._child.output(), "PostgreSQL answers"
        )
        if new:
            self.administer(f"CREATE ROLE {ROLE} LOGIN PASSWORD '{PASSWORD}'")

    def _initialise(self):
        # Not under pytest's own folder, which only its owner may enter.
        directory = self._directory = Path(tempfile.mkdtemp(prefix="threadwork-postgres-"))
        (directory / "password").write_text(PASSWORD)
        if user := _unprivileged():
            for path in directory, directory / "password":
                os.chown(path, user["user"], user["group"])
        options = ["--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8"]
        done = subprocess.run(
            [programs() / "initdb", "data", *options, "--locale=C", "--no-sync"],
            cwd=directory,
            env=clean_environment(directory),
            capture_output=True,
            text=True,
            **user,
        )
        assert done.returncode == 0, done.stderr

    async def new_database(self):
        """Its URL."""
        await self.start()
        name = f"test_{uuid4().hex[:12]}"
        await asyncio.to_thread(self.administer, f"CREATE DATABASE {name} OWNER {ROLE}")
        return self.url(name)

    def drop(self, url):
        if self._child:
            self.administer(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def administer(self, statement):
        import psycopg  # here, so that tests on SQLite run without the driver

        with psycopg.connect(self.url("postgres", role="postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def signal(self, number):
        """To the server and every process of it: SIGSTOP freezes it."""
        server = psutil.Process(self._child.pid)
        server.send_signal(number)
        for process in server.children():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def stop(self):
        """At once, as in a crash."""
        if self._child:
            self.signal(signal.SIGCONT)
            os.kill(self._child.pid, signal.SIGQUIT)
            self._child.wait()
            self._child.kill()
            self._child = None

    def remove(self):
        self.stop()
        if self._directory:
            shutil.rmtree(self._directory)
