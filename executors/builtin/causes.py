"""A model's errors, in words that name the fix."""

from pydantic_ai import exceptions as errors

from executors.acp.overflow import says_too_long
from schemas.base import clip
from schemas.masking import Masker
from schemas.settings.models import ModelSettings

MAX_DETAIL_CHARS = 700

TRANSIENT = (
    errors.ModelConnectionError,
    errors.ModelEmptyResponseError,
    errors.ModelRateLimitError,
    errors.ModelServerError,
    errors.ModelUnavailableError,
)
# In these, `{agent}` is the agent's place in the config.
NO_TOOLS = "The model cannot call tools. Set `{agent}model` to one that can."
_CAUSES: tuple[tuple[type[Exception] | tuple[type[Exception], ...], str], ...] = (
    (errors.ModelAuthenticationError, "The model's server refused the key. Correct `{agent}apiKey`."),
    (errors.ModelNotFoundError, "The server has no such model. Correct `{agent}model` or `{agent}baseUrl`."),
    (errors.ModelQuotaExceededError, "The model's account is out of credit. Add some, then try again."),
    (
        errors.ModelConnectionError,
        "The model's server cannot be reached, or its answer broke off. Start it, or correct `{agent}baseUrl`.",
    ),
    (
        (errors.ModelEmptyResponseError, errors.ModelInvalidResponseError),
        "The server's answer is not a model's. Check `{agent}baseUrl`, or try again.",
    ),
    (TRANSIENT, "The model's server is busy or failing. Try again later."),
    (Exception, "The model's server refused the request. Check that `{agent}model` can call tools."),
)


def window_is_full(error: Exception) -> bool:
    in_its_words = not isinstance(error, errors.ModelRateLimitError) and says_too_long(str(error))
    return in_its_words or isinstance(error, errors.ModelContextWindowExceededError)


def explain(error: Exception, settings: ModelSettings, key: str, mask: Masker) -> str:
    """`key` is the agent's place in the config, with its last dot."""
    cause = _by_its_words(error, settings) or next(text for kind, text in _CAUSES if isinstance(error, kind))
    # Masked before the cut, which could leave half a key.
    return f"{cause.format(agent=key)}\n\n{clip(mask(str(error)), MAX_DETAIL_CHARS)}"


def _by_its_words(error: Exception, settings: ModelSettings) -> str | None:
    if not isinstance(error, errors.ModelHTTPError):
        return None
    said = str(error.body).lower()
    if "does not support tools" in said:
        return NO_TOOLS
    if error.status_code != 404 or "model" in said or not settings.base_url:
        return None
    # A 404 that does not speak of the model is the server's answer to any unknown path.
    has_version, needs_it = settings.base_url.rstrip("/").endswith("/v1"), settings.provider != "anthropic"
    if has_version == needs_it:
        return "The server has no model's API at that address. Correct `{agent}baseUrl`."
    fix = "Add `/v1` to the end of" if needs_it else "Take `/v1` off the end of"
    return f"The server has no model's API at that address. {fix} `{{agent}}baseUrl`."
