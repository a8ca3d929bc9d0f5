"""Temporal's codec endpoint, through which its UI and its command line read encrypted payloads."""

import secrets
from collections.abc import Awaitable, Callable, Sequence

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from google.protobuf import json_format
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from temporalio.api.common.v1 import Payload, Payloads
from temporalio.converter import PayloadCodec

from gateway.http.token import codec_pass

MAX_BODY_BYTES = 16 * 2**20

Step = Callable[[Sequence[Payload]], Awaitable[list[Payload]]]


def codec_app(codec: PayloadCodec, token: str, refusal: type[Exception]) -> FastAPI:
    """`refusal` is how the codec says that it cannot read a payload."""
    app = FastAPI(openapi_url=None)
    steps: dict[str, Step] = {"encode": codec.encode, "decode": codec.decode}

    @app.post("/{step}")
    @app.post("/{given}/{step}")
    async def convert(request: Request, step: str) -> Response:
        if not _is_admitted(request, token):
            detail = "Send the gateway's bearer token, or use the address that `threadwork codec` prints."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        if step not in steps:
            raise HTTPException(404, "There are only /encode and /decode.")
        try:
            given = json_format.Parse(await request.body(), Payloads(), ignore_unknown_fields=True)
            result = Payloads(payloads=await steps[step](given.payloads))
        except (json_format.ParseError, UnicodeDecodeError):
            raise HTTPException(400, 'The body is not like {"payloads": [...]}.') from None
        except refusal as error:
            raise HTTPException(400, str(error)) from None
        return Response(json_format.MessageToJson(result, indent=None), media_type="application/json")

    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    # Any page may ask, since no cookie admits it. The UI may be on the internet and the gateway not.
    app.add_middleware(
        CORSMiddleware,
        allow_origins=["*"],
        allow_methods=["POST"],
        allow_headers=["*"],
        allow_private_network=True,
    )
    return app


def _is_admitted(request: Request, token: str) -> bool:
    if given := request.path_params.get("given"):
        return secrets.compare_digest(given.encode(), codec_pass(token).encode())
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return scheme.lower() == "bearer" and secrets.compare_digest(given.encode("latin-1"), token.encode())
