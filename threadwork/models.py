"""Makes a pydantic-ai model from its settings."""

import asyncio
from typing import TYPE_CHECKING

from schemas.settings.models import ModelSettings

if TYPE_CHECKING:
    from pydantic_ai.models import Model

# Given outright, so that a client takes neither a key nor a server from the environment.
NO_KEY = "none"
OPENAI_URL = "https://api.openai.com/v1"
ANTHROPIC_URL = "https://api.anthropic.com"


async def load_model(settings: ModelSettings) -> "Model":
    """Its client never retries: that is for the caller. It holds connections, so load it once and keep it."""
    # A provider takes seconds to import, which would hold up heartbeats and stops.
    return await asyncio.to_thread(_anthropic if settings.provider == "anthropic" else _openai, settings)


def _key(settings: ModelSettings) -> str:
    return (settings.api_key and settings.api_key.get_secret_value()) or NO_KEY


def _openai(settings: ModelSettings) -> "Model":
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    client = AsyncOpenAI(base_url=settings.base_url or OPENAI_URL, api_key=_key(settings), max_retries=0)
    provider = OpenAIProvider(openai_client=client)
    # The client imports each API at first use, which must happen here too.
    if settings.provider == "openai":
        _ = client.responses
        return OpenAIResponsesModel(settings.name, provider=provider)
    _ = client.chat.completions
    # Or a stream that a proxy closes halfway would pass for a whole answer.
    strict = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
    return OpenAIChatModel(settings.name, provider=provider, profile=strict)


def _anthropic(settings: ModelSettings) -> "Model":
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(
        base_url=settings.base_url or ANTHROPIC_URL, api_key=_key(settings), max_retries=0
    )
    _ = client.beta.messages
    return AnthropicModel(settings.name, provider=AnthropicProvider(anthropic_client=client))
