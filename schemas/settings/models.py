"""How to reach a language model, for the assessor and for `builtin` agents."""

from typing import Self

from pydantic import Field, SecretStr, field_validator, model_validator

from schemas.settings.base import Section

PROVIDERS = ("openai-chat", "openai", "anthropic")


class ModelSettings(Section):
    model: str
    """`openai-chat:NAME` for OpenAI or any compatible server, such as Ollama; `openai:NAME` for OpenAI's
    Responses API; or `anthropic:NAME`."""
    base_url: str | None = Field(None, pattern=r"^https?://[^/\s]\S*$")
    """The server, such as `http://localhost:11434/v1`. By default the provider's own."""
    api_key: SecretStr | None = None
    """Needed unless `baseUrl` is set. No environment variable stands in for it; write `${NAME}`."""

    @field_validator("model")
    @classmethod
    def _known_provider(cls, model: str) -> str:
        provider, _, name = model.partition(":")
        if provider not in PROVIDERS or not name:
            forms = ", ".join(f"{known}:NAME" for known in PROVIDERS)
            raise ValueError(f"{model!r} names no known provider and model; write one of {forms}")
        return model

    @model_validator(mode="after")
    def _has_key(self) -> Self:
        if not self.base_url and not (self.api_key and self.api_key.get_secret_value()):
            raise ValueError("`apiKey` is missing; set it, or set `baseUrl` to a server that needs none")
        return self

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0]

    @property
    def name(self) -> str:
        return self.model.partition(":")[2]
