"""The Chromium on PATH, kept to loopback."""

import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright

from tests.harness.processes import clean_environment

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@asynccontextmanager
async def chromium(home, **variables):
    program = shutil.which("chromium")
    assert program, "This needs chromium on PATH; on Debian, apt-get install chromium."
    async with async_playwright() as playwright:
        environment = clean_environment(home, **variables)
        async with await playwright.chromium.launch(
            executable_path=program, args=FLAGS, env=environment
        ) as browser:
            yield browser
