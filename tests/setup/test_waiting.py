"""What a caller sees while the work goes on: the event stream, and the terminal."""

import json

import pytest

from gateway.http.token import find_token
from schemas.base import utcnow
from schemas.transcript import Step
from tests.core.probes import AGENTS
from tests.setup.terminal import on_terminal
from threadwork.cli.waiting import waiting


async def events(response):
    event = {}
    async for line in response.aiter_lines():
        if line and not line.startswith(":"):
            event.update([line.split(": ", 1)])
        elif event:
            yield event | {"data": json.loads(event["data"])}
            event = {}


async def test_a_stream_shows_progress_and_ends_with_the_reply(stack):
    s = await stack(start=("gateway",))
    go = s.directory / "go"
    await s.post(
        f"until [ -e {go} ]; do sleep 0.05; done; echo 'a\n\ndata: b'; cat {s.state_dir}/http.token", id="a/b"
    )
    async with s.http.stream("GET", "/messages/a%2Fb/events") as response:
        assert response.headers["Content-Type"].startswith("text/event-stream")
        stream = events(response)
        assert (await anext(stream))["data"]["stage"] == "unseen"
        await s.start("worker")
        while (progress := (await anext(stream))["data"])["stage"] != "working":
            pass
        go.touch()
        *_, last = [event async for event in stream]
    assert (last["event"], last["id"], last["data"]["ticketId"]) == ("reply", "1", progress["ticketId"])
    assert last["data"]["text"].strip() == "a\n\ndata: b\n[secret]"
    assert find_token(s.deployment) not in json.dumps(last)

    async with s.http.stream("GET", "/messages/a%2Fb/events", headers={"Last-Event-ID": "1"}) as response:
        stream = events(response)
        assert (await anext(stream))["data"]["stage"] == "answered"
        await s.gateway.stop()
        assert [event async for event in stream] == []


async def test_the_api_describes_itself_and_every_error_is_json(stack, monkeypatch):
    s = await stack(start=("gateway",))
    description = (await s.http.get("/openapi.json")).json()
    assert description["servers"] == [{"url": "/v1"}]
    assert description["openapi"].startswith("3.1") and "itemSchema" not in str(description)
    for operation in (it for path in description["paths"].values() for it in path.values()):
        assert operation["security"] == [{"HTTPBearer": []}] and operation["description"]
        assert operation["responses"]["422"]["content"]["application/json"]["schema"]["required"] == [
            "detail"
        ]

    async def status_of(method, path, **options):
        response = await s.http.request(method, path, **options)
        assert isinstance(response.json()["detail"], str)
        return response.status_code

    assert await status_of("GET", "/nothing") == 404
    assert await status_of("DELETE", "/tickets") == 405
    assert await status_of("GET", "/messages/a/events", headers={"Last-Event-ID": "x"}) == 422
    monkeypatch.setattr("store.listing.tickets", None)
    assert await status_of("GET", "/tickets") == 500
    monkeypatch.setattr("gateway.http.app.MAX_OPEN_REQUESTS", 1)
    async with s.http.stream("GET", "/messages/a/events"):
        assert await status_of("GET", "/messages/a/replies") == 503


@pytest.mark.full
async def test_on_a_terminal_ask_says_what_it_waits_for(stack):
    s = await stack(start=("gateway",))
    go = s.directory / "go"
    text = f"until [ -e {go} ]; do sleep 0.05; done; echo hello"
    with on_terminal("ask", text, cwd=s.directory, env=s.env) as terminal:
        await terminal.shows("Waiting for a worker")
        await s.start("worker")
        await terminal.shows("is working")
        go.touch()
        assert await terminal.exit_status() == 0
        assert terminal.screen().endswith("hello\r\n")


@pytest.mark.full
async def test_on_a_terminal_ask_shows_each_step_once_even_across_a_restart(stack):
    s = await stack({"agents": AGENTS})
    go = s.directory / "go"
    text = f"plan Fix it; tool [red]search; pause {go}; plan Test it; say hello"
    with on_terminal("ask", text, cwd=s.directory, env=s.env) as terminal:
        await terminal.shows("[red]search")
        await s.gateway.stop()
        await terminal.shows("Waiting for the gateway")
        await s.gateway.start()
        go.touch()
        assert await terminal.exit_status() == 0
        screen = terminal.screen()
    assert (screen.count("Fix it"), screen.count("Test it")) == (1, 1) and screen.endswith("hello\r\n")


def test_only_finished_steps_stay_on_the_screen_and_none_steers_it(capsys):
    call = {"number": 1, "at": utcnow(), "kind": "call", "verb": "run", "text": "make [b]test\x9b2J"}
    with waiting() as shown:
        shown.step(Step(**call, state="running"))
        shown.step(Step(**call, state="ok"))
        shown.step(Step(number=2, at=utcnow(), kind="said", text="the reply"))
    assert capsys.readouterr().err.strip() == "Ran `make [b]test\\x9b2J`"
