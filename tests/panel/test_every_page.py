"""The panel over a seeded store, in one real Chromium. With PANEL_SCREENSHOTS=DIR it also saves each page."""

import os
import re
import time
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
import pytest_asyncio
from playwright.async_api import expect

from panel.access import LIFETIME_SECONDS, sign_in_link
from panel.render import trigger_path
from schemas.report import Report
from schemas.ticket import Input
from store import browse, ledger, spend, tickets
from tests.panel.browser import Watched, barriers, chromium, refreshed, search, tab_to
from tests.panel.rig import TOKEN, serving, wired
from tests.panel.seed import Seeder, seed
from tests.panel.showcase import showcase

pytestmark = [pytest.mark.full, pytest.mark.asyncio(loop_scope="module")]

WIDE, NARROW = {"width": 1280, "height": 720}, {"width": 320, "height": 640}
LOCALES = {"en": "en-US", "zh": "zh-CN"}
SCREENSHOTS = os.environ.get("PANEL_SCREENSHOTS")
HAN = re.compile("[一-鿿]")


class Submitted(list):
    async def submit(self, triggers):
        self += triggers


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser(tmp_path_factory):
    async with chromium(tmp_path_factory.mktemp("chromium")) as browser:
        yield browser


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def site(browser, tmp_path_factory):
    """For the tests that change nothing."""
    with wired(tmp_path_factory.mktemp("panel")) as wiring:
        team = wiring.store.write_now(seed, wiring.deployment.settings, days=14, a_day=4)
        shown = wiring.store.write_now(showcase, wiring.deployment.settings)
        async with serving(wiring) as url:
            watched = Watched(browser, url)
            yield SimpleNamespace(**vars(team), **vars(shown), store=wiring.store, watched=watched)


@pytest_asyncio.fixture(loop_scope="module")
async def page(site):
    page = await site.watched.signed_in(TOKEN, viewport=WIDE, timezone_id="Asia/Tokyo")
    yield page
    await page.context.close()
    site.watched.check()


@pytest_asyncio.fixture(loop_scope="module")
async def failing(browser, tmp_path):
    """A panel of its own, whose Tickets fail when the test says."""
    submitted = Submitted()
    with wired(tmp_path, inbox=submitted) as wiring:

        def fail(session, number):
            s = Seeder(session, wiring.deployment.settings)
            s.count = 10 * number
            trigger = s.trigger(f"Job {number}", 500 - number)
            report = Report(kind="failed", text="Disk full.")
            return s.ticket(trigger, "ended", report, retryable=[Input(id=trigger.id)])

        def work(session):
            s = Seeder(session, wiring.deployment.settings)
            s.ticket(s.trigger("Still at it", 1), "working")

        wiring.store.write_now(work)
        async with serving(wiring) as url:
            watched = Watched(browser, url)
            page = await watched.signed_in(TOKEN, viewport=WIDE)
            store = wiring.store
            yield SimpleNamespace(
                page=page, store=store, submitted=submitted, fail=lambda n: store.write_now(fail, n)
            )
            await page.context.close()
            watched.check()


def pages_of(site):
    ticket = f"/tickets/{site.ticket.id}"
    [lost] = site.store.read_now(ledger.undelivered, 1)
    lists = (
        "tickets",
        "triggers",
        "sources",
        "policy",
        "bindings",
        "jobs",
        "notes",
        "spend",
        "writes",
        "glossary",
    )
    return {name: f"/{name}" for name in lists} | {
        "overview": "/",
        "new": "/tickets/new",
        "ticket": ticket,
        "asking": f"/tickets/{site.asking.id}",
        "turn": f"{ticket}/turns/1",
        "changes": f"{ticket}/changes",
        "shared": site.shared,
        "unborn": "/tickets/tnotstartedaa",
        "unheard": "/triggers?q=absent",
        "why": trigger_path(site.ticket.request.id),
        "write": f"/writes/{lost.id}",
        "refused": "/nowhere",
        "away": "/static/away.html",
        "signin": "/signin",
    }


LOOKS = [("light", "en", WIDE), ("dark", "zh", NARROW)]
MORE_LOOKS = [("dark", "en", WIDE), ("light", "zh", WIDE), ("dark", "zh", WIDE), ("light", "en", NARROW)]


