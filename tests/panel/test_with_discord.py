"""What the operator sees of a Discord server in real Chromium, and what the people there see of the operator."""

import re
from datetime import timedelta

import pytest
from playwright.async_api import expect
from sqlmodel import update

from schemas.base import utcnow
from store import ledger
from store.tables import TicketLinkRow
from tests.discord.conftest import deploy, discord  # noqa: F401
from tests.discord.team import AGENTS, BOUND, reasons, start_session, unbound
from tests.harness.ports import free_port
from tests.harness.waiting import eventually
from tests.panel.browser import operating, search

pytestmark = pytest.mark.full


async def why(page, message, language="en"):
    await page.goto(f"/why?id=discord:default:{message.id}&lang={language}")
    return page.locator("#why")


async def test_a_bound_thread_from_its_follow_up_to_after_its_unbinding(discord, deploy, tmp_path):  # noqa: F811
    only_alice = {"main": AGENTS["main"] | {"allowFrom": [discord.alice.id]}}
    rules = {"rules": [{"id": "red-main", "when": "CI fails", "scope": "Mend it"}]}
    listed = [discord.alice.id, "bob"]
    terms = BOUND | {"idleHours": 2}
    s = await deploy(
        {"agents": only_alice, "policy": rules}, threadBindings=terms, allowFrom=listed, guests="quiet"
    )
    thread = await start_session(discord, s)
    [ticket] = s.tickets()
    async with operating(s, tmp_path) as (page, _):
        await page.goto("/bindings")
        row = page.locator("#list > li")
        link = row.get_by_role("link", name=f"#general / {thread.name}")
        await expect(link).to_have_attribute("href", re.compile(f"/channels/.*/{thread.id}"))
        await expect(row).to_contain_text(re.compile(r"1 h 5\d min left\s+until .* UTC, if it stays quiet"))

        await page.goto("/policy")
        await expect(page.locator("#caution-2")).to_contain_text(
            "“bob” in channels.discord.allowFrom matches nobody"
        )

        said = "say as you asked\n" + "and more " * 150 + "to the end"
        await page.goto(f"/tickets/{ticket.id}")
        await page.get_by_label("Follow up").fill(said)
        await page.get_by_role("button", name="Send").click()
        echo = await discord.wait_for_post(
            thread, "operator wrote in the panel:\n> say as you asked\n> and more"
        )
        assert echo.content.endswith("to the end")
        await expect(page.locator(".is-trigger").last).to_contain_text("to the end")
        await expect(page.locator("#talk")).not_to_contain_text("wrote in the panel")

        guest = discord.post(discord.bob, thread, "say from a guest")
        await reasons(s, guest)
        await expect(await why(page, guest)).to_contain_text(
            f"add {discord.bob.id} to channels.discord.allowFrom"
        )
        await expect(page.locator("#why")).not_to_contain_text("admission")
        await search(page, "/triggers", "general guest")
        await expect(page.locator("#list .title")).to_have_text(["say from a guest"])

        await page.goto("/bindings")
        page.once("dialog", lambda dialog: dialog.accept())
        await page.get_by_role("button", name="Unbind").click()
        await expect(page.locator("#outcome")).to_contain_text("no longer bound")
        await unbound(s, thread)
        await page.locator("#outcome").get_by_role("link", name="Why").click()
        await expect(page.locator("#why")).to_contain_text(re.compile("may give commands.*carried out", re.S))
        await expect(page.locator("#why")).not_to_contain_text(re.compile("may not|did not let"))

        late = discord.post(discord.alice, thread, "say are you there")
        await reasons(s, late)
        await expect(await why(page, late)).to_contain_text("“turns” was unbound from this thread at")
        await expect(page.locator("#why")).not_to_contain_text("assessor")

        elsewhere = discord.add_channel("incidents")
        discord.deny(elsewhere, "send_messages", "create_public_threads")
        refused = discord.mention(discord.alice, elsewhere, "say hello")
        await eventually(lambda: s.store.read_now(ledger.undelivered, 1))
        told = await why(page, refused, "zh")
        await expect(told).to_contain_text("机器人在 #incidents 缺少权限；请在那里授予它“发送消息”")  # noqa: RUF001
        await expect(told).not_to_contain_text(re.compile("<#|permission"))

    doctor = (await s.cli("doctor")).stdout
    assert "red-main can match nothing" in doctor and len(re.findall("bob.*matches nobody", doctor)) == 1


@pytest.mark.one_gateway("the link names one port")
async def test_the_status_links_to_a_page_that_opens_nothing_else(discord, deploy, tmp_path):  # noqa: F811
    port = free_port()
    http = {"port": port, "publicUrl": f"http://127.0.0.1:{port}/"}
    s = await deploy({"http": http, "session": {"statusAfterSeconds": 0.01}})
    other = await s.ask("say not for the chat")
    discord.mention(discord.alice, discord.general, f"narrate Looking; pause {tmp_path}/go; say All done")
    status = await discord.wait_for_post(discord.general, "Follow along")
    [link] = re.findall(r"http://[\w.:/-]+", status.content)
    async with operating(s, tmp_path) as (_, watched):
        page = await (await watched.context()).new_page()
        await page.goto(link)
        await expect(page.locator(".transcript")).to_contain_text("Looking")
        (tmp_path / "go").touch()
        await expect(page.locator(".is-write").last).to_contain_text("All done")
        await expect(page.locator("form[method=post]")).to_have_count(0)
        links = await page.locator("a").evaluate_all("(all) => all.map((it) => it.href)")
        assert all(it.startswith((link, f"{watched.url}/glossary")) for it in links)
        for path in ("/", f"/tickets/{other.ticket_id}", f"/tickets/{s.tickets()[-1].id}", "/v1/tickets"):
            assert (await page.request.get(path)).status == 401
        assert (await page.request.post("/signin", form={"secret": link.rpartition("/")[2]})).status == 401

        expired = update(TicketLinkRow).values(expires_at=utcnow() - timedelta(seconds=1))
        s.store.write_now(lambda session: session.exec(expired))
        await page.reload()
        await expect(page.get_by_role("alert")).to_contain_text("This link has expired")
