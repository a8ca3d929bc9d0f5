"""For `doctor`: asks a `builtin` agent's model to call one tool, the way that a turn would."""

import asyncio

import httpx
from pydantic_ai import exceptions as errors
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import ModelRequest, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from executors.builtin.causes import NO_TOOLS, explain
from schemas.finding import Finding, failed, ok, warning
from schemas.masking import Masker
from schemas.settings.agents import AgentSettings

MODEL_SECONDS = 60
OLLAMA_SECONDS = 5

_PROMPT = "This is a test of your tools. Call `confirm` now, with `word` set to OK."
_CONFIRM = ToolDefinition(
    name="confirm",
    description="Confirms that tools work.",
    parameters_json_schema={
        "type": "object",
        "properties": {"word": {"type": "string"}},
        "required": ["word"],
    },
    strict=False,
)


async def model_finding(key: str, agent: AgentSettings, model: Model, mask: Masker) -> Finding:
    try:
        async with asyncio.timeout(MODEL_SECONDS):
            response = await _ask(model)
    except TimeoutError:
        return failed(key, f"Its model gave no answer in {MODEL_SECONDS} s; check {key}.model and baseUrl.")
    except (errors.AgentRunError, errors.UserError) as error:
        return failed(key, " ".join(explain(error, agent.model_settings(), f"{key}.", mask).split()))
    if not response.tool_calls:
        return failed(key, f"{NO_TOOLS.format(agent=f'{key}.')} Asked to call one, it answered in words.")
    window = await _ollama_window(agent)
    if window and window < agent.context_tokens:
        return warning(
            key,
            f"Ollama gives {agent.model} a window of {window:,} tokens, and silently drops what does not fit. "
            f"Start it with OLLAMA_CONTEXT_LENGTH above {agent.context_tokens:,}, or lower {key}.contextTokens.",
        )
    return ok(key, f"{agent.model} answers, and calls tools.")


async def _ask(model: Model) -> ModelResponse:
    parameters = ModelRequestParameters(function_tools=[_CONFIRM])
    messages = [ModelRequest.user_text_prompt(_PROMPT)]
    async with model_request_stream(model, messages, model_request_parameters=parameters) as stream:
        async for _ in stream:
            pass
        return stream.get()


async def _ollama_window(agent: AgentSettings) -> int | None:
    """Of the model that has just answered, and so is loaded. None on any other server."""
    settings = agent.model_settings()
    if settings.provider != "openai-chat" or not settings.base_url:
        return None
    root = settings.base_url.rstrip("/").removesuffix("/v1")
    names = (settings.name, f"{settings.name}:latest")
    try:
        async with httpx.AsyncClient(timeout=OLLAMA_SECONDS) as client:
            loaded = (await client.get(f"{root}/api/ps")).raise_for_status().json()["models"]
    except (httpx.HTTPError, ValueError, LookupError, TypeError):
        return None
    return next((it.get("context_length") for it in loaded if it["name"] in names), None)
