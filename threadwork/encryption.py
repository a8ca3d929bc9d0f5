"""Encrypts what Temporal is given. It then holds ids, names of jobs, times and sizes, and nobody's words."""

import hmac
import os
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from google.protobuf.message import Message
from pydantic import SecretStr
from temporalio.api.common.v1 import Payload
from temporalio.converter import EncodingPayloadConverter, PayloadCodec

from threadwork.errors import UserError

ENCRYPTED = b"binary/encrypted"
KEY_ID = "encryption-key-id"
NONCE_BYTES = 12

# Temporal hands a Schedule's last result to its next firing, which may come long after a key has gone.
_NOTHING = b"binary/null"


class CannotDecrypt(UserError):
    """It fails a workflow's task, which Temporal offers again. A signal that is merely unreadable is dropped."""


class KeyMissing(CannotDecrypt):
    def __init__(self, key_id: str) -> None:
        super().__init__(
            f"A payload is encrypted with the key {key_id}, which this process lacks; "
            "add that key to temporal.decryptionKeys."
        )


def _derived(key: SecretStr, purpose: bytes) -> bytes:
    return hmac.digest(key.get_secret_value().encode(), purpose, "sha256")


def id_of(key: SecretStr) -> str:
    return _derived(key, b"threadwork key id").hex()[:8]


class Encryption(PayloadCodec):
    """AES-256-GCM. A payload in the clear passes, so that histories from before the first key replay."""

    def __init__(self, key: SecretStr | None, others: Sequence[SecretStr]) -> None:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        self._key_id = id_of(key) if key else None
        self._ciphers = {
            id_of(it): AESGCM(_derived(it, b"threadwork payloads")) for it in (key, *others) if it
        }

    async def encode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self._encrypted(payload) for payload in payloads]

    async def decode(self, payloads: Sequence[Payload]) -> list[Payload]:
        return [self._decrypted(payload) for payload in payloads]

    def _encrypted(self, payload: Payload) -> Payload:
        if self._key_id is None or payload.metadata.get("encoding") == _NOTHING:
            return payload
        nonce = os.urandom(NONCE_BYTES)
        sealed = self._ciphers[self._key_id].encrypt(nonce, payload.SerializeToString(), None)
        return Payload(metadata={"encoding": ENCRYPTED, KEY_ID: self._key_id.encode()}, data=nonce + sealed)

    def _decrypted(self, payload: Payload) -> Payload:
        from cryptography.exceptions import InvalidTag

        if (key_id := _key_of(payload)) is None:
            return payload
        if key_id not in self._ciphers:
            raise KeyMissing(key_id)
        nonce, sealed = payload.data[:NONCE_BYTES], payload.data[NONCE_BYTES:]
        try:
            return Payload.FromString(self._ciphers[key_id].decrypt(nonce, sealed, None))
        except (InvalidTag, ValueError):
            raise CannotDecrypt(f"A payload that was encrypted with the key {key_id} is damaged.") from None


class WithoutKey(EncodingPayloadConverter):
    """Met only by a process that has no codec, which would cost it time for every payload."""

    @property
    def encoding(self) -> str:
        return ENCRYPTED.decode()

    def to_payload(self, value: Any) -> None:
        return None

    def from_payload(self, payload: Payload, type_hint: type | None = None) -> NoReturn:
        raise KeyMissing(_key_of(payload) or "")


def keys_in(message: Message) -> Iterator[str]:
    """The key's id for each encrypted payload, such as in a history's event."""
    if isinstance(message, Payload):
        yield from filter(None, [_key_of(message)])
        return
    for field, value in message.ListFields():
        if field.message_type:
            is_map = field.message_type.GetOptions().map_entry
            for item in [value] if isinstance(value, Message) else value.values() if is_map else value:
                yield from keys_in(item) if isinstance(item, Message) else ()


def _key_of(payload: Payload) -> str | None:
    if payload.metadata.get("encoding") != ENCRYPTED:
        return None
    return payload.metadata.get(KEY_ID, b"")[:8].decode("ascii", "replace")
