"""The panel over a store alone, and an operator who uses its forms as a browser would."""

import asyncio
from contextlib import asynccontextmanager, contextmanager
from html.parser import HTMLParser

import httpx
import uvicorn

from panel.app import create_panel
from panel.wiring import Wiring
from schemas.deployment import Deployment
from schemas.masking import Masker
from schemas.ports import InboxUnavailable
from schemas.settings.root import Settings
from tests.harness.ports import free_port
from tests.harness.waiting import PATIENCE_SECONDS, eventually
from tests.panel.seed import CONFIG, DISCORD, GITHUB
from threadwork.policy_text import difference_lines, settings_of
from threadwork.storage import open_store

TOKEN = "the-operators-token"


class NoTemporal:
    async def submit(self, _):
        raise InboxUnavailable("Temporal did not answer.")


@contextmanager
def wired(directory, inbox=None, **config):
    deployment = Deployment(Settings.model_validate(CONFIG | config), directory, Masker([TOKEN]))
    store, away = open_store(deployment), NoTemporal()
    try:
        yield Wiring(
            deployment,
            store,
            away if inbox is None else inbox,
            TOKEN,
            (DISCORD, GITHUB),
            away.submit,
            settings_of,
            difference_lines,
            CONFIG["temporal"]["uiUrl"],
        )
    finally:
        store.close()


@asynccontextmanager
async def serving(wiring):
    """Gives its address."""
    port = free_port()
    server = uvicorn.Server(
        uvicorn.Config(
            create_panel(wiring), port=port, log_config=None, access_log=False, lifespan="off", ws="none"
        )
    )
    task = asyncio.create_task(server.serve())
    try:
        await eventually(lambda: server.started)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.should_exit = True
        await task


class Page(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.status, self.url, self.tags, self.forms, self.text = (
            response.status_code,
            response.url,
            [],
            [],
            "",
        )
        self.feed(response.text.partition("<dialog")[0])  # without the glossary
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.append((tag, attributes))
        self.text += " " * (tag == "br")
        if tag == "form":
            self.forms.append((attributes.get("action"), {}))
        elif attributes.get("type") == "hidden":
            self.forms[-1][1][attributes["name"]] = attributes["value"]

    def handle_data(self, data):
        self.text += data

    def links(self, **wanted):
        return [it["href"] for tag, it in self.tags if tag == "a" and wanted.items() <= it.items()]

    def form(self, ending):
        return next(form for form in self.forms if form[0].endswith(ending))


class Operator(httpx.AsyncClient):
    def __init__(self, base_url="http://127.0.0.1", **options):
        super().__init__(
            base_url=base_url, trust_env=False, verify=False, timeout=PATIENCE_SECONDS, **options
        )

    async def sign_in(self, secret=TOKEN, **fields):
        return await self.post("/signin", data={"secret": secret, **fields})

    async def open(self, path, **options):
        return Page(await self.get(path, follow_redirects=True, **options))

    async def submit(self, form, **typed):
        return Page(await self.post(form[0], data=form[1] | typed, follow_redirects=True))

    async def sees(self, path, words):
        async def look():
            page = await self.open(path)
            return page if words in page.text else None

        return await eventually(look, f"{words!r} on {path}")
