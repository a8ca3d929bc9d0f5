"""One call of the assessor's model. What it returns is bounded and masked here, and clamped by the rules."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field

from schemas.base import clip, headline
from schemas.calls import Assessed
from schemas.decision import Assessment
from schemas.masking import Masker
from schemas.report import Usage
from schemas.settings.models import ModelSettings
from schemas.settings.policy import MAX_RULES, AssessorSettings
from schemas.trigger import INLINE_TEXT_CHARS, MAX_ARGUMENT_CHARS
from workflows.rules.thread.judgement import MAX_REASON_CHARS

if TYPE_CHECKING:
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelResponse
    from pydantic_ai.models import Model

log = logging.getLogger(__name__)

LoadModel = Callable[[ModelSettings], Awaitable["Model"]]

KEY = "policy.assessor"
MAX_QUEUE_SECONDS = 300


class Verdict(BaseModel):
    """Your decision on the request."""

    reason: str = Field(description="Why, in one sentence.")
    decision: Literal["accept", "stop", "ignore"]
    scope: str | None = Field(None, description="With accept: the work that was asked for.")
    label: str | None = Field(None, description="With accept: a title of a few words.")
    agent: str | None = Field(None, description="With accept: the id of one of the agents.")
    repo: str | None = Field(None, description="With accept: the id of one of the repos, or none.")
    matched_rules: list[str] | None = Field(None, description="The ids of the rules that it meets.")
    answer: str | None = Field(None, description="With ignore: a short direct answer.")
    ticket: str | None = Field(None, description="The id of the task to stop or to attach.")


class Assessor:
    def __init__(self, settings: AssessorSettings, load_model: LoadModel, mask: Masker) -> None:
        self.settings, self._load_model, self._mask = settings, load_model, mask
        self._slots = asyncio.Semaphore(settings.max_concurrent)
        self._loading = asyncio.Lock()
        self._agent: Agent[None, Verdict] | None = None

    async def assess(
        self, dossier: str, seconds: float, spent: Callable[[Usage], object] = lambda _: None
    ) -> Assessed:
        """The time starts with the call, so neither the import nor the wait for a slot uses it up."""
        try:
            async with asyncio.timeout(MAX_QUEUE_SECONDS):
                agent = await self._loaded()
                await self._slots.acquire()
        except TimeoutError:
            return Assessed(error=f"Too many requests are waiting for the model; raise {KEY}.maxConcurrent.")
        from pydantic_ai import capture_run_messages

        try:
            with capture_run_messages() as messages:  # an answer that is no decision is paid for too
                async with asyncio.timeout(seconds):
                    result = await agent.run(dossier)
        except TimeoutError:
            error = f"The model did not answer in {seconds:g} s; check it, or raise {KEY}.timeoutSeconds."
            log.warning("assessment.failed: %s", error)
        except Exception as failure:
            error = _explain(failure)
            # A server's own words can name accounts and hosts, so they go to the log and not to the chat.
            log.warning("assessment.failed: %s %s", error, headline(self._mask(repr(failure)), 500))
        else:
            return Assessed(assessment=self._bounded(result.output))
        finally:
            self._slots.release()
            for response in (it for it in messages if it.kind == "response"):
                spent(_usage_of(response))
        return Assessed(error=error)

    async def _loaded(self) -> "Agent[None, Verdict]":
        async with self._loading:
            if self._agent is None:
                model = await self._load_model(self.settings)
                self._agent = await asyncio.to_thread(_agent_on, model, self.settings)
            return self._agent

    def _bounded(self, verdict: Verdict) -> Assessment:
        def text(value: str | None, limit: int = MAX_ARGUMENT_CHARS) -> str:
            return clip(self._mask((value or "").replace("\0", "")), limit)

        return Assessment(
            decision=verdict.decision,
            reason=text(verdict.reason, MAX_REASON_CHARS),
            scope=text(verdict.scope, INLINE_TEXT_CHARS) or None,
            label=text(verdict.label) or None,
            agent=text(verdict.agent) or None,
            repo=text(verdict.repo) or None,
            matched_rules=tuple(map(text, (verdict.matched_rules or [])[:MAX_RULES])),
            answer=text(verdict.answer, 2 * INLINE_TEXT_CHARS) or None,
            ticket=text(verdict.ticket) or None,
        )


def _agent_on(model: "Model", settings: AssessorSettings) -> "Agent[None, Verdict]":
    from pydantic_ai import Agent, NativeOutput, PromptedOutput, ToolOutput

    modes: dict[str, Any] = {"tool": ToolOutput, "native": NativeOutput, "prompted": PromptedOutput}
    return Agent(
        model,
        name="assessor",
        output_type=modes[settings.output](Verdict, name="decide"),
        instructions=(files("activities") / "prompts" / "assess.md").read_text(encoding="utf-8"),
        retries=0,  # the Thread requeues, so one Eval is one call
    )


def _usage_of(response: "ModelResponse") -> Usage:
    used, cost = response.usage, None
    with suppress(LookupError, ValueError):  # a model without a known price, such as a local one
        cost = float(response.cost().total_price if used.cost is None else used.cost)
    return Usage(input_tokens=used.input_tokens, output_tokens=used.output_tokens, cost_usd=cost)


def _explain(error: Exception) -> str:
    from pydantic_ai import exceptions

    if isinstance(error, exceptions.ModelHTTPError):
        fix = {
            400: f"check {KEY}.model, or try another {KEY}.output",
            401: f"check {KEY}.apiKey",
            403: f"check {KEY}.apiKey",
            404: f"check {KEY}.model and {KEY}.baseUrl",
            429: f"check the account's quota, or lower {KEY}.maxConcurrent",
        }.get(error.status_code, "the log has its words")
        return f"The model's server answered with HTTP {error.status_code}; {fix}."
    if isinstance(error, exceptions.UnexpectedModelBehavior):
        return f"The model's answer was not a decision; try another {KEY}.output or {KEY}.model."
    if isinstance(error, exceptions.UserError):
        return f"The model cannot be asked in this way; try another {KEY}.output."
    if isinstance(error, exceptions.ModelAPIError):
        return f"The model's server could not be reached; start it, or correct {KEY}.baseUrl."
    return f"Asking the model failed with {type(error).__name__}; the log has the details."
