"""The panel of a whole deployment, in real Chromium."""

import re

import pytest
from playwright.async_api import expect

from tests.agents.scripted_acp import COMMAND, call
from tests.harness.waiting import eventually
from tests.loopback.git import LoopbackGit
from tests.panel.browser import OVERFLOW, barriers, operating, tab_to

pytestmark = pytest.mark.full

BACKGROUND = "getComputedStyle(document.body).backgroundColor"
SCRIPTED, SHELL = {"executor": "acp", "command": COMMAND}, {"executor": "command", "command": ["sh"]}


async def brightness(page, scheme):
    await page.emulate_media(color_scheme=scheme)
    return max(map(int, re.findall(r"\d+", await page.evaluate(BACKGROUND))))


async def test_an_operator_works_by_keyboard_while_the_page_updates(stack, tmp_path):
    s = await stack({"agents": {"main": SCRIPTED}})
    async with operating(s, tmp_path) as (page, watched):
        url, keys = watched.url, page.keyboard
        await expect(page.get_by_text("Nothing needs you.")).to_be_visible()
        assert page.url == f"{url}/" and await page.evaluate("document.cookie") == ""

        await tab_to(page, page.get_by_role("link", name="Start a Ticket"))
        await keys.press("Enter")
        await expect(page.get_by_label("What should the agent do?")).to_be_focused()
        await page.wait_for_load_state()
        await keys.insert_text(call("ask", question="<b>Which</b> " + "w" * 200, choices=["one", "two"]))
        await keys.press("Control+Enter")
        await expect(page.locator(".is-write")).to_contain_text("<b>Which</b>")
        await expect(page.locator("#attention").get_by_role("button")).to_have_text(["one", "two"])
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
        await page.set_viewport_size({"width": 320, "height": 740})
        assert await page.evaluate(OVERFLOW) == 0
        await keys.press("Control+Enter")
        await expect(page.locator(".is-write").last).to_contain_text("half done/?")
        await expect(page.locator("#attention")).to_have_count(0)

        page.once("dialog", lambda dialog: dialog.accept())
        await tab_to(page, page.get_by_role("button", name="Withdraw"))
        await keys.press("Enter")
        await eventually(lambda: s.tickets()[0].phase == "stopped")
        await expect(page.locator("#outcome")).to_contain_text("for good")
        await expect(page.locator("#heading .badge")).to_have_text("done")  # as it ended
        await expect(page.locator("#mandate .badge")).to_have_text("withdrawn")

        # The box is still there, and starts a Ticket that is told of this one.
        await page.get_by_label("Follow up").fill("prompt")
        await page.get_by_role("button", name="Start a new Ticket").click()
        await expect(page.locator("#heading h1")).to_have_text("prompt")
        await expect(page.locator(".is-write").last).to_contain_text("half done/?")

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
        watched.check()
        await page.evaluate("document.body.setAttribute('style', 'color: red')")  # so a violation would show
        await eventually(lambda: watched.faults)
        watched.faults.clear()


