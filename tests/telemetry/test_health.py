import pytest

from tests.harness.ports import free_port
from tests.harness.waiting import eventually
from tests.loopback.discord.server import LoopbackDiscord


async def only_these_fail(s, *parts):
    """Asked as a stranger, who learns nothing more."""
    s.http.headers.pop("Authorization", None)
    checks = {name: name not in parts for name in ("temporal", "worker", "store", "sources")}

    async def says_so():
        response = await s.http.get(s.http.base_url.join("/readyz"))
        assert response.status_code == (200 if response.json()["ready"] else 503)
        return response.json() == {"ready": not parts, "checks": checks}

    await eventually(says_so, f"only {parts} to fail")
    assert (await s.http.get(s.http.base_url.join("/healthz"))).status_code == 200


async def test_it_is_not_ready_without_temporal_or_with_a_source_down(stack):
    async with LoopbackDiscord() as discord:
        away = {"address": f"127.0.0.1:{free_port()}"}
        config = {"temporal": away, "channels": {"discord": discord.config(token="not-the-token")}}
        s = await stack(config, start=("gateway",))
        await only_these_fail(s, "temporal", "worker", "sources")


@pytest.mark.full
@pytest.mark.sqlite(reason="PostgreSQL has no lock on the whole database.")
async def test_it_notices_a_killed_worker_that_temporal_still_lists_and_a_locked_store(stack):
    s = await stack(processes=True)
    await only_these_fail(s)
    await s.worker.kill()
    await only_these_fail(s, "worker")
    with s.store.writing.begin():
        await only_these_fail(s, "worker", "store")
