import io
import os

import pytest

from executors import warm_start
from tests.executors.test_repositories import COMMIT, with_token

# Like a virtual environment, it holds its own path. The id shows which Ticket ran it.
PREPARE = """mkdir deps; echo $THREADWORK_TICKET > deps/by; echo browser > ~/tool
echo "cat $PWD/file" > deps/run; chmod +x deps/run; ln -s $PWD/file deps/link"""


@pytest.fixture
def team(confined, remote):
    remote.commit("main", "deps", ".gitignore")
    remote.commit("main", "v1", "app/lock")

    def team(agent=(), **repo):
        web = {"url": str(remote.path), "prepare": PREPARE, "cacheKey": ["*/lock"]} | repo
        rig = confined(command=["sh", "-e"], config={"repos": {"web": web}}, **dict(agent))
        rig.run = lambda ticket_id, script="cat deps/by": rig.text(script, ticket_id=ticket_id, repo="web")
        return rig

    return team


@pytest.mark.full
async def test_the_next_ticket_gets_its_own_copy_until_the_key_changes(team, remote):
    rig = team()
    await rig.run("t1", "echo spoilt | tee deps/by deps/more ~/tool")
    remote.commit("main", "two")
    assert await rig.run("t2", "cat deps/by ~/tool deps/link; deps/run; ls deps; echo spoilt > deps/by") == (
        "t1\nbrowser\ntwo\ntwo\nby\nlink\nrun"
    )
    assert await rig.run("t3") == "t1"

    remote.commit("main", "v2", "app/lock")
    assert await rig.run("t4") == "t4"
    assert await team(prepare=f"{PREPARE}; true").run("t5") == "t5"
    assert await team(agent={"env": {"TOKEN": "another"}}).run("t6") == "t6"


@pytest.mark.full
async def test_a_branch_that_an_agent_wrote_never_feeds_it(team, tmp_path):
    rig = team()
    await rig.run("t1", COMMIT)
    await rig.executor.push("t1", with_token)
    await rig.executor.clean("t1")
    [kept] = (tmp_path / "state/prepared").iterdir()
    os.utime(kept, (0, 0))  # too old
    await rig.run("t1")
    assert await rig.run("t2") == "t2"


@pytest.mark.full
async def test_what_cannot_be_kept_or_read_is_prepared_again(team, remote, tmp_path, monkeypatch):
    changing = team(prepare=f"{PREPARE}; echo built > file")
    assert [await changing.run(it, "cat file") for it in ("t1", "t2")] == ["built", "built"]

    rig = team(cacheKey=["mistyped"])
    await rig.run("t3")
    [kept] = (tmp_path / "state/prepared").iterdir()
    kept.write_bytes(b"damaged" * 1000)
    assert await rig.run("t4") == "t4"

    monkeypatch.setattr(warm_start, "MAX_RESULT_BYTES", 100)
    remote.commit("main", "two")
    assert [await rig.run(it) for it in ("t5", "t6")] == ["t5", "t6"]


@pytest.mark.parametrize("chunk_bytes", [1, 3, 5, 6, 7, 100])
def test_a_path_is_relocated_wherever_a_chunk_ends(monkeypatch, chunk_bytes):
    monkeypatch.setattr(warm_start, "CHUNK_BYTES", chunk_bytes)
    archive = io.BytesIO(b"/s/t1\0a/s/t1/s/t1bc/s/t1")
    assert b"".join(warm_start._relocated(archive, b"/s/t2")) == b"a/s/t2/s/t2bc/s/t2"
