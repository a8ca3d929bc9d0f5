"""The Chromium on PATH, kept to loopback."""

import shutil
from contextlib import asynccontextmanager
from functools import cache

from playwright.async_api import async_playwright, expect

from gateway.http.token import find_token
from gateway.http.wire import base_url
from panel.access import sign_in_link
from tests.agents.install import node_modules
from tests.harness.processes import clean_environment
from tests.harness.waiting import PATIENCE_SECONDS

AXE_VERSION = "4.14.1"
NOTE_VIOLATIONS = "addEventListener('securitypolicyviolation', (e) => violated(e.violatedDirective));"
HURRY = "{ const wait = setTimeout; window.setTimeout = (then, ms) => wait(then, ms / 5); }"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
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


class Watched:
    """Opens pages that refresh quickly, and notes what no page may do."""

    def __init__(self, browser, url):
        self.browser, self.url, self.faults, self.requests = browser, url, [], []
        expect.set_options(timeout=PATIENCE_SECONDS * 1000)

    async def context(self, **options):
        context = await self.browser.new_context(base_url=self.url, **options)
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        await context.expose_function("violated", lambda directive: self.faults.append(directive))
        await context.add_init_script(NOTE_VIOLATIONS + HURRY)
        context.on("weberror", lambda error: self.faults.append(error.error))
        context.on("request", lambda it: self.requests.append(f"{it.url} {it.headers.get('referer')}"))
        return context

    async def signed_in(self, token, **options):
        page = await (await self.context(**options)).new_page()
        await page.goto(sign_in_link(self.url, token))
        await expect(page.locator("#needs")).to_be_visible()
        return page

    def check(self):
        assert self.faults == []
        assert [it for it in self.requests if not it.startswith(self.url) or "pass=" in it] == []


@asynccontextmanager
async def operating(s, home):
    """The operator's page on a stack's panel, and its Watched."""
    async with chromium(home) as browser:
        watched = Watched(browser, base_url(s.deployment.settings.http))
        yield await watched.signed_in(find_token(s.deployment)), watched
        watched.check()


async def refreshed(page):
    """Once the page has taken in what the store holds now. The first answer may be to an earlier request."""
    for _ in range(3):
        await page.wait_for_event("requestfinished", lambda it: "threadwork-language" in it.headers)


async def tab_to(page, target):
    for _ in range(120):
        await page.keyboard.press("Tab")
        if await target.evaluate("(element) => element === document.activeElement"):
            return
    raise AssertionError(f"The keyboard does not reach {target}")


async def search(page, path, words):
    """Gives the titles found."""
    await page.goto(path)
    await page.get_by_role("searchbox").focus()
    await page.keyboard.insert_text(words)
    async with page.expect_navigation():
        await page.keyboard.press("Enter")
    return await page.locator("#list .title").all_inner_texts()


@cache
def _axe():
    return (node_modules("axe-core", "axe-core", AXE_VERSION) / "axe-core" / "axe.min.js").read_text()


async def barriers(page):
    """What axe-core finds serious or critical, and any scrolling sideways."""
    await page.evaluate(f"() => {{ {_axe()} }}")
    violations = await page.evaluate("axe.run({resultTypes: ['violations']}).then((it) => it.violations)")
    serious = [it for it in violations if it["impact"] in ("serious", "critical")]
    found = [f"{it['id']}: {node['html'][:150]}" for it in serious for node in it["nodes"][:3]]
    return found + ["it scrolls sideways"] * bool(await page.evaluate(OVERFLOW))
