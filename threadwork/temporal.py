"""The connection to Temporal."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json
from temporalio.api.common.v1 import Payload
from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest, ListSearchAttributesRequest
from temporalio.client import Client, TLSConfig
from temporalio.contrib.pydantic import PydanticJSONPlainPayloadConverter
from temporalio.converter import (
    BinaryNullPayloadConverter,
    CompositePayloadConverter,
    DataConverter,
    DefaultFailureConverterWithEncodedAttributes,
)
from temporalio.service import RPCError, RPCStatusCode

from schemas.ids import SEARCH_ATTRIBUTES
from schemas.settings.temporal import TemporalSettings, TlsSettings
from threadwork.encryption import Encryption, WithoutKey
from threadwork.errors import UserError

# The SDK reports every failure to connect as a RuntimeError, whose text alone gives the cause.
_CAUSES = (
    ("NotValidForName", "has a certificate for another name; set temporal.tls.serverName"),
    ("UnknownIssuer", "has a certificate from an unknown authority; set temporal.tls.caFile"),
    ("InvalidCertificate", "has a certificate that is not valid; renew it, or correct temporal.tls.caFile"),
    (
        "PrivateKeyParse|CertificateParse",
        "cannot be reached with the files under temporal.tls; give PEM files",
    ),
    ("InvalidContentType", "does not speak TLS; remove temporal.tls and temporal.apiKey"),
    (
        "Unauthenticated|PermissionDenied|status(:| code) 40[13]",
        "refuses access; correct temporal.apiKey or temporal.tls",
    ),
    ("AlertReceived|status(:| code) 400", "refuses this client; correct temporal.tls.certFile and keyFile"),
)
# The words after this depend on a race between the server's last bytes and its closing the connection.
_HUNG_UP = re.compile("error after connection.*transport::Error")


class _CompactJson(PydanticJSONPlainPayloadConverter):
    """Leaves out None, so that a payload in the Temporal UI shows only what is there."""

    def to_payload(self, value: Any) -> Payload:
        return Payload(metadata={"encoding": self.encoding.encode()}, data=to_json(value, exclude_none=True))

    def from_payload(self, payload: Payload, type_hint: type | None = None) -> Any:
        # Each workflow has a converter of its own, which would build and keep its own validators.
        if isinstance(type_hint, type) and issubclass(type_hint, BaseModel):
            return type_hint.model_validate_json(payload.data)
        return super().from_payload(payload, type_hint)


class _Payloads(CompositePayloadConverter):
    def __init__(self) -> None:
        super().__init__(BinaryNullPayloadConverter(), _CompactJson(), WithoutKey())


DATA_CONVERTER = DataConverter(payload_converter_class=_Payloads)


def data_converter(settings: TemporalSettings) -> DataConverter:
    key, others = settings.encryption_key, settings.decryption_keys
    if not key:
        return replace(DATA_CONVERTER, payload_codec=Encryption(None, others)) if others else DATA_CONVERTER
    # Summaries are payloads already. A failure's message and stack trace become one.
    failures = DefaultFailureConverterWithEncodedAttributes
    return replace(DATA_CONVERTER, payload_codec=Encryption(key, others), failure_converter_class=failures)


async def connect(settings: TemporalSettings, *, lazy: bool = False) -> Client:
    """A lazy client connects at first use, for a gateway that must run while Temporal is down."""
    try:
        return await Client.connect(
            settings.address,
            namespace=settings.namespace,
            data_converter=data_converter(settings),
            api_key=settings.api_key.get_secret_value() if settings.api_key else None,
            tls=_tls(settings.tls) if isinstance(settings.tls, TlsSettings) else settings.tls or None,
            lazy=lazy,
        )
    except RuntimeError as error:
        raise UserError(why_unreachable(settings, error)) from error


def why_unreachable(settings: TemporalSettings, error: Exception) -> str:
    for signs, words in _CAUSES:
        if re.search(signs, str(error)):
            return f"Temporal at {settings.address} {words}."
    secured = settings.tls or settings.api_key
    if _HUNG_UP.search(str(error)):
        fix = "check temporal.tls.certFile and keyFile" if secured else "set temporal.tls"
        return f"Temporal at {settings.address} hangs up; {fix}, or correct temporal.address."
    fix = (
        "check temporal.address and temporal.tls"
        if secured
        else "run `threadwork dev`, or set temporal.address"
    )
    return f"Temporal does not answer at {settings.address}; {fix}."


def _tls(settings: TlsSettings) -> TLSConfig:
    def read(path: Path | None) -> bytes | None:
        try:
            return path.read_bytes() if path else None
        except OSError as error:
            raise UserError(
                f"Cannot read {path} ({error.strerror}); correct it under temporal.tls."
            ) from error

    return TLSConfig(
        server_root_ca_cert=read(settings.ca_file),
        client_cert=read(settings.cert_file),
        client_private_key=read(settings.key_file),
        domain=settings.server_name,
    )


async def missing_search_attributes(client: Client) -> list[str]:
    request = ListSearchAttributesRequest(namespace=client.namespace)
    known = (await client.operator_service.list_search_attributes(request)).custom_attributes
    return [name for name in SEARCH_ATTRIBUTES if name not in known]


async def register_search_attributes(client: Client) -> None:
    """Before any workflow runs, since setting one that is not registered wedges it."""
    keyword = IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD
    try:
        if missing := await missing_search_attributes(client):
            request = AddSearchAttributesRequest(
                namespace=client.namespace, search_attributes=dict.fromkeys(missing, keyword)
            )
            await client.operator_service.add_search_attributes(request)
    except RPCError as error:
        if error.status != RPCStatusCode.ALREADY_EXISTS and not await can_search(client):
            raise UserError(
                f"Cannot set up the Temporal namespace {client.namespace} ({error.message}); check temporal.namespace, "
                f"or register these Keyword search attributes yourself: {', '.join(SEARCH_ATTRIBUTES)}."
            ) from None


async def can_search(client: Client) -> bool:
    """Temporal Cloud keeps its operator API closed, so there a query shows whether they are registered."""
    try:
        await client.count_workflows(" AND ".join(f"{name} = 'x'" for name in SEARCH_ATTRIBUTES))
    except RPCError:
        return False
    return True
