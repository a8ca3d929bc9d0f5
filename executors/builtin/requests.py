"""A turn's requests to its model: brief retries, and what they cost."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from pydantic_ai import exceptions as errors
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    SystemPromptPart,
    TextPart,
    TextPartDelta,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from executors.builtin.causes import TRANSIENT, explain, window_is_full
from executors.errors import TurnFailed
from executors.turn_setup import TurnSetup
from schemas.masking import Masker
from schemas.phrase import say
from schemas.report import Usage

RETRY_SECONDS = (0.5, 2.0, 5.0)
MAX_RETRY_AFTER_SECONDS = 30
SPARE_CHARS = 2**20  # for thoughts and tool calls, beside the longest reply


class WindowFull(Exception):
    """The model refused the messages as too long."""


class ModelRequests:
    def __init__(
        self, setup: TurnSetup, model: Model, tools: Sequence[ToolDefinition], mask: Masker, told: str
    ) -> None:
        self._setup, self._model, self._mask = setup, model, mask
        self._parameters = ModelRequestParameters(function_tools=list(tools))
        self._spent = Usage()
        self._system = [ModelRequest(parts=[SystemPromptPart(told)])] if told else []

    async def make(self, messages: Sequence[ModelMessage]) -> ModelResponse:
        pauses = list(RETRY_SECONDS)
        while True:
            try:
                return await self._stream(messages)
            except (errors.AgentRunError, errors.UserError) as error:
                if window_is_full(error):
                    raise WindowFull from None
                if not (pauses and isinstance(error, TRANSIENT)):
                    settings, key = self._setup.agent.model_settings(self._setup.model), self._setup.key("")
                    raise TurnFailed(explain(error, settings, key, self._mask)) from None
                self._setup.host.transcript.note(say("step_model_again"))
                await asyncio.sleep(max(pauses.pop(0), _retry_after(error)))

    async def _stream(self, messages: Sequence[ModelMessage]) -> ModelResponse:
        """Streamed, so that a long answer shows signs of life and a stop ends its cost."""
        self._setup.directory.check_claim()
        self._setup.host.alive()
        room = self._setup.agent.max_output_chars + SPARE_CHARS
        async with model_request_stream(
            self._model,
            [*self._system, *messages],
            model_settings={"cache": True},  # every step repeats all the earlier ones
            model_request_parameters=self._parameters,
        ) as stream:
            try:
                async for event in stream:
                    self._setup.host.alive()
                    self._setup.host.transcript.write("said", _words(event))
                    if (room := room - _chars(event)) < 0:
                        raise TurnFailed(
                            "The model was cut off, because its answer did not end. Ask for less at once, "
                            f"or raise `{self._setup.key('maxOutputChars')}`."
                        )
            finally:
                self._count(stream.get())
            if (response := stream.get()).state == "incomplete":
                raise errors.ModelServerError(self._model.model_name, "The answer broke off before its end.")
            return response

    def _count(self, response: ModelResponse) -> None:
        used, before = response.usage, self._spent
        cost = used.cost
        if cost is None:
            with suppress(LookupError, ValueError):  # a model without a known price, such as a local one
                cost = response.cost().total_price
        self._spent = Usage(
            input_tokens=before.input_tokens + used.input_tokens,
            output_tokens=before.output_tokens + used.output_tokens,
            cost_usd=before.cost_usd if cost is None else (before.cost_usd or 0) + float(cost),
        )
        self._setup.host.spent(self._spent)


def _retry_after(error: Exception) -> float:
    headers = error.headers if isinstance(error, errors.ModelHTTPError) else None
    seconds = (headers or {}).get("retry-after", "")
    return min(int(seconds), MAX_RETRY_AFTER_SECONDS) if seconds.isdecimal() else 0


def _words(event: object) -> str:
    match event:
        case (
            PartStartEvent(part=TextPart(content=text))
            | PartDeltaEvent(delta=TextPartDelta(content_delta=text))
        ):
            return text
    return ""


def _chars(event: object) -> int:
    """What an event of the stream adds to the answer."""
    added = getattr(event, "delta", None) or (event.part if isinstance(event, PartStartEvent) else None)
    return sum(
        len(str(getattr(added, name, None) or ""))
        for name in ("content", "content_delta", "args", "args_delta")
    )
