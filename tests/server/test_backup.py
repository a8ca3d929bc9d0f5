"""Backups and copies of a state directory that no server is using. `test_life.py` has a live one."""

import io
import os
import sqlite3
import tarfile
import threading
from contextlib import closing

import pytest
from sqlalchemy import select

from schemas.deployment import Deployment
from schemas.masking import Masker
from schemas.settings.root import Settings
from store import copy, leases, positions, restores
from store.db import Store
from store.migrate import known_revisions, migrate
from tests.upgrades.test_store import load
from threadwork.backup.archive import unpack
from threadwork.backup.restore import restore
from threadwork.backup.save import back_up
from threadwork.backup.store_copy import copy_store
from threadwork.errors import UserError
from threadwork.storage import open_store


def deployment_in(folder, **config):
    return Deployment(Settings.model_validate(config), folder, Masker(()))


def rows(deployment):
    def read(session):
        found = {it.name: session.connection().execute(select(it)).all() for it in copy.TABLES}
        return {name: set(map(tuple, table)) for name, table in found.items()}

    with closing(open_store(deployment)) as store:
        return store.read_now(read)


@pytest.fixture
def old(tmp_path):
    """With the store that the first release wrote."""
    work = tmp_path / "old/tickets/t1/work"
    work.mkdir(parents=True)
    with load(f"sqlite:///{tmp_path}/old/threadwork.db", "sqlite", known_revisions()[0]) as store:
        migrate(store)
    with closing(sqlite3.connect(tmp_path / "old/temporal.db")) as temporal:
        temporal.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (n); INSERT INTO t VALUES (0)")
    return deployment_in(tmp_path / "old")


def test_what_agents_leave_comes_back_and_no_link_is_followed(old, tmp_path):
    work, file, new = old.state_dir / "tickets/t1/work", tmp_path / "b", deployment_in(tmp_path / "new")
    (tmp_path / "secret").write_text("outside")
    (work / "link").symlink_to(tmp_path / "secret")
    (work / "up").symlink_to(tmp_path)
    (work / "cache").mkdir()
    (work / os.fsdecode(b"cache/caf\xe9\n")).write_text("odd")
    (work / "cache").chmod(0o500)
    (work / "run").touch(0o700)
    os.mkfifo(work / "pipe")
    assert back_up(old, file) == []
    (work / "/".join("d" * 210)).mkdir(parents=True)
    assert len(back_up(old, file)) == 1  # it replaces the first, and leaves out what is too deep
    open_store(new).close()  # as `doctor` or `tickets` would

    restore(new, file, latest=True)
    there = new.state_dir / "tickets/t1/work"
    assert sorted(os.listdir(there)) == ["cache", "d", "link", "run", "up"]
    assert ((there / "link").readlink(), (there / "up").readlink()) == (tmp_path / "secret", tmp_path)
    assert (there / os.fsdecode(b"cache/caf\xe9\n")).read_text() == "odd"
    assert [(there / name).stat().st_mode & 0o777 for name in ("cache", "run")] == [0o500, 0o700]
    assert rows(new) == rows(old) and rows(new)["tickets"]
    with pytest.raises(UserError, match="overwrites nothing"):
        restore(new, file, latest=True)
    assert rows(new) == rows(old)


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("postgres", marks=pytest.mark.full)])
async def test_both_databases_are_of_one_moment(old, tmp_path, kind, postgres_server):
    async def config():
        return {"store": {"url": await postgres_server.new_database()}} if kind == "postgres" else {}

    old, new = (
        deployment_in(old.state_dir, **await config()),
        deployment_in(tmp_path / "new", **await config()),
    )
    counting, done = threading.Event(), threading.Event()

    def count_in_both():
        temporal = sqlite3.connect(old.state_dir / "temporal.db", isolation_level=None)
        temporal.execute("PRAGMA synchronous=OFF")
        with closing(open_store(old)) as store, closing(temporal):
            number = 0
            while not done.wait(0.001):
                store.write_now(positions.advance, "test", "count", number := number + 1)
                temporal.execute("UPDATE t SET n = ?", [number])
                counting.set()

    thread = threading.Thread(target=count_in_both)
    thread.start()
    try:
        assert counting.wait(60)
        back_up(old, tmp_path / "b")
    finally:
        done.set()
        thread.join()
    restore(new, tmp_path / "b", latest=False)
    with (
        closing(open_store(new)) as store,
        closing(sqlite3.connect(new.state_dir / "temporal.db")) as temporal,
    ):
        [(number,)] = temporal.execute("SELECT n FROM t")
        assert store.read_now(positions.read_all, "test")["count"] - number in (0, 1)
        assert store.read_now(restores.gap)


