"""The real Temporal UI, in a browser, reads an encrypted history through the address that `codec` prints."""

import pytest
from playwright.async_api import expect

from tests.app.dev import Dev
from tests.harness.waiting import PATIENCE_SECONDS
from tests.panel.browser import chromium

pytestmark = [pytest.mark.full, pytest.mark.timeout(400)]

PATIENCE_MS = PATIENCE_SECONDS * 1000


async def test_the_temporal_ui_is_readable_with_the_codecs_address_and_not_without(tmp_path):
    with Dev(tmp_path) as dev:
        config = tmp_path / "threadwork.yaml"
        config.write_text(
            config.read_text().replace("temporal: {", f"temporal: {{encryptionKey: {'a' * 64}, ")
        )
        await dev.start()
        assert await dev.ask("--thread", "ui", "echo zebra") == "zebra\n"
        address = (await dev.run("codec")).stdout.strip()
        async with chromium(tmp_path) as browser:
            page = await browser.new_page()
            page.set_default_timeout(PATIENCE_MS)
            await page.goto(f"http://127.0.0.1:{dev.ui_port}/namespaces/default/workflows")
            await page.get_by_role("link", name="ticket/").first.click()
            await expect(page.locator("body")).to_contain_text("encryption-key-id", timeout=PATIENCE_MS)
            assert "zebra" not in await page.content()

            await page.get_by_test_id("data-encoder-status").first.click()
            await page.get_by_text("Use my browser setting").click()
            await page.get_by_placeholder("Paste your endpoint here").fill(address)
            await page.get_by_role("button", name="Apply").first.click()
            await page.reload()
            await expect(page.locator("body")).to_contain_text("Deliver reply: zebra", timeout=PATIENCE_MS)