@pytest.mark.timeout(600)
@pytest.mark.parametrize(("theme", "language", "size"), LOOKS + MORE_LOOKS * bool(SCREENSHOTS))
async def test_every_page_passes_axe_and_fits(site, theme, language, size):
    page = await site.watched.signed_in(TOKEN, color_scheme=theme, locale=LOCALES[language], viewport=size)
    await page.add_init_script(
        "window.setInterval = () => {}; Object.defineProperty(document, 'hidden', {value: true})"
    )
    found = {}
    for name, path in pages_of(site).items():
        if name == "signin":
            await page.context.clear_cookies()
        await page.goto(path)
        found[name] = await barriers(page)
        if SCREENSHOTS:
            file = Path(SCREENSHOTS, f"{name}-{theme}-{language}-{size['width']}.png")
            await page.screenshot(path=file, full_page=True)
    assert {name: problems for name, problems in found.items() if problems} == {}
    await page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    assert "button-name" in (await barriers(page))[0]  # so a finding would show
    await page.context.close()
    site.watched.check()


async def test_an_answer_is_whole_and_markdown_and_nothing_in_it_runs_or_loads(site, page):
    await page.goto(f"/tickets/{site.ticket.id}")
    answer = page.locator(".is-write .prose").first
    await expect(answer.get_by_role("heading")).to_have_text("Überprüfung of the slugs")
    await expect(answer.get_by_role("cell").last).to_have_css("text-align", "right")
    await expect(answer.locator("pre")).to_have_css("font-family", re.compile("monospace"))
    colour = "(it) => getComputedStyle(it).color"
    assert await answer.locator("pre").get_by_text("def", exact=True).evaluate(
        colour
    ) != await answer.evaluate(colour)
    links = await answer.get_by_role("link").evaluate_all("(all) => all.map((it) => it.href)")
    assert links == [f"https://example.com/{path}" for path in ("issues/7", "pull/8", "chart.png")]
    text = await answer.inner_text()
    assert len(text) > 2_000 and text.endswith("Zeppelin is the last word.")
    assert "Two causes, both" in text and "<script>alert(1)</script>" in text
    await expect(answer.locator("img, script")).to_have_count(0)

    below = await page.locator("#columns").inner_text()
    assert below.count("please fix the slugs") == 1
    assert f"as @{site.ticket.request.actor.name} said in #storefront" in below
    talk, mandate = await page.locator("#talk").bounding_box(), await page.locator("#mandate").bounding_box()
    assert mandate["x"] > talk["x"] + talk["width"] and mandate["y"] == talk["y"]


async def test_a_folded_transcript_and_the_changes_open_by_keyboard(site, page):
    await page.goto(f"/tickets/{site.ticket.id}")
    turn = page.locator(".is-assignment").first
    await expect(turn).not_to_contain_text("pytest")
    await tab_to(page, turn.locator("summary"))
    await page.keyboard.press("Enter")
    await expect(turn).to_contain_text("1 failed, 41 passed")
    await refreshed(page)
    await expect(turn.get_by_text("pytest -q")).to_be_visible()

    await tab_to(page, turn.get_by_role("link", name="1 file, +1"))
    await page.keyboard.press("Enter")
    await expect(page.locator(".file summary code")).to_have_text(["slugify/core.py"])
    await expect(page.locator(".diff .added")).to_contain_text(["11+    return re.sub"])
    await tab_to(page, page.get_by_role("link", name="All turns"))
    await page.keyboard.press("Enter")
    await expect(page.locator(".file summary code")).to_have_text(["README.md", "slugify/core.py"])
    for words in (
        f"threadwork/{site.ticket.id}",
        f"threadwork checkout {site.ticket.id}",
        "<b>README.md</b>",
    ):
        await expect(page.locator("#checkout-1")).to_contain_text(words)
    pull = page.locator("[id='pull-acme/web#8']")
    await expect(pull).to_contain_text(
        re.compile(r"open\s+Mend the slugs.*failed\s+lint.*passed\s+tests", re.S)
    )
    await expect(pull.get_by_role("link")).to_have_text(["Mend the slugs ↗", "lint ↗"])


async def test_tickets_are_found_by_any_words(site, page):
    for words in ("zeppelin", "slugs FIX please", "überprüfung", "数据库", "旧", "docs zeppelin storefront"):
        assert await search(page, "/tickets", words) == [site.ticket.label], words
    assert await search(page, "/tickets", "数旧") == []


async def test_triggers_are_found_as_a_chat_shows_them(site, page):
    for words in (
        "@Threadwork please fix the slu…",
        "@Our Threadwork please fix",
        "please fix the slugs\nin",
        "<https://example.com/shop/cart>",
        "#storefront slugs",
        "please fix the slugs " * 40,
    ):
        assert await search(page, "/triggers", words) == [site.ticket.label], words
    await search(page, "/triggers", f"<{site.ticket.request.link}>")
    await expect(page.get_by_role("heading", level=1)).to_contain_text("What became of this message")


