"""The codec and its endpoint, with no Temporal server."""

import httpx
import pytest
from google.protobuf.json_format import MessageToDict, ParseDict
from pydantic import ValidationError
from temporalio.api.common.v1 import Payloads
from temporalio.api.failure.v1 import Failure

from gateway.http.codec import MAX_BODY_BYTES, codec_app
from gateway.http.token import codec_pass
from schemas.settings.root import Settings
from schemas.settings.temporal import TemporalSettings
from threadwork.encryption import CannotDecrypt, keys_in
from threadwork.temporal import data_converter
from workflows.display import fitted

OLD, NEW = "a" * 64, "b" * 64


def converter(key=None, *others):
    return data_converter(TemporalSettings(encryptionKey=key, decryptionKeys=others))


async def test_what_any_held_key_or_none_has_written_is_read():
    written = [(await converter(key).encode(["zebra"]))[0] for key in (None, OLD, NEW, NEW)]
    assert [b"zebra" in it.SerializeToString() for it in written] == [True, False, False, False]
    assert written[2].data != written[3].data
    assert await converter(f"{NEW}\r\n", OLD).decode(written) == ["zebra"] * 4
    assert await converter(None, OLD).encode(["zebra"]) == written[:1]


@pytest.mark.parametrize("reader", [None, NEW])
async def test_a_key_that_is_missing_is_named(reader):
    [payload] = await converter(OLD).encode(["zebra"])
    with pytest.raises(CannotDecrypt, match=f"key {next(keys_in(payload))}.*temporal.decryptionKeys"):
        await converter(reader).decode([payload])


@pytest.mark.parametrize("damage", [lambda data: data[:-1] + bytes([data[-1] ^ 1]), lambda data: b""])
async def test_a_changed_payload_is_refused(damage):
    [payload] = await converter(OLD).encode(["zebra"])
    payload.data = damage(payload.data)
    with pytest.raises(CannotDecrypt, match="damaged"):
        await converter(OLD).decode([payload])


async def test_a_failure_and_its_cause_show_no_words():
    error, failure = RuntimeError("zebra"), Failure()
    error.__cause__ = ValueError("zebra too")
    await converter(OLD).encode_failure(error, failure)
    assert b"zebra" not in failure.SerializeToString()
    assert (await converter(OLD).decode_failure(failure)).cause.message == "zebra too"


@pytest.mark.parametrize("character", ["a", "🦓", "\x01", "\\"])
async def test_an_encrypted_summary_is_within_temporals_limit(character):
    [payload] = await converter(OLD).encode([fitted(character * 400)])
    assert 300 < payload.ByteSize() <= 400


def test_a_short_key_is_refused_and_every_key_is_a_secret():
    with pytest.raises(ValidationError, match="openssl rand"):
        TemporalSettings(decryptionKeys=["hunter2"])
    settings = Settings.model_validate({"temporal": {"encryptionKey": NEW, "decryptionKeys": [OLD]}})
    assert {OLD, NEW} <= settings.secrets


@pytest.fixture
async def endpoint():
    app = codec_app(converter(OLD).payload_codec, "the-token", CannotDecrypt)
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://127.0.0.1") as http:
        yield http


async def body(key):
    return MessageToDict(Payloads(payloads=await converter(key).encode(["zebra"])))


async def test_the_endpoint_takes_the_token_or_the_pass_and_nothing_else(endpoint):
    sealed, own = await body(OLD), f"/{codec_pass('the-token')}"
    for path, token in (("", "the-token"), (own, "the UI's own login")):
        headers = {"Authorization": f"Bearer {token}"}
        assert (await endpoint.post(f"{path}/decode", json=sealed, headers=headers)).json() == await body(
            None
        )
    for path, token in (("", "wrong"), ("", own[1:]), ("/the-token", "x"), ("/é", "x"), ("", "é")):
        headers = {b"Authorization": f"Bearer {token}".encode()}
        refused = await endpoint.post(f"{path}/decode", json=sealed, headers=headers)
        assert refused.status_code == 401 and "threadwork codec" in refused.text

    encoded = ParseDict((await endpoint.post(f"{own}/encode", json=await body(None))).json(), Payloads())
    assert list(keys_in(encoded)) and await converter(OLD).decode(encoded.payloads) == ["zebra"]


async def test_the_endpoint_says_what_is_wrong_with_a_request(endpoint):
    path = f"/{codec_pass('the-token')}/decode"
    for content in (b"", b"\xff", b"[1]", b"7", b'{"payloads": 1}', b'{"payloads": [{"data": 1}]}'):
        assert (await endpoint.post(path, content=content)).status_code == 400, content
    assert "decryptionKeys" in (await endpoint.post(path, json=await body(NEW))).text
    assert (await endpoint.post(path, content=b" " * (MAX_BODY_BYTES + 1))).status_code == 413
