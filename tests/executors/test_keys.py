"""`keys`. Every request here is aimed at the forwarder, or at a server that the test itself has started."""

import asyncio
import gzip
import re
import ssl
import sys
from types import SimpleNamespace

import httpx
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from hypothesis import given, settings
from hypothesis import strategies as st

from executors.keys.forwarder import MAX_REQUESTS_AT_ONCE
from executors.keys.scrubbing import Scrubber
from schemas.deployment import Deployment
from schemas.masking import Masker
from schemas.settings.agents import AgentSettings
from schemas.settings.root import Settings
from tests.agents import scripted_acp
from tests.executors.rig import until
from tests.loopback.dead_end import self_signed
from threadwork.doctor.agents import findings
from threadwork.doctor.reach import reach_finding

KEY = "sk-the-real-key-0123456789"
HOLD = 'echo "$API_KEY $API_URL" > given.new; mv given.new given; until [ -e done ]; do sleep 0.02; done'
CALL = (
    "import os, urllib.request as r; e = os.environ; "
    "print(r.urlopen(r.Request(e['API_URL'] + '/a', headers={'X-Api-Key': e['API_KEY']})).status)"
)


@pytest.fixture
async def api(monkeypatch):
    """`/v1/stream` sends an event, and then waits until its caller has gone."""
    monkeypatch.setenv("no_proxy", "*")
    seen = SimpleNamespace(requests=[], streaming=0)

    async def answer(request):
        seen.requests.append((request.method, request.raw_path, request.headers, await request.read()))
        key = request.headers.get("x-api-key", "")
        if request.path == "/v1/moved":
            return web.Response(status=307, headers={"Location": "/v1/elsewhere"})
        if request.path == "/v1/echo":
            headers = {"X-Echo": key, "Content-Encoding": "gzip", "Set-Cookie": "login=1"}
            return web.Response(status=400, body=gzip.compress(f"Bad key: {key}".encode()), headers=headers)
        if request.path not in ("/v1/stream", "/v1/broken"):
            return web.Response(status=201, text="made", headers={"Retry-After": "3"})
        response = web.StreamResponse()
        await response.prepare(request)
        await response.write(b"data: 1\n\n")
        if request.path == "/v1/broken":
            request.transport.close()
        seen.streaming += 1
        try:
            await asyncio.Event().wait()
        finally:
            seen.streaming -= 1

    seen.answer = answer
    async with RawTestServer(answer, host="127.0.0.1") as seen.server:
        url = f"http://127.0.0.1:{seen.server.port}/v1/"
        seen.keys = {"API_KEY": {"value": f"{KEY}\n", "url": url, "urlVariable": "API_URL"}}
        yield seen


async def client_of(rig):
    """With what the agent was given."""
    await until((rig.work / "given").exists)
    placeholder, url = (rig.work / "given").read_text().split()
    (rig.work / "given").unlink()
    limits = httpx.Limits(max_connections=None)
    headers = {"X-Api-Key": placeholder}
    return httpx.AsyncClient(base_url=url, headers=headers, verify=False, timeout=60, limits=limits)


async def streaming(client):
    answer = await client.send(client.build_request("POST", "stream"), stream=True)
    events = answer.aiter_raw()
    assert await anext(events) == b"data: 1\n\n"
    return events