async def test_a_message_that_was_never_read_is_explained(page):
    assert await search(page, "/triggers", "Threadwork, are you there?") == []
    for words in ("Typing the bot's name is not a mention", "listen: all in channels.discord.routes"):
        await expect(page.locator("#unheard")).to_contain_text(words)
    await page.locator("#unheard").get_by_role("link", name="Sources").click()
    discord, github = (page.locator(f"[id='source-{kind}:default']") for kind in ("discord", "github"))
    for words in ("up", "Mentions of the bot", "#storefront 2: every message", "alice 1001"):
        await expect(discord).to_contain_text(words)
    for words in ("down", "GitHub answered 502", "acme/web: only what addresses the agent"):
        await expect(github).to_contain_text(words)


async def test_a_request_that_failed_to_start_leads_to_its_cause(site, page):
    await page.goto("/triggers?fate=not_started")
    await page.locator("#list").get_by_role("link", name="Ticket", exact=True).click()
    await expect(page.locator("#unborn")).to_contain_text(
        "in #storefront; give it Create Public Threads there"
    )
    await expect(page.locator("main")).not_to_contain_text("recordDays")


async def test_lists_use_plain_words_and_names_and_page_both_ways(site, page):
    await page.goto("/triggers")
    text = await page.locator("main").inner_text()
    assert all(words in text for words in ("started work", "ignored", "passed on", "#storefront"))
    assert "It went to “please fix the slugs" in text
    assert not re.search(r"Disposition|fanned|discord:default|\bt[a-z2-7]{12}\b", text)
    look = "(it) => getComputedStyle(it).backgroundColor"
    assert len({await page.locator(f".was-{it}").first.evaluate(look) for it in ("ignored", "started")}) == 2

    total = site.store.read_now(browse.trigger_page, None).total
    await expect(page.locator("#pager")).to_have_text(re.compile(rf"^\s*{total} in all\s+Older\s*$"))
    top = await page.locator("#list > li").first.get_attribute("id")
    await page.get_by_role("link", name="Older").click()
    await expect(page.locator("#list > li").first).not_to_have_attribute("id", top)
    await page.get_by_role("link", name="Newer").click()
    await expect(page.locator("#list > li").first).to_have_attribute("id", top)

    await page.get_by_label("Any outcome").select_option("ignored")
    await page.get_by_role("button", name="Search").click()
    await expect(page.locator("#list > :not(.was-ignored)")).to_have_count(0)
    await expect(page.locator("#list")).to_contain_text("can you deploy my branch?")


async def test_a_term_leads_to_its_line_and_times_have_one_zone(site, page):
    for path in (
        f"/tickets/{site.asking.id}",
        trigger_path(site.asking.request.id),
        "/policy",
        "/jobs",
        "/bindings",
    ):
        await page.goto(path)
        assert set(re.findall(r"\d\d:\d\d(.{0,4})", await page.locator("main").inner_text())) == {" UTC"}, (
            path
        )
    await page.goto(f"/tickets/{site.asking.id}")
    await tab_to(page, page.get_by_role("link", name="Scope"))
    await page.keyboard.press("Enter")
    await expect(page.locator("#term-scope")).to_be_focused()
    await expect(page.locator("#term-scope")).to_be_in_viewport()
    assert await barriers(page) == []
    terms = await page.locator(".terms dt [lang=en]").all_inner_texts()
    assert terms == sorted(terms, key=str.lower) and len(terms) > 25


async def test_spend_jobs_and_notes(site, page):
    await page.get_by_role("link", name="Spend", exact=True).click()
    cost = sum(it.cost_usd for it in site.store.read_now(spend.of_days, 14).days.values())
    for by, names in (("sender", ("alice", "mei")), ("repo", ("web", "api", "No repository"))):
        section = page.locator(f"#by-{by}")
        costs = map(float, await section.locator("td:last-child").all_inner_texts())
        assert sum(costs) == pytest.approx(cost, abs=0.03) and await section.locator("rect").count() > 14
        for name in names:
            await expect(section.locator(".legend")).to_contain_text(name)
    await expect(page.locator("#by-day svg g")).to_have_count(14)
    await page.get_by_role("link", name="Jobs").click()
    await expect(page.locator("#list")).to_contain_text(
        re.compile(r"mei · #storefront.*Next run: \S+ 01:00 UTC", re.S)
    )
    await page.get_by_role("link", name="Notes").click()
    await expect(page.locator("main")).to_contain_text(
        re.compile("#storefront.*Tuesdays.*acme/web.*make lint", re.S)
    )


