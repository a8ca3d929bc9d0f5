"""Reaching PostgreSQL, losing it, and the queries that differ on it."""

import signal
import sys
from contextlib import closing

import httpx
import pytest

from panel.app import create_panel
from panel.render import trigger_path
from schemas.base import utcnow
from schemas.deployment import Deployment
from schemas.mandate import Actor
from schemas.masking import Masker
from schemas.settings.root import Settings
from store import browse, indexing, positions, usage
from store.db import Store, StoreUnavailable, hold
from tests.harness.ports import free_port
from tests.harness.postgres import PASSWORD, ROLE
from tests.panel.rig import Operator, wired
from tests.panel.seed import CONFIG, DISCORD, Seeder, seed
from tests.panel.test_pages import PAGES
from threadwork.errors import UserError
from threadwork.runtime import open_runtime
from threadwork.storage import open_store


def deployment_on(url, directory):
    return Deployment(Settings.model_validate({"store": {"url": url}}), directory, Masker(()))


def refusal(url, directory):
    with pytest.raises(UserError) as raised:
        open_store(deployment_on(url, directory))
    assert "horse" not in str(raised.value) and "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(
    "url",
    [
        f"mysql://me:{PASSWORD}@127.0.0.1/db",
        "postgresql://me:correct@horse@127.0.0.1/db",
        "postgresql://me:correct-horse/db",
        f"host=127.0.0.1 password={PASSWORD}",
    ],
)
def test_a_url_that_cannot_work_is_refused_without_being_quoted(url, tmp_path):
    assert "is not a SQLite or PostgreSQL URL" in refusal(url, tmp_path)


def test_a_missing_driver_or_server_is_named(tmp_path, monkeypatch):
    url = f"postgres://me:{PASSWORD}@127.0.0.1:{free_port()}/db"
    assert "Connection refused. Check store.url" in refusal(url, tmp_path)
    monkeypatch.delitem(sys.modules, "store.postgres")
    monkeypatch.setitem(sys.modules, "psycopg", None)
    assert "pip install '.[postgres]'" in refusal(url, tmp_path)


async def test_a_store_that_is_locked_at_start_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("store.sqlite.BUSY_SECONDS", 0)
    deployment = deployment_on(None, tmp_path)
    refused = pytest.raises(UserError, match="database is locked")
    with closing(open_store(deployment)) as other, other.writing.begin(), refused:
        async with open_runtime(deployment, "worker"):
            pass


@pytest.mark.full
async def test_a_wrong_password_database_or_grant_is_named(url, postgres_server, tmp_path):
    assert "password authentication failed" in refusal(url.replace("battery", "staple"), tmp_path)
    assert '"absent" does not exist' in refusal(postgres_server.url("absent"), tmp_path)
    postgres_server.administer("CREATE DATABASE not_ours")
    postgres_server.administer("ALTER DATABASE not_ours SET search_path = information_schema")
    assert "permission denied for schema" in refusal(postgres_server.url("not_ours"), tmp_path)
    postgres_server.administer(f"ALTER DATABASE not_ours OWNER TO {ROLE}")
    postgres_server.administer("ALTER DATABASE not_ours SET default_transaction_read_only = on")
    assert "read-only transaction" in refusal(postgres_server.url("not_ours"), tmp_path)

    deployment = deployment_on(url.replace("postgresql:", "postgres:"), tmp_path)
    open_store(deployment).close()
    assert PASSWORD not in deployment.mask(f"PGPASSWORD={PASSWORD}")


@pytest.mark.full
async def test_a_frozen_or_crashed_server_is_given_up_on_and_found_again(
    store, url, postgres_server, monkeypatch
):
    monkeypatch.setattr("store.postgres.ANSWER_SECONDS", 2)

    def freeze(session):
        positions.advance(session, DISCORD, "lost", 1)
        postgres_server.signal(signal.SIGSTOP)

    with closing(Store(f"{url}?connect_timeout=2")) as hurried:
        try:
            with pytest.raises(StoreUnavailable, match="no answer in 2 s"):
                await hurried.write(freeze)
            with pytest.raises(StoreUnavailable, match="timeout expired"):
                await hurried.read(positions.read_all, DISCORD)
        finally:
            postgres_server.signal(signal.SIGCONT)

    await store.write(positions.advance, DISCORD, "s", 1)
    postgres_server.stop()
    with pytest.raises(StoreUnavailable):
        await store.write(positions.advance, DISCORD, "s", 2)
    await postgres_server.start()
    assert (await store.read(positions.read_all, DISCORD))["s"] == 1


@pytest.mark.full
async def test_a_frozen_process_loses_its_locks(store, url, monkeypatch):
    monkeypatch.setattr("store.postgres.ABANDONED_SECONDS", 1)

    def frozen(session):
        positions.set_note(session, DISCORD, "k", "frozen")
        store.write_now(hold, "note", DISCORD, "k")  # returns only once the server has ended this transaction

    with closing(Store(url)) as other, pytest.raises(StoreUnavailable):
        await other.write(frozen)
    assert store.read_now(positions.note, DISCORD, "k") is None


@pytest.mark.full
async def test_a_nul_spoils_no_write_and_no_search(store):
    def keep(session):
        seeder = Seeder(session, Settings.model_validate(CONFIG))
        trigger = seeder.trigger(r"a needle and a \u0000", 1, actor=Actor(id="1\0", name="a\0b"))
        return seeder.ticket(trigger.model_copy(update={"text": "a\0label"}), "working").request.id

    trigger_id = await store.write(keep)
    await indexing.catch_up(store)
    found = await store.read(browse.trigger_page, None, "NEEDLE")
    assert [item.trigger.id for item in found.rows] == [trigger_id]


@pytest.mark.full
async def test_the_panel_and_the_spend_are_the_same_on_both_databases(url, tmp_path, monkeypatch):
    now = utcnow()
    for module in "tests.panel.seed", "store.ledger", "store.policies":
        monkeypatch.setattr(f"{module}.utcnow", lambda: now)

    async def everything(**config):
        with wired(tmp_path, **config) as wiring:
            team = wiring.store.write_now(seed, wiring.deployment.settings, days=3)
            paths = [*PAGES, f"/tickets/{team.asking.id}", trigger_path(team.red.id)]
            paths += ["/tickets?q=SESSIONS", "/tickets?show=attention", "/triggers?q=Sam&kind=filtered"]
            async with Operator(transport=httpx.ASGITransport(create_panel(wiring))) as operator:
                await operator.sign_in()
                pages = {path: await operator.open(path) for path in paths}
            assert {page.status for page in pages.values()} == {200}
            spend = [
                (it.day, it.agent, it.sender, it.input_tokens)
                for it in wiring.store.read_now(usage.by_day, 9)
            ]
            return {path: page.links() for path, page in pages.items()}, spend

    assert await everything(store={"url": url}) == await everything()
