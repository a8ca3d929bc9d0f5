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


@pytest.mark.parametrize("requirement", [wheel, git_url])
async def test_an_installed_copy_says_hello(tmp_path, requirement):
    scripts = tmp_path / "environment" / "bin"
    venv.create(scripts.parent, symlinks=True)
    # Most of the dependencies' modules are never imported, and compiling them all takes the longest.
    install = [sys.executable, "-m", "pip", "--python", scripts / "python", "install", "-q", "--no-compile"]
    await asyncio.to_thread(subprocess.run, [*install, requirement(tmp_path)], check=True, cwd=tmp_path)
    with Dev(tmp_path, str(scripts / "threadwork")) as dev:
        await dev.start()
        assert await dev.ask("echo hello") == "hello\n"
        assert await dev.child.stop() == 0
