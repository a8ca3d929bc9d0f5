"""Feishu's own SDK, unmodified, against the loopback server: so that is not only our reading of the protocol."""

import asyncio
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.agents.install import TOOLS
from tests.harness.processes import Child, clean_environment

VERSION = "1.7.5"


def installed():
    """In a folder of its own, since it would hold back the project's libraries."""
    folder = TOOLS / f"lark-oapi-{VERSION}"
    if not folder.exists():
        TOOLS.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=TOOLS) as scratch:
            partial = Path(scratch, "install")
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", partial]
            subprocess.run([*pip, f"lark-oapi=={VERSION}"], check=True)
            partial.rename(folder)
    return folder


@pytest.mark.full
async def test_the_official_client_reads_and_writes_as_threadwork_does(feishu, tmp_path):
    alice, bob, bot, general = feishu.alice, feishu.bob, feishu.bot, feishu.general
    env = clean_environment(tmp_path, PYTHONPATH=str(await asyncio.to_thread(installed)))
    script = Path(__file__).with_name("official_client.py")
    command = [sys.executable, "-S", script, feishu.url, bot.app_id, feishu.secret]
    client = Child(command, log=tmp_path / "client.log", env=env, cwd=tmp_path)
    try:
        await client.until(lambda: feishu.pings, "it has pinged")
        feishu.part_bytes = 200
        request = feishu.mention(alice, general, "你好")
        await client.until(
            lambda: feishu.pushes[0].acknowledged or "ERROR" in client.output(), "it has answered"
        )
        assert feishu.pushes[0].acknowledged, client.output()
        feishu.recall(request)
        await client.until(lambda: f"recalled {request.id}" in client.output(), "it has heard of the recall")
    finally:
        client.kill()

    [line] = (line for line in client.output().splitlines() if line.startswith("read "))
    answer, _ = feishu.posts()
    assert json.loads(line.removeprefix("read ")) == {
        "event": [alice.id, "group", "@_user_1 你好"],
        "mentions": [bot.id, bot.id],
        "replies": [answer.id, answer.id],
        "topic": [[answer.id, request.id, bot.app_id, "app"], [request.id, None, alice.id, "user"]],
        "history": ["file", "text"],
        "file": "bytes",
        "chats": [general.id],
        "mode": "group",
        "members": {alice.id: "Alice", bob.id: "Bob"},
        "refusal": 230001,
    }
    assert request.reactions == {"OnIt"}
