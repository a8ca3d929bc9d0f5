"""A `builtin` agent's memory: saved after every step beside its directory, and kept within its context."""

import asyncio
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_ai.messages import (
    ModelMessage,
    ModelMessagesTypeAdapter,
    ModelRequest,
    ModelResponse,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from executors.errors import TurnFailed
from executors.trees import finish
from executors.turn_setup import TurnSetup
from schemas.base import scrub
from schemas.ids import digest

BYTES_PER_TOKEN = 3  # low for prose, and about right for code and for Chinese
AFTER_TRIMMING = 0.7  # well under the limit, because each trimming empties the provider's prompt cache
MIN_RESULT_CHARS = 400

FORGOTTEN = "[This output was dropped to save room. Call the tool again if you need it.]"
UNKNOWN = "[The turn ended before this call returned. It may or may not have had its effect.]"

ModelMessagesTypeAdapter.rebuild()  # now, with the import, and not on the event loop


class Conversation:
    """Each message is a prompt, a response, or the result of one of the calls in the response before it."""

    def __init__(self, setup: TurnSetup, session_id: str, messages: list[ModelMessage]) -> None:
        self._setup, self._path, self._messages = setup, _path(setup, session_id), messages
        self._prompts: list[ModelMessage] = []  # this turn's: its request, and what has steered it
        self.briefed = bool(messages)
        self.max_chars = setup.agent.context_tokens * BYTES_PER_TOKEN

    @classmethod
    async def open(cls, setup: TurnSetup) -> "Conversation":
        """The Ticket's agent session, or a new one where that is gone."""
        earlier = None if setup.fresh else setup.turn.session_id
        if earlier and (messages := await asyncio.to_thread(_load, _path(setup, earlier))):
            return cls(setup, earlier, messages)
        return await cls.begin(setup)

    @classmethod
    async def begin(cls, setup: TurnSetup) -> "Conversation":
        session_id = uuid.uuid4().hex
        await setup.host.session_started(session_id)
        return cls(setup, session_id, [])

    def takes(self, prompt: str) -> bool:
        """The first prompt and the latest are never dropped, so both must fit."""
        return len(prompt.encode(errors="replace")) <= self.max_chars // 2

    def holds(self, marks: Sequence[str]) -> set[str]:
        parts = (part for message in self._messages for part in message.parts)
        prompts = [str(part.content) for part in parts if isinstance(part, UserPromptPart)]
        return {mark for mark in marks if any(mark in prompt for prompt in prompts)}

    async def add_prompt(self, text: str) -> None:
        prompt = ModelRequest(parts=[UserPromptPart(text)])
        if not self.takes(text):
            raise TurnFailed(
                "The message is too long for this agent. Attach it as a file, "
                f"or raise `{self._setup.key('contextTokens')}`."
            )
        self._prompts.append(prompt)
        await self._add(*(_result(call, UNKNOWN) for call in self._unanswered()), prompt)

    async def add_response(self, response: ModelResponse) -> None:
        for part in response.parts:
            if isinstance(part, TextPart | ThinkingPart):
                part.content = scrub(part.content)  # or it could be neither saved nor sent back
        if response.parts:  # providers refuse an empty message
            await self._add(response)

    async def add_result(self, call: ToolCallPart, text: str) -> None:
        await self._add(_result(call, text))

    def fitted(self) -> list[ModelMessage]:
        """What the model is shown. Past the limit, old tool output goes first, and then the oldest steps."""
        if sum(map(_size, self._messages)) > self.max_chars:
            self._trim(int(self.max_chars * AFTER_TRIMMING))
        return _joined(self._messages)

    def compact(self) -> bool:
        """For a model whose window has turned out smaller. False: nothing more can go."""
        before = sum(map(_size, self._messages))
        self.max_chars = int(before * AFTER_TRIMMING)
        self._trim(self.max_chars)
        if sum(map(_size, self._messages)) > self.max_chars:
            self._halve_last_results()
        return sum(map(_size, self._messages)) < before

    def discard(self) -> None:
        """Its prompts alone overflow the window, so every later message would fail with them."""
        self._path.unlink(missing_ok=True)

    def _halve_last_results(self) -> None:
        for index in range(1, len(self._steps()[-1])):
            part = self._messages[-index].parts[0]
            assert isinstance(part, ToolReturnPart)
            if len(text := str(part.content)) > MIN_RESULT_CHARS:
                self._messages[-index] = _result(part, self._setup.mask.abridged(text, len(text) // 2))

    def _trim(self, target: int) -> None:
        steps = self._steps()
        excess = sum(map(_size, self._messages)) - target
        for step in steps[:-1]:
            for index, result in enumerate(step[1:], 1):
                part = result.parts[0]
                assert isinstance(part, ToolReturnPart)
                short = _result(part, FORGOTTEN)
                if excess > 0 and (saved := _size(result) - _size(short)) > 0:
                    step[index], excess = short, excess - saved
        latest_prompt = next(step for step in reversed(steps) if isinstance(step[0], ModelRequest))
        # The first has the Mandate, and what this turn was asked goes last.
        for step in sorted(steps[1:-1], key=lambda step: step[0] in self._prompts):
            if excess > 0 and step is not latest_prompt:
                excess -= sum(map(_size, step))
                step.clear()
        self._messages = [message for step in steps for message in step]

    def _steps(self) -> list[list[ModelMessage]]:
        """A prompt alone, or a response with its results. A provider refuses a part of one."""
        steps: list[list[ModelMessage]] = []
        for message in self._messages:
            if isinstance(message.parts[0], ToolReturnPart):
                steps[-1].append(message)
            else:
                steps.append([message])
        return steps

    def _unanswered(self) -> list[ToolCallPart]:
        """The calls that a crash, a timeout or an interrupt left without a result."""
        if not self._messages:
            return []
        head, *results = self._steps()[-1]
        return head.tool_calls[len(results) :] if isinstance(head, ModelResponse) else []

    async def _add(self, *messages: ModelMessage) -> None:
        self._messages += messages
        await finish(asyncio.create_task(asyncio.to_thread(self._save)))

    def _save(self) -> None:
        draft = self._path.with_suffix(".new")
        data = ModelMessagesTypeAdapter.dump_json(self._messages, exclude_none=True)
        self._setup.directory.check_claim()  # a later turn may own the file by now
        draft.write_bytes(data)
        draft.replace(self._path)


def _path(setup: TurnSetup, session_id: str) -> Path:
    # A digest, since the id may be another kind of agent's, from before the config changed.
    return setup.directory.root / f"conversation-{digest(session_id, length=12)}.json"


def _load(path: Path) -> list[ModelMessage]:
    try:
        return ModelMessagesTypeAdapter.validate_json(path.read_bytes())
    except (FileNotFoundError, ValidationError):
        return []


def _joined(messages: list[ModelMessage]) -> list[ModelMessage]:
    """Anthropic's API wants the results of one response's calls in one message."""
    joined: list[ModelMessage] = []
    for message in messages:
        if joined and isinstance(last := joined[-1], ModelRequest) and isinstance(message, ModelRequest):
            joined[-1] = ModelRequest(parts=[*last.parts, *message.parts])
        else:
            joined.append(message)
    return joined


def _result(call: ToolCallPart | ToolReturnPart[Any, Any], text: str) -> ModelRequest:
    return ModelRequest(parts=[ToolReturnPart(call.tool_name, text, call.tool_call_id)])


def _size(message: ModelMessage) -> int:
    texts = (p.args if isinstance(p, ToolCallPart) else getattr(p, "content", "") for p in message.parts)
    return sum(len(str(text).encode(errors="replace")) for text in texts)
