"""A real earlier release, installed from git into an environment of its own, once for each checkout."""

import fcntl
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from urllib.parse import quote

CHECKOUT = Path(__file__).parents[2]
COMMITS = {"0.1.0": "3606ef1"}
_ROLES = "threadwork.cli.main, threadwork.gateway_process, worker"


class Release:
    def __init__(self, version):
        self._url = f"git+file://localhost{quote(str(CHECKOUT))}@{COMMITS[version]}"
        self._folder = CHECKOUT / ".tools" / f"threadwork-{version}"
        self._python = self._folder / "bin" / "python"
        self.program = str(self._folder / "bin" / "threadwork")
        self.example_plugin = self._folder / "example-plugin"  # for PYTHONPATH, of either release

    def install(self):
        self._folder.parent.mkdir(exist_ok=True)
        done = self._folder / "installed"
        with self._folder.with_name(f"{self._folder.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                shutil.rmtree(self._folder, ignore_errors=True)
                venv.create(self._folder, symlinks=True)
                # As it was released. With a later ACP library, 0.1.0 finishes no turn.
                self._pip(f"threadwork[postgres] @ {self._url}", "agent-client-protocol<1.2")
                self._pip(
                    "--no-deps", "--target", self.example_plugin, f"{self._url}#subdirectory=examples/plugin"
                )
                # Compiled here, where none of the product's own time limits is running.
                subprocess.run([self._python, "-I", "-c", f"import {_ROLES}"], check=True)
                done.touch()
        return self

    def _pip(self, *arguments):
        pip = [sys.executable, "-m", "pip", "--python", self._python, "-q", "install", "--no-compile"]
        subprocess.run([*pip, *arguments], check=True)
