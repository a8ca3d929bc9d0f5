"""The commands for backup and restore in docs/how-to/deployment.md."""

import shutil
import subprocess

import pytest

from tests.harness.postgres import programs

pytestmark = pytest.mark.full


def run(*command):
    subprocess.run(command, check=True)


async def test_work_goes_on_from_a_backup(database, stack, postgres_server, tmp_path):
    s = await stack(postgres=database == "postgres", apart=False)
    first = await s.ask("echo kept >> file; seq 400", thread="t", id="first")
    await s.stop()

    backup, files = tmp_path / "store.backup", tmp_path / "files.tar"
    if database == "postgres":
        run(programs() / "pg_dump", "--format=custom", "--file", backup, s.config["store"]["url"])
    else:
        run("sqlite3", s.state_dir / "threadwork.db", f".backup '{backup}'")
    run("tar", "-C", s.state_dir, "--exclude=./threadwork.db*", "-cf", files, ".")

    shutil.rmtree(s.state_dir)
    s.state_dir.mkdir()
    run("tar", "-C", s.state_dir, "-xf", files)
    if database == "postgres":
        url = await postgres_server.new_database()
        run(programs() / "pg_restore", "--no-owner", "--single-transaction", "--dbname", url, backup)
        s.configure({"store": {"url": url}})
    else:
        shutil.copy(backup, s.state_dir / "threadwork.db")

    await s.start()
    assert (await s.ask("echo kept >> file; seq 400", thread="t", id="first")).text == first.text
    again = await s.ask("cat file", thread="t")
    assert (again.text, again.ticket_id) == ("kept", first.ticket_id)
