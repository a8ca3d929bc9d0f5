"""Each way of installing gives a working application, with no help from this checkout."""

import asyncio
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.app.dev import Dev

CHECKOUT = Path(__file__).parents[2]

pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", folder, CHECKOUT], check=True)
    [built] = folder.glob("*.whl")
    return built


def git_url(_):
    """What is committed, which may be behind the work tree."""
    return f"git+{CHECKOUT.as_uri()}"


async def test_an_installed_copy_says_hello(tmp_path):
    """One environment serves both, since installing the dependencies takes most of the time."""
    scripts = tmp_path / "environment" / "bin"
    venv.create(scripts.parent, symlinks=True)

    async def pip(*arguments):
        command = [sys.executable, "-m", "pip", "--python", scripts / "python", "-q", *arguments]
        await asyncio.to_thread(subprocess.run, command, check=True, cwd=tmp_path)

    for requirement in (wheel, git_url):
        (folder := tmp_path / requirement.__name__).mkdir()
        await pip("install", "--no-compile", requirement(folder))  # most modules are never imported
        with Dev(folder, str(scripts / "threadwork")) as dev:
            await dev.start()
            assert await dev.ask("echo hello") == "hello\n"
            assert await dev.child.stop() == 0
        await pip("uninstall", "--yes", "threadwork")
        assert not (scripts / "threadwork").exists()
