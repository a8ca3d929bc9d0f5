"""Finds the Temporal CLI, and fetches it once if the machine has none."""

import asyncio
import fcntl
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from threadwork.errors import UserError

VERSION = "1.7.0"
FETCH_SECONDS = 600


def find_temporal_cli() -> Path:
    if on_path := shutil.which("temporal"):
        return Path(on_path)
    cli = user_cache_path("threadwork") / f"temporal-{VERSION}" / "temporal"
    try:
        if not cli.exists():
            _fetch(cli)
    except (OSError, RuntimeError) as error:
        reason = str(error).partition("\n")[0] or "timed out"
        raise UserError(
            f"Could not fetch the Temporal CLI ({reason}); put `temporal` on your PATH, "
            "with `brew install temporal` or from https://docs.temporal.io/cli."
        ) from error
    return cli


def _fetch(cli: Path) -> None:
    cli.parent.mkdir(parents=True, exist_ok=True)
    with cli.with_name("lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if cli.exists():  # whoever held the lock has fetched it
            return
        print(f"Fetching the Temporal CLI into {cli.parent}, once.", file=sys.stderr)
        # The binary gets its name last, so an interrupted fetch is never taken for a finished one.
        with TemporaryDirectory(dir=cli.parent) as scratch:
            (_from_conda_forge(Path(scratch)) or _from_sdk(Path(scratch))).rename(cli)


def _from_conda_forge(scratch: Path) -> Path | None:
    if micromamba := shutil.which("micromamba"):
        prefix = scratch / "conda"
        command = [micromamba, "create", "--yes", "--quiet", "--prefix", str(prefix), "--override-channels"]
        command += ["--channel", "conda-forge", f"temporalio-cli={VERSION}"]
        with suppress(subprocess.SubprocessError):
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, timeout=FETCH_SECONDS)
            return (prefix / "bin" / "temporal").resolve()
    return None


def _from_sdk(scratch: Path) -> Path:
    """The SDK downloads only as a step of starting a server, so one is started and stopped."""
    from temporalio.testing import WorkflowEnvironment

    folder = scratch / "sdk"
    folder.mkdir()

    async def download() -> None:
        async with asyncio.timeout(FETCH_SECONDS):
            server = await WorkflowEnvironment.start_local(
                download_dest_dir=str(folder),
                dev_server_download_version=f"v{VERSION}",
                dev_server_log_level="never",
                dev_server_startup_timeout=timedelta(seconds=60),
            )
        await server.shutdown()

    with ThreadPoolExecutor(1) as thread:  # the caller may be inside an event loop
        thread.submit(asyncio.run, download()).result()
    [binary] = folder.iterdir()
    return binary
