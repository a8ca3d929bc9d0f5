"""Each way of installing gives a working application, with no help from this checkout."""

import asyncio
import subprocess
import sys
import venv
from functools import partial
from pathlib import Path

import pytest

from tests.app.dev import Dev
from tests.app.tutorial import follow_tutorial

CHECKOUT = Path(__file__).parents[2]
ROLES = "threadwork.cli.main, threadwork.dev.runner, threadwork.gateway_process, worker"

# Installing goes at the registry's and the disk's speed, so it has five times the usual limit.
pytestmark = [pytest.mark.full, pytest.mark.timeout(900)]


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", folder, CHECKOUT], check=True)
    [built] = folder.glob("*.whl")
    return built


def git_url(_):
    """What is committed, which may be behind the work tree."""
    return f"git+{CHECKOUT.as_uri()}"


async def test_an_installed_copy_says_hello_and_takes_the_tutorial_to_its_pull_request(tmp_path):
    """One environment serves both, since installing the dependencies takes most of the time."""
    scripts = tmp_path / "environment" / "bin"
    program = str(scripts / "threadwork")
    venv.create(scripts.parent, symlinks=True)

    async def run(*command):
        await asyncio.to_thread(subprocess.run, command, check=True, cwd=tmp_path)

    pip = partial(run, sys.executable, "-m", "pip", "--python", scripts / "python", "-q")

    for requirement in (wheel, git_url):
        (folder := tmp_path / requirement.__name__).mkdir()
        await pip("install", "--no-compile", requirement(folder))  # most modules are never imported
        # The others are compiled here, once, where none of the product's own time limits is running.
        await run(scripts / "python", "-I", "-c", f"import {ROLES}")
        with Dev(folder, program) as dev:
            await dev.start()
            assert await dev.ask("echo hello") == "hello\n"
            assert await dev.child.stop() == 0
        (empty := tmp_path / f"tutorial-{requirement.__name__}").mkdir()
        await follow_tutorial(empty, program)
        await pip("uninstall", "--yes", "threadwork")
        assert not (scripts / "threadwork").exists()
