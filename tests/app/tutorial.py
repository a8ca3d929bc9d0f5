"""Follows the tutorial: a shell runs its commands, with stand-ins for GitHub and the model."""

import asyncio
import os
import re
import subprocess
from pathlib import Path

from tests.app.dev import Dev
from tests.harness.waiting import eventually
from tests.loopback.anthropic import LoopbackAnthropic
from tests.loopback.github import git
from tests.loopback.github.server import LoopbackGitHub
from tests.loopback.model import Call
from tests.story.stage import Model

PAGE = Path(__file__).parents[2] / "docs" / "tutorial" / "first-pull-request.md"


async def follow_tutorial(folder, program):
    """From its second step, with a `threadwork` that is installed already."""
    _, init, start, ask, look = re.findall(r"```sh\n(.*?)\n```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    async with LoopbackGitHub() as github:
        with LoopbackAnthropic(Model()) as model, Dev(folder, program) as dev:
            git.create(github.repo, folder / "remote")
            model.script.will(
                Call("write", {"path": "HELLO.md", "content": "Welcome!\n"}),
                Call("shell", {"command": "git add HELLO.md && git commit -m 'Greet new contributors'"}),
                Call("open_pull_request", {"title": "Greet new contributors"}),
                "I have added HELLO.md.",
            )
            dev.env["PATH"] = f"{Path(program).parent}{os.pathsep}{dev.env['PATH']}"

            async def run(commands):
                options = {
                    "cwd": folder,
                    "env": dev.env,
                    "capture_output": True,
                    "text": True,
                    "timeout": 120,
                }
                done = await asyncio.to_thread(subprocess.run, ["sh", "-ec", commands], input="", **options)
                assert done.returncode == 0, done.stdout + done.stderr
                return done.stdout

            config = folder / "threadwork.yaml"
            free_ports = config.read_text()
            config.unlink()
            init = (
                init.replace("...", model.API_KEY, 1).replace("...", github.token).replace("NAME", model.NAME)
            )
            await run(f"{init} --base-url {model.base_url} --github-api-url {github.api}")
            config.write_text(config.read_text() + free_ports)

            assert start == "threadwork dev"
            await dev.start()
            answer = await run(ask)
            [pull] = github.repo.issues.values()
            assert pull.link in answer
            assert git.git(github.repo, "show", f"{pull.branch}:HELLO.md") == "Welcome!"

            ticket = pull.branch.removeprefix("threadwork/")
            await eventually(lambda: len(model.script.requests) == 4, "the agent's last words")
            await run(f"threadwork log {ticket} --follow")  # a reader takes longer than the turn's end does
            shown = await run(look.replace("TICKET", ticket))
            assert ticket in shown and "I have added HELLO.md." in shown and "+Welcome!" in shown
            assert await dev.child.stop() == 0
