"""Runs one role as a process, until a signal stops it."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from schemas.deployment import Deployment
from store.disk import blame_disk
from threadwork.config.load import load_deployment
from threadwork.errors import UserError
from threadwork.logs import set_up_logging
from threadwork.telemetry.core import set_up_core

Role = Callable[[Deployment, Callable[[], None]], Awaitable[None]]

log = logging.getLogger(__name__)

# Python's first, 700 objects, is less than one workflow task makes. The others keep full collections frequent,
# since only those free a workflow that has left the cache.
GC_THRESHOLDS = (20_000, 1, 1)


def serve(
    role: Role,
    name: str,
    config: Path | None = None,
    terminated: asyncio.Event | None = None,
    announce: Callable[[], None] | None = None,
) -> None:
    """The role calls its second argument once it is serving, and is cancelled to stop it.

    For a role that drains, SIGTERM only sets `terminated`. `announce` takes the place of the `ready` line.
    """
    try:
        deployment = load_deployment(config)
    except UserError as error:
        sys.exit(str(error))
    set_up_logging(name, deployment.mask)
    try:
        set_up_core(name)
        asyncio.run(_until_signalled(role, name, deployment, terminated, announce))
    except Exception as error:
        full = blame_disk(deployment.state_dir, otherwise="")
        if cause := _user_error(error):
            sys.exit(deployment.mask(f"{full} {cause}".lstrip()))
        log.exception("The %s failed", name)  # the interpreter's own traceback would not be masked
        sys.exit(full or 1)


def tune_collector() -> None:
    gc.freeze()  # what was made so far stays for good, and scanning it again makes for long pauses
    gc.set_threshold(*GC_THRESHOLDS)


def _user_error(error: BaseException) -> UserError | None:
    """Looks inside groups, since a role's tasks run in task groups."""
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(_user_error, error.exceptions)), None)
    return error if isinstance(error, UserError) else None


async def _until_signalled(
    role: Role,
    name: str,
    deployment: Deployment,
    terminated: asyncio.Event | None,
    announce: Callable[[], None] | None,
) -> None:
    def ready() -> None:
        tune_collector()
        if announce:
            announce()
        else:
            print(f"ready: {name}", flush=True)

    task = asyncio.ensure_future(role(deployment, ready))

    def stop() -> None:
        if not task.cancelling():  # a second cancellation would cut the clean-up short
            task.cancel()

    handle = asyncio.get_running_loop().add_signal_handler
    handle(signal.SIGINT, stop)
    handle(signal.SIGTERM, terminated.set if terminated else stop)
    # Under nohup it gets an idle handler. Children would inherit its being ignored, and `dev` stops them with it.
    handle(signal.SIGHUP, (lambda: None) if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else stop)
    with suppress(asyncio.CancelledError):
        await task