async def test_a_request_outlives_an_outage_and_its_work_is_followed_and_reviewed(stack, tmp_path):
    remotes = {name: str(LoopbackGit(tmp_path, name).path) for name in ("web", "api")}
    agents = {
        "main": SHELL,
        "coder": SCRIPTED | {"permissions": "ask"},
        "choosy": SCRIPTED | {"models": ["small", "large"]},
    }
    s = await stack({"agents": agents, "repos": remotes})
    task = f"narrate Looking first; pause {tmp_path}/go; sh cat .attachments/*-notes.txt > copied; permission"
    async with operating(s, tmp_path) as (page, _):
        await page.get_by_role("link", name="Start a Ticket").click()
        await page.evaluate("navigator.serviceWorker.ready")
        await page.get_by_label("What should the agent do?").fill(task)
        await expect(page.locator("#model optgroup")).to_be_disabled()  # they are not the default agent's
        for label, choice in (("Agent", "coder"), ("Repository", "api")):
            await page.get_by_label(label, exact=True).select_option(choice)

        await s.gateway.stop()
        await page.get_by_role("button", name="Start").click()
        await expect(page.locator("#unsent")).to_contain_text("Threadwork does not answer")
        await expect(page.get_by_label("What should the agent do?")).to_have_value(task)
        await page.go_back()
        await page.reload()
        await expect(page.get_by_role("alert")).to_contain_text("Threadwork does not answer")
        await expect(page.get_by_text(task)).to_be_visible()
        await s.gateway.start()
        await page.get_by_role("link", name="Start a Ticket").click()
        await expect(page.get_by_label("What should the agent do?")).to_have_value(task)
        await expect(page.get_by_label("Repository")).to_have_value("api")

        file = {"name": "notes.txt", "mimeType": "text/plain", "buffer": "第一行\n".encode()}
        await page.get_by_label("Attachments").set_input_files([file] * 11)
        await page.get_by_role("button", name="Start").click()
        await expect(page.locator("#unsent")).to_contain_text("at most 10 files")
        await page.get_by_label("Attachments").set_input_files(file)
        await page.get_by_role("button", name="Start").click()

        turn = page.locator(".is-assignment details")
        await expect(turn.get_by_text("Looking first")).to_be_visible()
        [ticket] = s.tickets()
        assert (ticket.agent.id, ticket.mandate.repo) == ("coder", "api")
        (tmp_path / "go").touch()
        await page.locator("#attention").get_by_role("button", name="Allow once").click()
        await expect(page.locator(".is-write").last).to_contain_text("allowed")
        await expect(turn).to_have_count(1)
        await expect(turn).not_to_have_attribute("open", "")

        await page.get_by_role("link", name="1 file, +1").click()
        await expect(page.locator(".file")).to_contain_text(re.compile(r"copied.*\+第一行", re.S))
        await expect(page.locator("#checkout-1")).to_contain_text(f"threadwork checkout {ticket.id}")

        await page.goto("/tickets/new")
        await expect(page.get_by_label("What should the agent do?")).to_have_value("")
        await page.get_by_label("What should the agent do?").fill("echo FIRST ERROR; seq 400; exit 2")
        await page.get_by_label("Repository").select_option("none")
        await page.get_by_role("button", name="Start").click()
        await expect(page.locator("#heading .badge")).to_have_text("failed")
        await expect(turn).to_have_attribute("open", "")
        whole = "\n".join(["FIRST ERROR", *map(str, range(1, 401))])
        assert (await turn.locator("pre").inner_text()).strip() == whole
        assert await barriers(page) == []

        await page.goto("/tickets/new")
        await page.get_by_label("What should the agent do?").fill("say hello")
        for label, choice in (("Agent", "choosy"), ("Repository", "none"), ("Model", "large")):
            await page.get_by_label(label, exact=True).select_option(choice)
        await page.get_by_role("button", name="Start").click()
        await expect(page.locator("#mandate")).to_contain_text(re.compile(r"Model\s*large"))


async def test_the_config_that_is_really_in_force(stack, tmp_path):
    rule = {"id": "red-main", "when": "CI fails", "scope": "Mend it"}
    s = await stack({"policy": {"acceptMode": "auto", "rules": [rule]}})
    first, saved = s.deployment.settings.current_policy.version, s.config_path.read_text()
    async with operating(s, tmp_path) as (page, _):
        await page.goto("/policy")
        await expect(page.locator("#caution-1")).to_contain_text("red-main can match nothing")
        await expect(page.locator("#rule-red-main")).to_contain_text("no effect")

        banner = page.locator(".banner.config")
        s.config_path.write_text(saved.replace("acceptMode: auto", "acceptMode: always"))
        await expect(banner).to_contain_text(
            re.compile(f"refused.*{first} stays in force.*acceptMode.*worker on", re.S)
        )
        assert await barriers(page) == []

        s.configure({"agents": {"main": SHELL, "second": SHELL}})
        second = s.deployment.settings.current_policy.version
        await expect(banner).to_have_count(1)
        await expect(banner).to_contain_text(
            re.compile(f"restart.*{second}.*except.*{first}.*agents.second", re.S)
        )
        await expect(page.locator("li", has_text="agents.second").last).to_contain_text("after a restart")
        await s.gateway.restart()
        await expect(banner.locator(".dim")).to_have_text(re.compile(r"^worker on \S+$"))
        await s.worker.restart()
        await expect(banner).to_have_count(0)

        await page.context.clear_cookies()
        link = (await s.cli("panel")).stdout.strip()
        await page.goto(link)
        await expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
