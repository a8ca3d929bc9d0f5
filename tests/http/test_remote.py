"""The command line on a laptop: no config and no state directory, only a URL and a token."""

import asyncio
import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from gateway.http.token import find_token
from gateway.http.wire import base_url
from tests.harness.ports import free_port
from tests.harness.processes import run_elsewhere
from tests.harness.waiting import eventually
from threadwork.api_client import ApiClient
from threadwork.cli import inspect
from threadwork.errors import UserError
from threadwork.remote import Remote, remote_of


@pytest.mark.full
async def test_ask_tickets_log_and_stop(stack, tmp_path, monkeypatch):
    s = await stack()
    url, token, laptop = base_url(s.deployment.settings.http), find_token(s.deployment), tmp_path / "laptop"

    def run(*arguments, **more):
        return run_elsewhere(laptop, *arguments, THREADWORK_URL=url, THREADWORK_TOKEN=token, **more)

    await s.post("sleep 600")
    [long] = await eventually(s.tickets)
    hello, stopped, wrong, nobody, local = await asyncio.gather(
        run_elsewhere(laptop, "ask", "echo hello", "--url", url, "--token", token),
        run("stop", long.id),
        run("tickets", "--token", "another"),
        run("tickets", "--url", f"http://127.0.0.1:{free_port()}"),
        run("why", long.id),
    )
    assert (hello.stdout, stopped.returncode) == ("hello\n", 0)
    for done, words in ((wrong, "token is missing or wrong"), (nobody, "the URL"), (local, "on the server")):
        assert done.returncode == 1 and words in done.stderr and done.stderr.count("\n") == 1

    await eventually(lambda: [it.phase for it in s.tickets()] == ["stopped", "ended"])
    there, here, log = await asyncio.gather(
        run("tickets", "--json"), s.cli("tickets", "--json"), run("log", s.tickets()[1].id[:8])
    )
    assert "stdout: hello" in log.stdout
    assert json.loads(there.stdout) == json.loads(here.stdout) and not list(laptop.iterdir())
    typed = {"COMP_WORDS": f"threadwork stop {long.id[:6]}", "COMP_CWORD": "2"}
    completed = await run(_THREADWORK_COMPLETE="complete_bash", **typed)
    assert completed.stdout.split() == [long.id]
    monkeypatch.setattr("gateway.http.wire.MAX_LISTED_TICKETS", 1)
    paged = await asyncio.to_thread(inspect._tickets_at, Remote(url, token), 5, False)
    assert [it.id for it in paged] == [it["id"] for it in json.loads(here.stdout)]


class Proxy(BaseHTTPRequestHandler):
    def do_GET(self):
        wanted = self.path.startswith("/team/v1/") and self.headers["Authorization"] == "Bearer t"
        self.wfile.write(
            b"HTTP/1.0 200 OK\r\n\r\n[]" if wanted else b"HTTP/1.0 502 Bad Gateway\r\n\r\n<html>"
        )


@pytest.mark.full
def test_behind_tls_the_certificate_is_checked(tmp_path, monkeypatch):
    certificate, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    made = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=own -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*made.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Proxy) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}"
        with pytest.raises(UserError, match="SSL_CERT_FILE"):
            ApiClient(Remote(f"{url}/team", "t")).get("/tickets")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert ApiClient(Remote(f"{url}/team", "t")).get("/tickets") == []
        with pytest.raises(UserError, match="answered 502, not as a gateway does"):
            ApiClient(Remote(url, "t")).get("/tickets")
        server.shutdown()


@pytest.mark.parametrize("url", ["https://a.example/x/", " https://a.example/x/v1\n"])
def test_a_url_and_a_token_as_people_paste_them(url):
    assert remote_of(url, "\ufeffsecret\r\n") == Remote("https://a.example/x", "secret")


@pytest.mark.parametrize(
    ("url", "token", "words"),
    [
        ("a.example:8790", "t", "such as https://"),
        ("http://a.example:port", "t", "such as https://"),
        ("http://a.example/#pass=hidden", "t", "such as https://"),
        ("http://a.example", None, "THREADWORK_TOKEN"),
        ("http://a.example", "hidden\nhidden", "copy it again"),
    ],
)
def test_what_cannot_work_is_named_and_no_secret_is_repeated(url, token, words):
    with pytest.raises(UserError, match=words) as caught:
        remote_of(url, token)
    assert "hidden" not in str(caught.value)