async def test_two_tabs_in_two_languages_each_stay_whole(page):
    await page.goto("/policy")
    other = await page.context.new_page()
    await other.goto("/policy")
    await other.get_by_role("link", name="中文").click()
    await expect(other.get_by_role("heading", level=1)).to_have_text("策略")
    await other.goto("/policy")
    await refreshed(page)
    assert not HAN.search(await page.locator("main").inner_text())
    await page.goto("/policy?lang=en")
    await refreshed(other)
    await expect(other.get_by_role("heading", level=1)).to_have_text("策略")


async def test_an_expired_link_says_how_to_get_a_new_one(site, monkeypatch):
    page = await (await site.watched.context()).new_page()
    then = time.time() - LIFETIME_SECONDS["link"] - 1
    with monkeypatch.context() as patch:
        patch.setattr("panel.access.time", SimpleNamespace(time=lambda: then))
        link = sign_in_link(site.watched.url, TOKEN)
    await page.goto(link)
    await expect(page.locator("#signin")).to_contain_text(
        re.compile("has expired.*run threadwork panel", re.S)
    )
    await page.goto("/signin")
    await page.get_by_label("Token").fill(TOKEN)
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
    await page.context.close()


async def test_nothing_moves_under_the_pointer_or_the_focus(failing):
    page, first = failing.page, failing.fail(1)
    retry = page.locator(f"#needs-{first.id}").get_by_role("button", name="Retry")
    await retry.hover()
    box = await retry.bounding_box()
    failing.fail(2)
    await refreshed(page)
    assert await retry.bounding_box() == pytest.approx(box, abs=1)
    async with page.expect_navigation():
        await page.mouse.down()
        await page.mouse.up()
    assert [it.command.target for it in failing.submitted] == [first.id]

    await page.mouse.move(0, 0)
    await page.goto("/")
    await retry.focus()
    box = await retry.bounding_box()
    failing.fail(3)
    await expect(page.locator("#needs")).to_contain_text("Job 3")
    await expect(page.locator("#failures .title")).to_have_text(["Job 3", "Job 2", "Job 1"])
    await expect(retry).to_be_focused()
    assert await retry.bounding_box() == pytest.approx(box, abs=1)

    # No scrolling can keep both of these in place, so the news waits.
    stop = page.get_by_role("button", name="Stop")
    await stop.hover()
    boxes = [await it.bounding_box() for it in (retry, stop)]
    failing.fail(4)
    await expect(page.locator("#held")).to_be_visible()
    assert [await it.bounding_box() for it in (retry, stop)] == boxes
    await page.locator("#held").click()
    await expect(page.locator("#needs")).to_contain_text("Job 4")


async def test_many_failures_are_counted_and_can_be_dismissed(failing):
    page, failed = failing.page, [failing.fail(number) for number in range(1, 29)]
    for size in (NARROW, WIDE):
        await page.set_viewport_size(size)
        await page.goto("/")
        await expect(page.get_by_role("link", name="Still at it")).to_be_in_viewport()
    count = page.locator("#needs .count")
    await expect(count).to_have_text("28")
    assert await barriers(page) == []

    await page.locator(f"#needs-{failed[-1].id}").get_by_role("button", name="Dismiss").click()
    await expect(count).to_have_text("27")
    await page.get_by_role("link", name="All 27 failures").click()
    for number in (1, 2):
        await page.get_by_label(f"Select “Job {number}”").check()
    await page.get_by_role("button", name="Dismiss the ticked").click()
    await expect(page.locator("#pager")).to_contain_text("25 in all")

    await page.goto("/")
    await page.evaluate("Object.defineProperty(document, 'hidden', {value: true})")
    unseen = failing.fail(29)
    await page.get_by_role("button", name="Dismiss all").click()
    await expect(page.locator("#failures .title")).to_have_text([unseen.label])
    failed[0].changed_at += timedelta(days=1)  # it was retried, and failed again
    failing.store.write_now(tickets.save, failed[0], False)
    await page.reload()
    await expect(count).to_have_text("2")
    await page.goto("/tickets?show=failed")
    await expect(page.locator("#list .badge.failed")).to_have_count(29)
    assert failing.submitted == []
