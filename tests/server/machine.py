"""A machine with nothing on it but a folder, in which a real `threadwork serve` runs."""

import json
import os
from contextlib import closing, suppress

import psutil
import yaml

from store.db import Store
from tests.harness.ports import free_port
from tests.harness.processes import THREADWORK, Child, clean_environment, run_elsewhere
from tests.harness.stack import PATIENT_HEARTBEAT_SECONDS, merged
from tests.harness.waiting import eventually
from threadwork.dev.temporal_cli import find_temporal_cli


class Machine:
    def __init__(self, folder):
        folder.mkdir()
        self.folder, self.state_dir, self.config = folder, folder / "state", folder / "threadwork.yaml"
        self.child, self._ui_port, self.url = None, free_port(), None
        path = f"{find_temporal_cli().parent}{os.pathsep}{os.environ['PATH']}"
        self.variables = {"PATH": path, "THREADWORK_STATE_DIR": str(self.state_dir)}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.child:
            print(self.child.output())
            self.child.kill()

    def configure(self, changes):
        """With ports of its own."""
        port = free_port()
        own = {
            "temporal": {
                "address": f"127.0.0.1:{free_port()}",
                "heartbeatSeconds": PATIENT_HEARTBEAT_SECONDS,
            },
            "http": {"port": port},
        }
        before = yaml.safe_load(self.config.read_text()) if self.config.exists() else {}
        self.config.write_text(yaml.safe_dump(merged(merged(before, own), changes), sort_keys=False))
        self.url = f"http://127.0.0.1:{port}"

    async def run(self, *arguments, status=0, **variables):
        done = await run_elsewhere(self.folder, *map(str, arguments), **self.variables | variables)
        assert done.returncode == status, done.stderr
        return done.stdout if status == 0 else done.stderr

    async def serve(self):
        # Standard error is dropped, so the log shows only what went to standard output.
        command = [
            "sh",
            "-c",
            'exec "$@" 2>/dev/null',
            "-",
            THREADWORK,
            "serve",
            f"--ui-port={self._ui_port}",
        ]
        env = clean_environment(self.folder, **self.variables)
        self.child = Child(command, log=self.folder / "serve.log", env=env, cwd=self.folder)
        await self.child.until(self.times_ready, "it is ready")

    def log(self):
        return [json.loads(line) for line in self.child.output().splitlines(keepends=True) if "\n" in line]

    def times_ready(self):
        return self.child.output().count('"message": "ready')

    def processes(self):
        supervisor = psutil.Process(self.child.pid)
        return [supervisor, *supervisor.children(recursive=True)]

    def part(self, word):
        """`start-dev` or `roles`. None while it is down."""
        for process in psutil.Process(self.child.pid).children():
            with suppress(psutil.Error):
                if any(it.endswith(word) for it in process.cmdline()):
                    return process
        return None

    async def exit_status(self):
        await eventually(lambda: self.child.exit_code() is not None, "it exits")
        return self.child.exit_code()

    def read(self, query, *arguments):
        with closing(Store(f"sqlite:///{self.state_dir}/threadwork.db")) as store:
            return store.read_now(query, *arguments)
