"""Installs a pinned npm package into .tools/ when it is missing. No install script runs."""

import fcntl
import platform
import subprocess
import sys
import tempfile
from pathlib import Path

TOOLS = Path(__file__).parents[2] / ".tools"
PLATFORM = f"{sys.platform}-{'x64' if platform.machine() == 'x86_64' else 'arm64'}"
FLAGS = ("--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock")


def node_modules(name, package, version):
    folder = TOOLS / f"{name}-{version}"
    TOOLS.mkdir(exist_ok=True)
    with (TOOLS / f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run side by side, and one install is enough
        if folder.exists():
            return folder / "node_modules"
        # Moved into place whole, so that an install that was cut off never passes for a finished one.
        with tempfile.TemporaryDirectory(dir=TOOLS) as scratch:
            partial = Path(scratch, "install")
            partial.mkdir()
            subprocess.run(
                ["npm", "install", "--prefix", partial, *FLAGS, f"{package}@{version}"], check=True
            )
            partial.rename(folder)
    return folder / "node_modules"
