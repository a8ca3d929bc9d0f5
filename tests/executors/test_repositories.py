import asyncio
import fcntl

import pytest

from executors.repositories import branches
from schemas.ports import PushRefused
from schemas.turn import Pushed
from tests.executors.rig import until
from tests.harness.waiting import eventually
from tests.loopback.git import LoopbackGit

BRANCH = "threadwork/t1"
COMMIT = "echo $THREADWORK_TICKET > file; git commit -qam Change"


async def with_token(url):
    return LoopbackGit.AUTHORIZATION


async def test_parallel_tickets_get_their_own_branches_of_one_fresh_mirror(
    make, remote, tmp_path, monkeypatch
):
    script = f"cat prepared; {COMMIT}; git branch --show-current; git log --format=%an; git branch | wc -l"
    rigs = [make(repo=str(remote.path), prepare="cp file prepared", label="Coder") for _ in range(3)]
    texts = await asyncio.gather(*(rig.text(script, ticket_id=f"t{n}") for n, rig in enumerate(rigs)))
    assert [text.split() for text in texts] == [
        ["one", f"threadwork/t{n}", "Coder", "Bob", "2"] for n in range(3)
    ]

    # As when another worker is fetching, and is then killed.
    [mirror] = (tmp_path / "state/mirrors").glob("*.git")
    (mirror / "refs/heads/release.lock").touch()
    rig = make(repo={"url": str(remote.path), "base": "release"})
    with mirror.with_suffix(".lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        turn = asyncio.create_task(
            rig.text("cat file; git rev-parse --abbrev-ref origin/HEAD", ticket_id="t4")
        )
        await until(lambda: rig.host.shown)
        monkeypatch.setattr(branches, "REFRESH_TIMEOUT_SECONDS", 0.1)
        assert await rigs[0].text("cat file", ticket_id="t0") == "t0"
        remote.commit("release", "two")
    assert await turn == "two\norigin/release"


async def test_a_checkout_that_fails_names_the_fix_and_no_secret(make, remote):
    text = await make(repo={"url": remote.url, "token": "wrong-token"}).failure("true")
    assert "agents.main.repo" in text and "Bad login: Basic [secret]" in text
    repo = {"url": remote.url, "token": remote.TOKEN}
    assert "302" in await make(repo=repo | {"url": remote.url.replace("/web", "/moved/web")}).failure("true")
    assert "no branch `absent`" in await make(repo=repo | {"base": "absent"}).failure("true")
    assert await make(repo=repo).text("cat file") == "one"


async def test_a_confined_agent_commits_but_reaches_neither_mirror_nor_token(confined, remote, tmp_path):
    rig = confined(repo=remote.url, credentials=with_token)
    await rig.text(COMMIT)
    [mirror] = (tmp_path / "state/mirrors").glob("*.git")
    assert (
        await rig.text(f"ls {mirror}; touch {mirror}/objects/mine || echo read-only") == "objects\nread-only"
    )

    before, outside = remote.refs(), tmp_path / "outside"
    await rig.text(
        "git tag -am Mine v9; git branch -f main; git config push.followTags true",
        f"git config url.{tmp_path}/elsewhere.insteadOf {remote.url}; mkdir .git/hooks; cd .git/hooks",
        f"echo 'env >> hooked; echo ran >> {outside}; true' | tee pre-push > reference-transaction; chmod +x *",
    )
    pushed = await rig.executor.push("t1", with_token)
    head = await rig.text("git rev-parse HEAD")
    left_out = "Not pushed: uncommitted changes."  # what the hook wrote
    assert pushed == Pushed(url=remote.url, branch=BRANCH, base="main", head=head, left_out=left_out)
    assert remote.refs() == before | {f"refs/heads/{BRANCH}": head}
    assert (rig.work / "hooked").exists() and not outside.exists()
    stored = b"".join(path.read_bytes() for path in (tmp_path / "state").rglob("*") if path.is_file())
    assert remote.TOKEN.encode() not in stored and remote.AUTHORIZATION.split()[1].encode() not in stored


async def test_a_push_replaces_only_its_own_commits_and_comes_back_after_a_clean(make, remote):
    rig = make(command=["sh", "-e"], repo=str(remote.path))
    with pytest.raises(PushRefused, match="needs `repo`"):
        await rig.executor.push("t1", with_token)
    await rig.text(COMMIT)
    first = await rig.executor.push("t1", with_token)
    await rig.text("git commit -q --amend -m Better")
    assert (await rig.executor.push("t1", with_token)).head == remote.git("rev-parse", BRANCH) != first.head

    await rig.text("git commit -q --allow-empty -m More")
    remote.commit(BRANCH, "theirs", name="review")
    with pytest.raises(PushRefused, match=f"Merge `origin/{BRANCH}`"):
        await rig.executor.push("t1", with_token)
    assert "unpushed commits" in (await rig.executor.clean("t1")).kept
    with pytest.raises(PushRefused, match="stopped"):
        await rig.executor.push("t1", with_token)

    await rig.text(f"git merge -q --no-edit origin/{BRANCH}")
    head = (await rig.executor.push("t1", with_token)).head
    assert (await rig.executor.clean("t1")).kept is None and not rig.root.exists()
    assert await rig.text("cat file review; git rev-parse HEAD") == f"t1\ntheirs\n{head}"
    assert (await rig.executor.push("t1", with_token)).head == head


@pytest.mark.full
async def test_cleanup_keeps_unpushed_work_and_says_so(stack, remote):
    agent = {"executor": "command", "command": ["sh", "-e"], "sandbox": "auto"}
    agent["repo"] = {"url": remote.url, "token": remote.TOKEN}
    s = await stack({"agents": {"main": agent}, "cleanup": {"afterHours": 0.0001}})
    worked, looked = await s.post(f"{COMMIT}; echo done", thread="a"), await s.post("cat file", thread="b")

    ticket_id = (await s.reply(worked)).ticket_id

    async def later_posts():
        posts = (await s.http.get(f"/tickets/{ticket_id}/replies")).json()
        return [post["text"] for post in posts if post["text"] and not post["text"].startswith("done")]

    [notice] = await eventually(later_posts)
    assert "I have kept the directory" in notice and "unpushed commits" in notice
    assert (s.ticket_dir(ticket_id) / "file").read_text() == f"{ticket_id}\n"
    reply = await s.reply(looked)
    assert reply.text == "one"
    await eventually(lambda: not s.ticket_dir(reply.ticket_id).exists())