async def test_requests_go_to_the_url_with_the_key_and_nowhere_else(make, api):
    rig = make(keys=api.keys)
    turn = asyncio.create_task(rig.text(HOLD))
    async with await client_of(rig) as client:
        placeholder, body = client.headers["x-api-key"], gzip.compress(b"x" * 900_000, 0)
        more = {"Content-Encoding": "gzip", "Host": "other.test", "X-Version": placeholder}
        made = await client.post("a%2Fb?c=%20", content=body, headers=more)
        assert (made.status_code, made.text, made.headers["retry-after"]) == (201, "made", "3")
        [(method, path, headers, arrived)] = api.requests
        assert (method, path, len(arrived)) == ("POST", "/v1/a%2Fb?c=%20", 900_000)
        assert (headers["x-api-key"], headers["x-version"]) == (KEY, placeholder)
        assert headers["host"] == f"127.0.0.1:{api.server.port}"

        await client.get("b", headers={"X-Api-Key": "", "Authorization": f"Bearer {placeholder}"})
        assert api.requests[-1][2]["authorization"] == f"Bearer {KEY}"
        assert (await client.get("moved")).status_code == 307 and api.requests[-1][1] == "/v1/moved"
        echo = await client.get("echo")
        assert (echo.text, echo.headers["x-echo"], len(echo.cookies)) == ("Bad key: [secret]", "[secret]", 0)
        with pytest.raises(httpx.RemoteProtocolError):
            await client.get("broken")
        assert "cookie" not in api.requests[-1][2]

        api.requests.clear()
        elsewhere = f"http://127.0.0.1:{api.server.port}/admin"
        for target in ("/admin", "/v1x", "/v1/../admin", "/v1/%2e%2E/admin", "/v1/..%2fadmin", elsewhere):
            refused = await client.get("", extensions={"target": target.encode()})
            assert refused.status_code == 403 and "agents.main.keys.API_KEY.url" in refused.text, target
        assert (await client.get("a", headers={"X-Api-Key": placeholder[:-4] + "0000"})).status_code == 401
        socket = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Key": "a"}
        assert (await client.get("a", headers=socket)).status_code == 426
        assert not api.requests

        streams = await asyncio.gather(*(streaming(client) for _ in range(MAX_REQUESTS_AT_ONCE)))
        assert (await client.get("a")).status_code == 429
        (rig.work / "done").touch()
        await turn
        await until(lambda: not api.streaming)
        assert streams and (await client.get("a")).status_code == 401


async def test_a_stop_ends_a_request_in_flight_and_no_other_tickets(make, api):
    rig = make(keys=api.keys)
    turn = asyncio.create_task(rig.turn(HOLD))
    async with await client_of(rig) as client:
        events = await streaming(client)
        await rig.executor.release("t2")
        assert (await client.get("a")).status_code == 201 and api.streaming
        await make().executor.release("t1")  # another worker on this host
        with pytest.raises(httpx.RemoteProtocolError):
            await anext(events)
        await until(lambda: not api.streaming)
        assert (await client.get("a")).status_code == 401
    await turn


async def test_a_warm_process_has_its_key_only_during_a_turn(make, api):
    started = f'echo "$API_KEY $API_URL" > given; exec {sys.executable} {scripted_acp.__file__}'
    rig = make(executor="acp", command=["sh", "-c", started], keys=api.keys)
    await rig.text("say hello")
    async with await client_of(rig) as client:
        assert "only during one" in (await client.get("a")).text and not api.requests
        turn = asyncio.create_task(rig.text("touch began; wait done; say bye"))
        await until((rig.work / "began").exists)
        events = await streaming(client)
        (rig.work / "done").touch()
        await turn
        with pytest.raises(httpx.RemoteProtocolError):
            await anext(events)
        assert (await client.get("a")).status_code == 403


async def test_a_confined_agent_reaches_a_private_url_with_no_egress_and_prepare_gets_no_key(confined, api):
    rig = confined(command=[sys.executable, "-S"], keys=api.keys, egress=[], prepare="env > prepared")
    assert await rig.text(CALL) == "201"
    assert api.requests[0][2]["x-api-key"] == KEY and "API_" not in (rig.work / "prepared").read_text()
    shown = "import os; print(os.environ['API_KEY'])"
    assert await rig.text(shown) != await rig.text(shown)


async def test_the_agent_is_told_what_it_can_reach(confined, api):
    rig = confined(executor="acp", command=scripted_acp.COMMAND, keys=api.keys, egress=["docs.test"])
    prompt = await rig.text("prompt")
    assert "- API_KEY, API_URL, http://127.0.0.1:" in prompt and "only these hosts: docs.test." in prompt
    assert KEY not in prompt


async def test_a_url_that_does_not_answer_is_named(make, api):
    await api.server.close()
    rig = make(keys=api.keys)
    turn = asyncio.create_task(rig.text(HOLD))
    async with await client_of(rig) as client:
        answer = await client.get("a")
    assert answer.status_code == 502 and "agents.main.keys.API_KEY.url" in answer.json()["error"]["message"]
    (rig.work / "done").touch()
    await turn


