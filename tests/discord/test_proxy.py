import pytest
import yarl

from gateway.proxies import proxy_for
from tests.discord.source.listening import Listener
from tests.discord.test_channel import part
from tests.discord.writing import write_side  # noqa: F401
from tests.loopback.proxy import HOST, LoopbackProxy


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"HTTPS_PROXY": "http://proxy:3128", "ALL_PROXY": "http://other"}, "http://proxy:3128"),
        ({"https_proxy": "proxy:3128"}, "http://proxy:3128"),
        ({"ALL_PROXY": "http://proxy:3128"}, "http://proxy:3128"),
        ({"HTTP_PROXY": "http://proxy:3128"}, None),
        ({"HTTPS_PROXY": "http://proxy:3128", "NO_PROXY": "localhost, .example.com"}, None),
    ],
)
def test_the_standard_variables_choose_the_proxy(monkeypatch, variables, expected):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert proxy_for("https://api.example.com/v10") == proxy_for("wss://gateway.example.com/") == expected


@pytest.mark.parametrize("behind_it", [("url", "gateway_url"), ("url",), ("gateway_url",)])
async def test_everything_goes_through_the_proxy_unless_it_is_excepted(
    discord, monkeypatch, tmp_path, behind_it
):
    async with LoopbackProxy(yarl.URL(discord.url).port) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        for name in behind_it:
            setattr(discord, name, getattr(discord, name).replace("127.0.0.1", HOST))
        listener, channel = Listener(discord, tmp_path), discord.connector().channel()
        thread = discord.start_thread(discord.alice, discord.general)
        try:
            await listener.start()
            asked = await listener.trigger(discord.mention(discord.alice, thread, "go", files={"a": b"abc"}))
        finally:
            await listener.stop()
            listener.store.close()
        await channel.download(asked.attachments[0], tmp_path / "a")
        for persona in (False, True):
            await channel.send(part(discord.address(thread, persona=persona)))
    assert (tmp_path / "a").read_bytes() == b"abc"
    assert [bool(post.webhook_id) for post in discord.posts()] == [False, True]
