"""Makes a Ticket's directory ready for a turn."""

import asyncio

from executors.errors import TurnFailed
from executors.job import Job
from executors.repositories.branches import Branches
from executors.trees import Trees, finish


async def prepare(job: Job, trees: Trees, branches: Branches) -> None:
    directory = job.directory
    if job.fresh and (any(directory.work.iterdir()) or any(directory.home.iterdir())):
        # No agent has run yet, so this is only what an unfinished `prepare` or clean left.
        await finish(asyncio.create_task(asyncio.to_thread(directory.empty)))
    if job.agent.home_files:
        await asyncio.to_thread(directory.copy_home_files, job.agent.home_files, job.key("homeFiles"))
    if job.fresh:
        if job.agent.repo:
            await branches.check_out(job, job.agent.repo)
        if job.agent.prepare:
            await _run(job.agent.prepare, job, trees)
        directory.prepared.touch()


async def _run(script: str, job: Job, trees: Trees) -> None:
    job.host.progress("Preparing the directory")
    seconds = job.agent.prepare_timeout_seconds
    # `-e`: a failed line must not be hidden by the next. All output goes to stderr, whose end is kept.
    tree = await trees.start(job.launch(("/bin/sh", "-ec", f"exec >&2; {script}"), "prepare"))
    try:
        tree.stdin.close()
        in_time = await tree.wait(seconds)
    finally:
        await tree.kill()
    if not in_time:
        raise TurnFailed(
            f"Preparing the directory took more than {seconds:g} seconds. Correct `{job.key('prepare')}`, "
            f"or raise `{job.key('prepareTimeoutSeconds')}`.{tree.last_words()}"
        )
    if not tree.succeeded:
        raise TurnFailed(
            f"The directory could not be prepared: `{job.key('prepare')}` {tree.obituary()}. "
            f"It runs again on the next try.{tree.last_words()}"
        )
