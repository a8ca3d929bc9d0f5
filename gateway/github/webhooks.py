"""Signed webhooks. Nothing in one is believed but where to look, so a replay or a lost one does no harm."""

import hmac
from collections.abc import Callable

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

MAX_BODY_BYTES = 2 * 2**20  # the poll finds what a larger one is about

_CI_EVENTS = ("check_run", "check_suite", "workflow_run")


class _Delivery(BaseModel):
    repo: str = Field("", validation_alias=AliasPath("repository", "full_name"))
    number: int | None = Field(
        None, validation_alias=AliasChoices(AliasPath("issue", "number"), AliasPath("pull_request", "number"))
    )
    sha: str | None = Field(
        None, validation_alias=AliasChoices("sha", *(AliasPath(event, "head_sha") for event in _CI_EVENTS))
    )


def webhook_app(secret: str, key: str, hint: Callable[[str, int | None, str | None], None]) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.post("/webhook")
    async def receive(request: Request) -> JSONResponse:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                detail = f"The body is over {MAX_BODY_BYTES:,} bytes; do nothing, as the next poll finds the event."
                return JSONResponse({"detail": detail}, 413)
        expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
        if not hmac.compare_digest(
            request.headers.get("X-Hub-Signature-256", "").encode(), expected.encode()
        ):
            return JSONResponse(
                {"detail": f"The signature is wrong; use the secret in {key}.webhookSecret."}, 401
            )
        try:
            delivery = _Delivery.model_validate_json(body)
        except ValidationError:
            return JSONResponse(
                {"detail": "This is not an event; choose the content type application/json."}, 400
            )
        if delivery.number or delivery.sha:
            hint(delivery.repo.lower(), delivery.number, delivery.sha)
        return JSONResponse({}, 202)

    return app
