"""Makes a Ticket's directory ready for a turn."""

import asyncio

from executors.errors import TurnFailed
from executors.repositories.branches import Branches
from executors.trees import Trees, finish
from executors.turn_setup import TurnSetup


async def prepare(setup: TurnSetup, trees: Trees, branches: Branches) -> None:
    directory = setup.directory
    if setup.fresh and (any(directory.work.iterdir()) or any(directory.home.iterdir())):
        # No agent has run yet, so this is only what an unfinished `prepare` or clean left.
        await finish(asyncio.create_task(asyncio.to_thread(directory.empty)))
    if setup.agent.home_files:
        await asyncio.to_thread(directory.copy_home_files, setup.agent.home_files, setup.key("homeFiles"))
    if setup.fresh:
        if setup.agent.repo:
            await branches.check_out(setup, setup.agent.repo)
        if setup.agent.prepare:
            await _run(setup.agent.prepare, setup, trees)
        directory.prepared.touch()


async def _run(script: str, setup: TurnSetup, trees: Trees) -> None:
    setup.host.progress("Preparing the directory")
    seconds = setup.agent.prepare_timeout_seconds
    # `-e`: a failed line must not be hidden by the next. All output goes to stderr, whose end is kept.
    tree = await trees.start(setup.launch(("/bin/sh", "-ec", f"exec >&2; {script}"), "prepare"))
    try:
        tree.stdin.close()
        in_time = await tree.wait(seconds)
    finally:
        await tree.kill()
    if not in_time:
        raise TurnFailed(
            f"Preparing the directory took more than {seconds:g} seconds. Correct `{setup.key('prepare')}`, "
            f"or raise `{setup.key('prepareTimeoutSeconds')}`.{tree.last_words()}"
        )
    if not tree.succeeded:
        raise TurnFailed(
            f"The directory could not be prepared: `{setup.key('prepare')}` {tree.how_it_ended()}. "
            f"It runs again on the next try.{tree.last_words()}"
        )
