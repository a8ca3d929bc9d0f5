"""A checkout over several turns, while the remote moves, with real git."""

import json
import shutil

import pytest

from schemas.ports import PushRefused
from tests.agents.scripted_acp import COMMAND
from tests.executors.test_repositories import BRANCH, COMMIT, with_token
from tests.loopback.git import LoopbackGit

pytestmark = pytest.mark.full

STRICT = ["sh", "-e"]


def push(rig, repo=None):
    return rig.executor.push("t1", with_token, repo)


async def test_a_push_that_would_leave_out_the_agents_commits_is_refused(make, remote):
    remote.commit("feature", "theirs")
    rig, before = make(command=STRICT, repo=str(remote.path)), remote.refs()
    for work, cause in {
        "echo draft > file": "no commit that `main` lacks.*uncommitted changes",
        f"git checkout -q file; git checkout -q feature; {COMMIT}": "commits are on `feature`",
        f"git checkout -q {BRANCH}": "no commit that `main` lacks.*commits on `feature`",
        f"git checkout -q --detach; {COMMIT}": "a detached HEAD",
        f"git branch -qD {BRANCH}": "no such branch",
    }.items():
        await rig.text(work)
        with pytest.raises(PushRefused, match=cause):
            await push(rig)
    assert remote.refs() == before

    await rig.text(f"git checkout -qB {BRANCH}; touch notes")
    assert (await push(rig)).left_out == "Not pushed: uncommitted changes, commits on `feature`."


async def test_each_turn_has_fresh_refs_and_hears_once_what_moved(confined, remote):
    rig = confined(executor="acp", command=COMMAND, repo=remote.url, credentials=with_token)
    assert f"is checked out in {rig.work}, on your branch" in await rig.text(
        "prompt; sh echo mine > file && git commit -qam A"
    )
    await push(rig)
    assert "\n- `origin" not in await rig.text("prompt")

    remote.commit("main", "two")
    remote.commit("main", "three")
    remote.commit(BRANCH, "looks good", name="review")
    remote.commit("release", "cut")
    told = await rig.text("prompt; read review; sh ! git merge origin/main; read file")
    assert "`origin/main` has 2 new commits" in told and f"`origin/{BRANCH}` has 1 new commit:" in told
    assert "deleted: `origin/release`" in told and "mine\n=======\nthree" in told
    assert "files now have their work" in told and "looks good" in told
    assert "\n- `origin" not in await rig.text("prompt; sh echo both > file && git commit -qam Merge")
    await push(rig)
    assert not remote.git("rev-list", "main", f"^{BRANCH}") and remote.git("show", f"{BRANCH}:review")

    await rig.text("sh git commit -q --allow-empty -m Unpushed; say Done")
    remote.commit(BRANCH, "one more", name="review")
    assert f"merge `origin/{BRANCH}` before you go on" in await rig.text("prompt")

    remote.path.rename(remote.path.with_name("away"))
    assert "`origin/*` may be out of date" in await rig.text("prompt")


async def test_a_branch_that_was_merged_and_deleted_keeps_no_directory(make, remote):
    rig = make(command=STRICT, repo=str(remote.path))
    await rig.text(COMMIT)
    await push(rig)
    remote.git("branch", "-D", BRANCH)
    assert BRANCH not in await rig.text("git branch -r")
    assert (await rig.executor.clean("t1")).kept is None


async def test_a_renamed_default_branch_becomes_the_base(make, remote):
    rig = make(command=STRICT, repo=str(remote.path))
    await rig.text(COMMIT)
    remote.git("branch", "-m", "main", "trunk")
    for ticket_id in ("t1", "t2"):
        assert await rig.text("git rev-parse --abbrev-ref origin/HEAD", ticket_id=ticket_id) == "origin/trunk"
    assert (await push(rig)).base == "trunk"


async def test_an_empty_repository_gets_a_base_with_its_first_push(make, tmp_path):
    remote = LoopbackGit(tmp_path / "remote", empty=True)
    rig = make(command=STRICT, repo=str(remote.path))
    await rig.text("true", ticket_id="t2")
    assert (await rig.executor.clean("t2")).kept is None and not remote.refs()

    await rig.text("echo hello > README; git add README; git commit -qm Begin")
    pushed = await push(rig)
    assert pushed.base == "main" and remote.git("ls-tree", "main") == ""
    assert remote.git("log", "--format=%s", f"main..{BRANCH}") == "Begin"


