"""Gives an agent messages in the middle of its turn, through the `_session/steering` extension."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

import acp
from acp import schema

from executors.acp.dialects import Dialect
from executors.acp.listener import Hearing
from executors.prompt import compose_steering
from executors.steering import mark_of, note_steered
from schemas.ports import Steering
from schemas.turn import TurnInput

log = logging.getLogger(__name__)

ANSWER_SECONDS = 5  # for a request that crossed the end of the turn

# Or a message that comes a moment too late would start a turn which nobody listens to.
_ONLY_DURING_A_TURN = {"steering": {"idleBehavior": "promptRequired"}}


def is_offered(hello: schema.InitializeResponse) -> bool:
    match hello.field_meta:
        case {"steering": {"supported": True}}:
            return True
    return False


class Steerer:
    def __init__(
        self,
        steering: Steering | None,
        hearing: Hearing,
        dialect: Dialect,
        request: Callable[[str, dict[str, Any]], Awaitable[Any]],
    ) -> None:
        self._hearing, self._dialect, self._request = hearing, dialect, request
        self._setup, self._steering = hearing.setup, steering
        self._sending: asyncio.Task[None] | None = None
        self._given: list[TurnInput] = []
        self.ran_to_its_end = False  # and so has read all that it was given

    @asynccontextmanager
    async def during_prompt(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self._steer())
        try:
            yield
            task.cancel()
            if self._sending:
                await asyncio.wait([self._sending], timeout=ANSWER_SECONDS)
        except Exception:
            await self._check()
            raise
        finally:
            tasks = [each for each in (task, self._sending) if each]
            for each in tasks:
                each.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        if not self.ran_to_its_end:
            await self._check()

    async def _steer(self) -> None:
        await (
            self._hearing.answered.wait()
        )  # until then its own prompt may be refused, and go to a new session
        while steering := self._steering:
            await steering.arrived()
            inputs = steering.take()
            text = await compose_steering(self._setup, inputs)
            self._sending = asyncio.create_task(self._send(steering, inputs, text))
            await asyncio.shield(self._sending)

    async def _send(self, steering: Steering, inputs: Sequence[TurnInput], text: str) -> None:
        note_steered(self._setup.directory, inputs)
        prompt = {"sessionId": self._hearing.session_id, "prompt": [{"type": "text", "text": text}]}
        try:
            answer = await self._request("session/steering", prompt | {"_meta": _ONLY_DURING_A_TURN})
        except (acp.RequestError, ConnectionError) as error:  # they wait for the next turn
            log.info("steering.refused ticket=%s: %s", self._setup.turn.ticket_id, type(error).__name__)
            return
        if isinstance(answer, dict) and answer.get("outcome") == "injected":
            self._given += inputs
            self._hearing.steered()
            steering.handed(inputs)

    async def _check(self) -> None:
        """A turn that was broken off may not have got to them."""
        if self._steering and self._given:
            marks, home = [*map(mark_of, self._given)], self._setup.directory.home
            held = await asyncio.to_thread(self._dialect.session_holds, home, self._hearing.session_id, marks)
            self._steering.lost([item for item in self._given if mark_of(item) not in held])
