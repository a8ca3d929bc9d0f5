"""The panel of a whole deployment, in real Chromium."""

import re

import pytest
from playwright.async_api import expect

from gateway.http.token import find_token
from gateway.http.wire import base_url
from panel.access import sign_in_link
from tests.agents.scripted_acp import COMMAND, call
from tests.harness.waiting import PATIENCE_SECONDS, eventually
from tests.panel.browser import chromium

NOTE_VIOLATIONS = "addEventListener('securitypolicyviolation', (e) => violated(e.violatedDirective))"
BACKGROUND = "getComputedStyle(document.body).backgroundColor"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


async def tab_to(page, target):
    for _ in range(40):
        await page.keyboard.press("Tab")
        if await target.evaluate("(element) => element === document.activeElement"):
            return
    raise AssertionError(f"The keyboard does not reach {target}")


async def brightness(page, scheme):
    await page.emulate_media(color_scheme=scheme)
    return max(map(int, re.findall(r"\d+", await page.evaluate(BACKGROUND))))


@pytest.mark.full
async def test_an_operator_works_by_keyboard_while_the_page_updates(stack, tmp_path):
    s = await stack({"agents": {"main": {"executor": "acp", "command": COMMAND}}})
    url, violations, errors, requests = base_url(s.deployment.settings.http), [], [], []
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    async with chromium(tmp_path) as browser:
        page = await browser.new_page()
        page.set_default_timeout(PATIENCE_SECONDS * 1000)
        await page.expose_function("violated", lambda directive: violations.append(directive))
        await page.add_init_script(NOTE_VIOLATIONS)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(f"{request.url} {request.headers.get('referer')}"))
        keys = page.keyboard

        await page.goto(sign_in_link(url, find_token(s.deployment)))
        await expect(page.get_by_text("Nothing needs you.")).to_be_visible()
        assert page.url == f"{url}/" and await page.evaluate("document.cookie") == ""

        await tab_to(page, page.get_by_role("link", name="Start a Ticket"))
        await keys.press("Enter")
        await expect(page.get_by_label("What should the agent do?")).to_be_focused()
        await page.wait_for_load_state()
        await keys.insert_text(call("ask", question="<b>Which</b> " + "w" * 200, choices=["one", "two"]))
        await keys.press("Control+Enter")
        await expect(page.locator("#attention")).to_contain_text("<b>Which</b>")
        ticket_url = page.url

        # Another question comes in above a half-typed answer.
        await page.goto(url)
        draft = page.locator(f"#needs-{s.tickets()[0].id}").get_by_label("Your answer")
        await tab_to(page, draft)
        await keys.type("say half")
        await s.post(call("ask", question="And this?"))
        await expect(page.get_by_text("And this?", exact=True)).to_be_visible()
        await expect(draft).to_be_focused()
        await keys.type(" done/?")
        await expect(draft).to_have_value("say half done/?")

        assert await brightness(page, "dark") < 60 < 200 < await brightness(page, "light")
        await page.set_viewport_size({"width": 360, "height": 740})
        assert await page.evaluate(OVERFLOW) == 0
        await keys.press("Control+Enter")
        await expect(page.locator(".is-write").last).to_contain_text("half done/?")
        await expect(page.locator("#attention")).to_have_count(0)

        page.once("dialog", lambda dialog: dialog.accept())
        await tab_to(page, page.get_by_role("button", name="Stop"))
        await keys.press("Enter")
        await eventually(lambda: s.tickets()[0].phase == "stopped")
        await expect(page.locator("#outcome")).to_contain_text("for good")

        for address in (
            ticket_url,
            *(f"{url}/{name}" for name in ("triggers", "policy", "bindings", "tickets")),
        ):
            await page.goto(address)
            assert await page.evaluate(OVERFLOW) == 0, address
        await keys.press("?")
        await expect(page.get_by_role("dialog")).to_contain_text("待人工决定")
        await keys.press("Escape")
        await keys.press("/")
        await expect(page.get_by_role("searchbox")).to_be_focused()

        await expect(page.get_by_text("No worker answers")).to_be_hidden()
        await s.worker.stop()
        await page.reload()
        await expect(page.get_by_text("No worker answers")).to_be_visible()
        await s.gateway.stop()
        await expect(page.get_by_text("This page is not being updated")).to_be_visible()
        assert violations == errors == []
        assert all(line.startswith(url) and "pass=" not in line for line in requests)
        await page.evaluate("document.body.setAttribute('style', 'color: red')")  # so a violation would show
        await eventually(lambda: violations)