def add_submodule(parent, path, url, child):
    parent.commit("main", f'[submodule "{path}"]\npath = {path}\nurl = {url}', ".gitmodules")
    parent.commit("main", child.git("rev-parse", "main"), path, submodule=True)


async def test_private_submodules_come_along_and_follow_the_base(confined, remote):
    lib, deep = (LoopbackGit(remote.path.parent, name) for name in ("lib", "deep"))
    add_submodule(lib, "deep", "../deep.git", deep)
    add_submodule(remote, "vendor/lib", "../lib.git", lib)
    rig = confined(command=STRICT, repo={"url": remote.url, "token": remote.TOKEN})
    assert await rig.text("cat vendor/lib/file vendor/lib/deep/file; git status --short") == "one\none"

    lib.commit("main", "two")
    add_submodule(remote, "vendor/lib", "../lib.git", lib)
    assert await rig.text("git merge -q origin/main; git submodule -q update; cat vendor/lib/file") == "two"
    assert (await rig.executor.clean("t1")).kept is None

    mine = "git -C vendor/lib -c user.name=A -c user.email=a@b commit -q --allow-empty -m Mine"
    await rig.text(f"{mine}; git commit -qam Bump")
    with pytest.raises(PushRefused, match="submodule `vendor/lib` is at"):
        await push(rig)


async def test_a_server_cannot_name_the_workers_disk_as_a_submodule(make, remote, tmp_path):
    private = LoopbackGit(tmp_path / "private")
    add_submodule(remote, "lib", private.path, private)
    rig = make(executor="acp", command=COMMAND, repo=remote.url, credentials=with_token)
    assert "submodule `lib` could not be fetched: Its URL" in await rig.text("prompt")
    assert not any((rig.work / "lib").iterdir())


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
async def test_large_files_go_both_ways_without_the_agent_having_a_login(confined, remote, tmp_path):
    remote.commit_large("main", b"first", "logo.bin")
    rig = confined(command=STRICT, repo={"url": remote.url.removesuffix(".git"), "token": remote.TOKEN})
    assert await rig.text("cat logo.bin; git status --short") == "first"

    remote.commit_large("main", b"second", "logo.bin")
    assert await rig.text("git merge -q origin/main; cat logo.bin") == "second"
    await rig.text("for v in draft final; do printf $v > new.bin; git add .; git commit -qm $v; done")
    await push(rig)
    assert set(remote.large.values()) == {b"first", b"second", b"draft", b"final"}
    assert "oid sha256:" in remote.git("show", f"{BRANCH}:new.bin")

    await rig.text(
        "touch new.bin; cd .git/lfs/objects; for f in */*/*; do chmod u+w $f; echo spoilt >> $f; done"
    )
    assert await rig.text("cat logo.bin", ticket_id="t2") == "second"
    assert (await rig.executor.clean("t1")).kept is None
    assert await rig.text("cat new.bin") == "final"


async def test_a_directory_of_the_first_release_goes_on(make, remote):
    rig = make(command=STRICT, repo=str(remote.path), prepare="echo ran >> ~/prepared")
    await rig.text(COMMIT)
    record = json.loads((rig.root / "checkout").read_text())
    old = {key: record[key] for key in ("url", "mirror", "branch", "base", "start", "pushed")}
    (rig.root / "checkout").write_text(json.dumps(old))
    (rig.root / "prepared").write_text("")
    remote.commit("main", "two")
    assert await rig.text("git show origin/main:file; cat ~/prepared") == "two\nran"
    assert (await push(rig)).head == remote.git("rev-parse", BRANCH)


async def test_a_handoff_brings_the_new_agents_repository_and_prepare(make, remote):
    api = LoopbackGit(remote.path.parent, "api")
    shell = {"executor": "command", "command": STRICT, "sandbox": "off"}
    agents = {
        "main": shell,
        "web": shell | {"repo": str(remote.path), "prepare": "echo web >> ~/log"},
        "twin": shell | {"repo": str(remote.path), "prepare": "echo web >> ~/log"},
        "api": shell | {"repo": str(api.path), "prepare": "git remote get-url origin >> ~/log"},
    }
    rig = make(config={"agents": agents})
    await rig.text("true")
    await rig.text(COMMIT, agent_id="web")
    for agent_id in ("twin", "api", "web"):
        assert await rig.text("cat file; git status --short", agent_id=agent_id) == "t1"
    assert await rig.text("cat ~/log") == f"web\n{api.path}"

    with pytest.raises(PushRefused, match=r"Give `repo`.*remote/web, remote/api"):
        await push(rig)
    assert (await push(rig, "remote/web")).url == str(remote.path)