async def test_a_proxy_variable_that_cannot_be_used_is_named(make, api, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("https_proxy", "ftp://127.0.0.1:1")
    assert "proxy variables" in await make(keys=api.keys).failure("true")


async def test_an_https_url_is_verified(make, api, tmp_path, monkeypatch):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    for file, content in zip((certificate, key), self_signed(()), strict=True):
        file.write_bytes(content)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    await api.server.close()
    api.server = RawTestServer(api.answer, host="127.0.0.1")
    await api.server.start_server(ssl=tls)
    api.keys["API_KEY"]["url"] = f"https://localhost:{api.server.port}/v1"
    call = f'{sys.executable} -S -c "{CALL}"'
    assert "502" in await make(keys=api.keys).failure(call) and not api.requests
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert await make(keys=api.keys).text(call) == "201"
    await api.server.close()


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.sampled_from([KEY, KEY[:9], "s", "\n"]), max_size=6), st.integers(1, 30))
def test_a_key_is_scrubbed_however_the_answer_is_split(pieces, size):
    data, scrubber = "".join(pieces).encode(), Scrubber([KEY])
    sent = b"".join(scrubber.feed(data[start : start + size]) for start in range(0, len(data), size))
    assert sent + scrubber.held == data.replace(KEY.encode(), b"[secret]")


@pytest.mark.parametrize(
    ("agent", "fix"),
    [
        ({"keys": {"K": {"value": "k", "url": "api.test", "urlVariable": "U"}}}, "write it like https://"),
        ({"keys": {"K": {"value": "k", "url": "https://a:b@api.test", "urlVariable": "U"}}}, "in a header"),
        ({"keys": {"K": {"value": " ", "url": "https://api.test", "urlVariable": "U"}}}, "not empty"),
        (
            {"keys": {"K": {"value": "k", "url": "https://api.test", "urlVariable": "K"}}},
            "another `urlVariable`",
        ),
        (
            {"keys": {"K": {"value": "k", "url": "https://api.test", "urlVariable": "U"}}, "env": {"K": "k"}},
            "remove it from `env`",
        ),
        ({"egress": ["https://docs.test/"]}, "write it like docs.example.com"),
        ({"egress": ["*"]}, "write it like docs.example.com"),
    ],
)
def test_a_mistake_in_the_config_names_its_fix(make, agent, fix):
    with pytest.raises(ValueError, match=fix):
        make(**agent)


def test_doctor_says_what_an_agent_holds_and_reaches():
    def line(confined=True, **keys):
        agent = AgentSettings.model_validate({"executor": "acp", "command": ["agent"], **keys})
        found = reach_finding("main", agent, confined)
        return f"{found.status}: {found.text}"

    keys = {"K": {"value": KEY, "url": "https://api.test/v1", "urlVariable": "U"}}
    assert line(keys=keys, egress=[]) == (
        "ok: It holds no secret, and can reach no public host; through the worker, api.test."
    )
    env = {"TOKEN": KEY, "REGION": {"value": "eu", "secret": False}}
    assert line(env=env, homeFiles=["~/.login"], hostPorts=[11434], prepareEgress=["a.test"]) == (
        "ok: It holds TOKEN, ~/.login, and can reach any public host; 127.0.0.1:11434; in `prepare`, a.test."
    )
    assert re.match("warning: .* `egress` cannot be enforced", line(confined=False, egress=[]))


async def test_doctor_gives_the_steps_where_there_is_no_sandbox(tmp_path, monkeypatch):
    for module in ("executors.confinement.choice", "threadwork.doctor.agents"):
        monkeypatch.setattr(f"{module}.probe", lambda: "bubblewrap is not installed")
    config = Settings.model_validate(
        {"agents": {"main": {"executor": "command", "command": ["sh"], "egress": []}}}
    )
    found = {it.subject: it.text async for it in findings(Deployment(config, tmp_path, Masker(())))}
    assert "/etc/apparmor.d/bwrap" in found["sandbox"] and "seccomp=unconfined" in found["sandbox"]
    assert "`egress` cannot be enforced" in found["agents.main reach"]
