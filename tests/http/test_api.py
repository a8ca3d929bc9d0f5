"""The API's guards and limits. No worker is needed for these."""

import asyncio
import json
import signal
import socket
import stat

import httpx
import pytest

from gateway.http.token import token_path
from gateway.http.wire import MAX_BODY_BYTES, MAX_NAME_CHARS
from schemas.trigger import MAX_TEXT_CHARS
from store import triggers
from tests.harness.ports import free_port
from tests.harness.waiting import eventually
from threadwork.errors import UserError

GATEWAY = ("gateway",)
ROUTES = [
    ("POST", "/messages"),
    ("GET", "/messages/a/replies"),
    ("GET", "/messages/a/events"),
    ("GET", "/messages/a/progress"),
    ("GET", "/tickets"),
    ("POST", "/tickets/a/stop"),
    ("GET", "/openapi.json"),
]


async def signalled(s, thread):
    history = await s.client.get_workflow_handle(f"thread/http:default:{thread}").fetch_history()
    signals = [event.workflow_execution_signaled_event_attributes.input.payloads for event in history.events]
    return [trigger for found in signals if found for trigger in json.loads(found[0].data)["triggers"]]


async def test_every_route_needs_the_token_which_is_private_and_made_once(stack):
    handler = signal.getsignal(signal.SIGTERM)
    s = await stack(start=())
    path = token_path(s.deployment)
    path.unlink()
    await s.start("gateway")
    token = path.read_text().strip()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert signal.getsignal(signal.SIGTERM) is handler

    del s.http.headers["Authorization"]
    wrong = [b"Bearer", f"Bearer {token[:-1]}".encode(), f"Basic {token}".encode(), "Bearer é".encode()]
    for headers in [{}, *({b"Authorization": value} for value in wrong)]:
        for method, route in ROUTES:
            response = await s.http.request(method, route, headers=headers, content=b"{")
            assert response.status_code == 401
            assert "http.token" in response.json()["detail"]

    await s.gateway.restart()
    s.http.headers["Authorization"] = f"Bearer {token}"
    assert (await s.http.get("/tickets")).json() == []
    assert "/messages" in (await s.http.get("/openapi.json")).json()["paths"]

    s.configure({"http": {"token": "a-configured-token"}})
    await s.gateway.restart()
    assert (await s.http.get("/tickets")).status_code == 401
    assert (await s.http.get("/tickets", headers={"Authorization": "Bearer a-configured-token"})).is_success


async def test_bad_input_is_refused_by_name_and_the_largest_text_is_kept_whole(stack):
    s = await stack(start=GATEWAY)
    for body, named in [
        ({}, "text"),
        ({"text": " \n\0"}, "blank"),
        ({"text": "\ud800"}, "text"),
        ({"text": "x" * (MAX_TEXT_CHARS + 1)}, str(MAX_TEXT_CHARS)),
        ({"text": "x", "thread": "a\nb"}, "thread"),
        ({"text": "x", "id": ""}, "id"),
        ({"text": "x", "id": "i" * (MAX_NAME_CHARS + 1)}, str(MAX_NAME_CHARS)),
        ({"text": "x", "thraed": "a"}, "thraed"),
        (["x"], "body"),
    ]:
        headers = {"Content-Type": "application/json"}
        response = await s.http.post("/messages", content=json.dumps(body), headers=headers)
        assert response.status_code == 422
        assert named in response.json()["detail"]
        assert len(response.text) < 200
    assert (await s.http.get("/messages/a/replies", params={"wait": "nan"})).status_code == 422

    async def without_a_length():
        yield b" " * (MAX_BODY_BYTES + 1)

    for content in (b" " * (MAX_BODY_BYTES + 1), without_a_length()):
        response = await s.http.post("/messages", content=content)
        assert response.status_code == 413 and "shorter" in response.json()["detail"]
    assert [workflow async for workflow in s.client.list_workflows()] == []

    largest = "😀" * MAX_TEXT_CHARS
    response = await s.http.post("/messages", content=json.dumps({"text": largest}), headers=headers)
    assert s.store.read_now(triggers.get, response.json()["triggerId"]).text == largest


async def test_messages_and_stops_reach_temporal_as_triggers(stack):
    s = await stack(start=GATEWAY)
    await s.post("hello", thread="my 话题/1", id="a/b")
    [trigger] = await signalled(s, "my 话题/1")
    assert (trigger["id"], trigger["messageId"]) == ("http:default:a/b", "a/b")
    assert trigger["places"] == ["my 话题/1", "api"]
    assert trigger["actor"]["id"] == "operator"
    assert trigger["addressed"] and not trigger["direct"] and trigger["heldUntil"] > trigger["at"]
    assert await s.replies("a/b") == []

    first, again, other = await s.post("x", id="one"), await s.post("x", id="one"), await s.post("x")
    assert first == again
    assert other.thread != first.thread

    stop = (await s.http.post("/tickets/fix a%2Fb/stop")).json()
    [trigger] = await signalled(s, stop["thread"])
    assert trigger["command"] == {"name": "stop", "target": "fix a/b"}


async def test_it_says_which_part_is_away(stack):
    s = await stack({"temporal": {"address": f"127.0.0.1:{free_port()}"}}, start=GATEWAY)
    response = await s.http.post("/messages", json={"text": "x"})
    assert response.status_code == 503
    assert f"Temporal does not answer at {s.config['temporal']['address']}" in response.json()["detail"]
    assert (await s.http.get("/tickets")).json() == []

    s.configure({"channels": {"http": {"enabled": False}}})
    await s.gateway.restart()
    response = await s.http.post("/messages", json={"text": "x"})
    assert response.status_code == 403
    assert "channels.http.enabled" in response.json()["detail"]


async def test_a_shutdown_ends_long_polls_and_a_port_in_use_is_named(stack):
    s = await stack(start=GATEWAY)
    sent = asyncio.Event()

    async def trace(event, _info):
        if event == "http11.receive_response_headers.started":
            sent.set()

    poll = asyncio.create_task(s.http.get("/messages/a/replies?wait=60", extensions={"trace": trace}))
    await eventually(sent.is_set)
    await s.replies("later")
    await s.gateway.stop()
    assert (await poll).status_code == 503
    with pytest.raises(httpx.ConnectError):
        await s.replies("a")

    port = s.deployment.settings.http.port
    with socket.create_server(("127.0.0.1", port)), pytest.raises(UserError, match=rf"{port}.*http\.port"):
        await s.gateway.start()
