"""The tasks of one run of a Source. Unlike a TaskGroup, it can be given work from a library's callbacks."""

import asyncio
from collections.abc import Coroutine

CANCEL_AGAIN_SECONDS = 1


class Tasks:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[None]] = set()
        self._over: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @property
    def over(self) -> bool:
        return self._over.done()

    def spawn(self, work: Coroutine[object, object, None]) -> asyncio.Task[None] | None:
        """None once the run is over."""
        if self.over:
            work.close()
            return None
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._done)
        return task

    def fail(self, error: BaseException | None) -> None:
        if error and not self.over:
            self._over.set_exception(error)

    async def wait(self) -> None:
        """Until cancelled, or until any task fails. Then all of them have ended."""
        try:
            await self._over
        finally:
            # A client library can lose a cancellation that arrives just as an attempt to connect fails.
            while self._running:
                for task in self._running:
                    task.cancel()
                await asyncio.wait(self._running, timeout=CANCEL_AGAIN_SECONDS)

    def _done(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled():
            self.fail(task.exception())