def test_what_would_lose_something_is_refused(old, tmp_path):
    file, new = tmp_path / "b", deployment_in(tmp_path / "new")
    (tmp_path / "notes").write_text("mine")
    for deployment, target, words in (
        (old, tmp_path / "notes", "is not a backup"),
        (old, old.state_dir / "b", "would be lost with it"),
        (old, tmp_path / "missing/b", "No backup was made"),
        (new, file, "has no temporal.db"),
    ):
        with pytest.raises(UserError, match=words):
            back_up(deployment, target)

    back_up(old, file)
    whole = file.read_bytes()
    with pytest.raises(UserError, match="the config that it was made with"):
        restore(deployment_in(new.state_dir, temporal={"namespace": "other"}), file, latest=False)
    for damaged in (b"", b"mine", whole[: len(whole) // 2], whole[:-8] + bytes(4) + whole[-4:]):
        file.write_bytes(damaged)
        with pytest.raises(UserError, match="damaged or is not a backup"):
            restore(new, file, latest=False)
        assert os.listdir(new.state_dir) == ["dev.lock"]


@pytest.mark.parametrize("name", ["../escaped", "{}/escaped", "link/escaped"])
def test_an_archive_writes_nothing_outside_its_folder(tmp_path, name):
    link, content = tarfile.TarInfo("link"), io.BytesIO()
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    with tarfile.open(fileobj=content, mode="w") as tar:
        tar.addfile(link)
        tar.addfile(tarfile.TarInfo(name.format(tmp_path)))
    (tmp_path / "in").mkdir()
    with tarfile.open(fileobj=io.BytesIO(content.getvalue())) as tar, pytest.raises(tarfile.ReadError):
        unpack(tar, tmp_path / "in")
    assert os.listdir(tmp_path) == ["in"]


@pytest.mark.full
async def test_the_store_moves_to_postgres_whole_and_only_once_and_only_when_idle(old, postgres_server):
    url = await postgres_server.new_database()
    with closing(open_store(old)) as store:
        store.write_now(leases.take, "discord:new", "gateway", 600, bool)
        with pytest.raises(UserError, match="stop every gateway"):
            copy_store(old, url)
        store.write_now(leases.release, "discord:new", "gateway")
    with pytest.raises(UserError, match=r"^the URL is not"):
        copy_store(old, "postgresql//user:password@host")

    with pytest.MonkeyPatch.context() as patch, pytest.raises(UserError, match="reads back differently"):
        patch.setattr("store.postgres._replaced", _mangled)
        copy_store(old, url)
    with closing(Store(url)) as store:
        assert store.read_now(copy.is_empty)

    counts, moved = copy_store(old, url), deployment_in(old.state_dir, store={"url": url})
    assert rows(moved) == rows(old) and counts == {name: len(it) for name, it in rows(old).items()}
    with pytest.raises(UserError, match="has rows already"):
        copy_store(old, url)


def _mangled(parameters):
    if isinstance(parameters, list):
        return [*map(_mangled, parameters)]
    return {name: "other" if name.startswith("label") else it for name, it in parameters.items()}
