"""Checkpoints and what is rebuilt from them, with real git."""

import asyncio
import shutil
import subprocess
from functools import partial
from types import SimpleNamespace

import pytest

from executors.checkpoints import making
from executors.checkpoints.diffs import diff_of
from schemas.checkpoint import Bundle, Changes, CheckoutChanges, Unsaved
from schemas.masking import Masker
from schemas.pull_request import Groundwork, PullBranch
from tests.agents.scripted_acp import COMMAND
from tests.executors.rig import until
from tests.executors.test_checkouts import add_submodule
from tests.executors.test_repositories import BRANCH, with_token
from tests.loopback.git import ENVIRONMENT, LoopbackGit
from threadwork.errors import UserError
from threadwork.takeover import take_over

STRICT = ["sh", "-e"]
STATE = "git status --short --branch -uall; git log --format=%s; git branch; git stash list | wc -l; cat file"
KEY = "-----BEGIN KEY-----\nfirst-line-of-the-key\nsecond-line-of-the-key\n-----END KEY-----"


async def turn(rig, script):
    await rig.text(script)
    return await checkpoint(rig)


async def checkpoint(rig):
    """None: nothing had changed."""
    made = []

    async def keep(work):
        made.append(work)
        if not isinstance(work, Unsaved):
            kept = {it.checkpoint.folder: it for it in (*rig.host.saved, work)}
            rig.host.saved = [kept[folder] for folder in sorted(kept)]

    await rig.executor.checkpoint("t1", keep)
    return made[0] if made else None


def outline(diff):
    return {file.path: (file.status, file.added, file.removed) for file in diff.files}


def files_of(folder):
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()
    }


@pytest.mark.full
async def test_it_saves_all_that_is_not_ignored_and_a_lost_directory_is_rebuilt(confined, remote, tmp_path):
    remote.commit("main", "*.log", ".gitignore")
    remote.commit("main", "a\nb\nc\nd", "old")
    remote.commit("main", "x", "folder/gone")
    prepare = "echo built > built.log; echo made > made"
    rig = confined(command=STRICT, repo=str(remote.path), prepare=prepare, env={"KEY": KEY})
    assert not (await turn(rig, "true")).of_turn.files

    first = await turn(rig, "git mv old 'new 名字'; git commit -qm Move; echo two >> file; echo no > my.log")
    assert outline(first.of_turn) == {"file": ("modified", 1, 0), "new 名字": ("renamed", 0, 0)}
    assert await turn(rig, "git status") is None

    second = await turn(
        rig,
        """git branch side $(git commit-tree -p HEAD -m Side HEAD^{tree}); git stash -q; echo three > file
        rm -r folder; ln -s /etc folder; printf '\\0\\1' > image; echo "$KEY" > key; git add key""",
    )
    assert outline(second.of_turn).keys() == {"file", "folder", "folder/gone", "image", "key"}
    assert outline(second.of_ticket).keys() == outline(second.of_turn).keys() | {"new 名字", "made"}
    assert "of-the-key" not in second.of_ticket.model_dump_json()
    assert (await turn(rig, "git rm -qf key")).checkpoint.is_whole
    before = await rig.text(f"git reset -q; {STATE}")

    shutil.rmtree(rig.root)
    assert await rig.text(STATE) == before and rig.host.told == ["rebuilt"]
    assert await rig.text("cat built.log; ls *.log; git log -1 --format=%s side") == "built\nbuilt.log\nSide"
    assert outline((await turn(rig, "echo four >> file")).of_turn) == {"file": ("modified", 1, 0)}


@pytest.mark.full
async def test_it_changes_nothing_of_the_agents_and_runs_none_of_its_programs(make, remote, tmp_path):
    rig, ran = make(command=STRICT, repo=str(remote.path)), "touch $HOME/ran"
    await rig.text(
        f"""echo '* filter=own diff=own' > .gitattributes; echo two > file; mkdir .git/hooks
        for hook in post-index-change reference-transaction; do
            printf '#!/bin/sh\\n%s' "{ran}" > .git/hooks/$hook; chmod +x .git/hooks/$hook
        done
        for key in filter.own.clean diff.own.command diff.own.textconv core.fsmonitor; do
            git config $key "{ran}"
        done
        rm -f ~/ran"""
    )
    before = files_of(rig.work)
    await rig.executor.release("t1")  # as a stop does
    assert "+two" in (await checkpoint(rig)).of_turn.files[1].patch
    assert files_of(rig.work) == before and not (rig.root / "home/ran").exists()


@pytest.mark.full
async def test_what_was_only_merged_is_not_the_turns_work(make, remote):
    rig = make(command=STRICT, repo=str(remote.path))
    await turn(rig, "echo mine > mine; git add .; git commit -qm Mine")
    remote.commit("main", "theirs", "theirs")
    merged = await turn(rig, "git merge -q origin/main; echo more >> mine")
    assert outline(merged.of_turn) == {"mine": ("modified", 1, 0)}
    assert outline(merged.of_ticket) == {"mine": ("added", 2, 0)}


@pytest.mark.full
async def test_past_the_limit_it_keeps_what_fits_and_names_the_rest(make, remote, monkeypatch):
    monkeypatch.setattr(making, "MAX_CHECKPOINT_BYTES", 10_000)
    rig = make(command=STRICT, repo=str(remote.path))
    large = "head -c 20000 /dev/urandom >"
    made = await turn(rig, f"{large} staged; git add .; {large} loose; echo 1 > small; git init -q inner")
    assert set(made.checkpoint.left_out) == {"staged", "loose", "inner/"} and [*outline(made.of_turn)] == [
        "small"
    ]

    made = await turn(rig, "rm -rf loose inner; git add .; git commit -qm Large")
    assert made.checkpoint.squashed and made.checkpoint.left_out == ("staged",) and len(made.bundle) < 1000
    shutil.rmtree(rig.root)
    assert await rig.text("git status --short") == "?? small"
    assert rig.host.told == ["rebuilt", "checkpoint_squashed", "checkpoint_left_out"]

    assert "no longer a git repository" in (await turn(rig, "rm -rf .git")).problem


@pytest.mark.full
async def test_a_secret_stays_out_of_the_bundle_wherever_it_was_written(make, remote):
    secret = "sk-not-for-the-store"
    remote.commit("main", "production", "mode")
    rig = make(command=STRICT, repo=str(remote.path), env={"KEY": secret, "MODE": "production"})

    async def saved(script):
        made = await turn(rig, script)
        await shell(f"git -C {remote.path} index-pack --fix-thin --stdin", Bundle.read(made.bundle).pack)
        await shell(f"! git -C {remote.path} cat-file --batch-all-objects --batch | grep -a {secret}")
        return made

    # The repository itself says "production", so that is no secret.
    made = await saved("echo $KEY >> file; echo $KEY > .env; git add .env; echo $MODE > notes")
    assert set(made.checkpoint.with_secrets) == {"file", ".env"} and not made.checkpoint.is_whole
    assert outline(made.of_turn).keys() == {"file", ".env", "notes"} and await turn(rig, "true") is None

    made = await saved("git add .; git commit -qm All; git rm -q .env; git commit -qm Undo")
    assert made.checkpoint.squashed and made.checkpoint.with_secrets == ("file",)
    shutil.rmtree(rig.root)
    assert await rig.text("git status --short; cat file") == "?? notes\none"
    assert rig.host.told == ["rebuilt", "checkpoint_squashed", "checkpoint_secrets"]
    assert (await saved('git add .; git commit -qm "Use $KEY"')).checkpoint.squashed


@pytest.mark.full
async def test_work_that_was_pushed_is_not_brought_back_after_its_branch_is_deleted(make, remote):
    rig = make(command=STRICT, repo=str(remote.path))
    assert (await turn(rig, "echo two > file; git commit -qam Two")).checkpoint.unpushed
    await rig.executor.push("t1", with_token)
    assert not (await turn(rig, "true")).checkpoint.unpushed
    remote.git("branch", "-D", BRANCH)
    await rig.executor.clean("t1")
    assert await rig.text("cat file") == "one" and not rig.host.told


@pytest.mark.full
async def test_it_says_so_when_the_history_under_the_work_is_gone(make, remote, tmp_path):
    remote.commit("main", "two")
    rig = make(executor="acp", command=COMMAND, repo=remote.url, credentials=with_token)
    await turn(rig, "write notes draft; say Done")
    remote.git("update-ref", "refs/heads/main", "main~")
    remote.git("gc", "-q", "--prune=now")
    await rig.executor.release("t1")
    shutil.rmtree(tmp_path / "state")
    assert "no longer has the commit" in await rig.text("prompt")
    assert rig.host.told == ["directory_gone", "checkpoint_unusable"]


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
async def test_large_files_that_were_never_pushed_come_back(confined, remote, tmp_path, monkeypatch):
    remote.commit_large("main", b"first", "logo.bin")
    rig = confined(command=STRICT, repo={"url": remote.url, "token": remote.TOKEN})
    made = await turn(
        rig, "touch logo.bin; printf kept > a.bin; git add a.bin; git commit -qm A; printf loose > b.bin"
    )
    assert [*outline(made.of_turn)] == ["a.bin", "b.bin"]
    shutil.rmtree(rig.root)
    assert await rig.text("cat logo.bin a.bin b.bin; git status --short") == "firstkeptloose?? b.bin"

    made = made._replace(checkpoint=made.checkpoint.model_copy(update={"url": str(remote.path)}))
    laptop = tmp_path / "laptop"
    laptop.mkdir()
    monkeypatch.chdir(laptop)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")  # or git-lfs would ask this remote for its own files
    for command, problem in (
        ("true", "not in a git repository"),
        ("git init -q", "no remote for remote/web"),
    ):
        await shell(command)
        with pytest.raises(UserError, match=problem):
            taken_over(made)
    await shell(
        f"git remote add team {remote.path}; echo 'touch ran' > .git/hooks/post-checkout; chmod +x .git/hooks/*"
    )
    assert f"git push team HEAD:{BRANCH}" in taken_over(made, "mine")[-1]
    assert {path.read_text() for path in laptop.glob(".git/lfs/objects/*/*/*")} == {"kept", "loose"}
    assert (laptop / "b.bin").exists() and not (laptop / "ran").exists()


def taken_over(made, branch=None):
    changes = Changes(
        ticket_id="t1", checkouts=[CheckoutChanges(checkpoint=made.checkpoint, turn=1, command="")]
    )
    api = SimpleNamespace(download=lambda path, file, **_: file.write(made.bundle))
    return list(take_over(api, changes, None, branch))


async def shell(command, stdin=b""):
    await asyncio.to_thread(subprocess.run, command, input=stdin, shell=True, check=True, env=ENVIRONMENT)


@pytest.mark.full
async def test_a_submodule_comes_back_at_its_commit_and_work_inside_it_is_named(make, remote):
    lib = LoopbackGit(remote.path.parent, "lib")
    add_submodule(remote, "lib", "../lib.git", lib)
    lib.commit("main", "two")
    rig = make(command=STRICT, repo=str(remote.path))
    assert (await turn(rig, "git -C lib checkout -q origin/main")).checkpoint.is_whole
    shutil.rmtree(rig.root)
    assert await rig.text("cat lib/file; git status --short") == "two\n M lib"
    commit = "git -C lib -c user.name=A -c user.email=a@b commit -qam Mine"
    for script in ("echo three > lib/file", commit):
        assert (await turn(rig, script)).checkpoint.left_out == ("lib/",)


@pytest.mark.full
async def test_an_empty_repository_and_a_checkout_that_was_added_are_rebuilt(confined, remote, tmp_path):
    empty = LoopbackGit(remote.path.parent, "new", empty=True)
    rig = confined(command=STRICT, config={"repos": {"new": str(empty.path), "web": str(remote.path)}})
    script = "touch ~/began; until [ -e ~/go ]; do sleep 0.05; done; echo a > first; echo b > .repos/web/file"
    working = asyncio.create_task(rig.text(script, repo="new"))
    await until((rig.root / "home/began").exists)
    await rig.executor.add_checkout("t1", "web")
    (rig.root / "home/go").touch()
    await working
    await checkpoint(rig)
    assert [[*outline(it.of_turn)] for it in rig.host.saved] == [["first"], ["file"]]
    shutil.rmtree(tmp_path / "state")
    assert await rig.text("cat first .repos/web/file; git status --short", repo="new") == "a\nb\n?? first"

    shutil.rmtree(rig.root)
    rig.host.told, rig.host.forbidden = [], {"web"}
    assert await rig.text("ls -A", repo="new") == ".git\nfirst"
    assert rig.host.told == ["rebuilt", "checkpoint_repo_gone"]


@pytest.mark.full
async def test_work_follows_a_repository_to_its_new_url_and_one_that_was_removed_is_named(make, remote):
    before = make(command=STRICT, repo=str(remote.path))
    await turn(before, "echo draft > notes")

    shutil.rmtree(before.root)
    moved = make(command=STRICT, repo=remote.path.as_uri())
    assert await moved.text("cat notes", host=before.host) == "draft"

    shutil.rmtree(before.root)
    removed = make(executor="acp", command=COMMAND, config={"repos": {"other": str(remote.path)}})
    assert "remote/web was not rebuilt" in await removed.text("prompt", host=before.host)
    assert before.host.told == ["rebuilt", "directory_gone", "checkpoint_repo_gone"]


@pytest.mark.full
async def test_on_a_forks_pull_request_only_the_agents_changes_count(confined, remote, tmp_path, monkeypatch):
    remote.commit("theirs", "by a stranger", "feature")
    remote.git("update-ref", "refs/pull/7/head", "theirs")
    remote.git("branch", "-D", "theirs")
    names = {"thread": "github:default:remote/web#7", "name": "remote/web#7", "repo": "agents.main.repo"}
    pull = PullBranch(**names, branch="fix", base="main", ref="refs/pull/7/head", fork="bob/web")
    rig = confined(command=STRICT, repo=str(remote.path))
    rig.text = partial(rig.text, groundwork=Groundwork(pull=pull))
    await turn(rig, "echo a > mine; git add mine; git commit -qm Mine")
    shutil.rmtree(rig.root)
    made = await turn(rig, "echo b >> mine; test -e feature")
    assert outline(made.of_ticket) == {"mine": ("added", 2, 0)}

    await shell(f"git clone -q {remote.path.as_uri()} {tmp_path}/laptop")
    monkeypatch.chdir(tmp_path / "laptop")
    assert f"git push {tmp_path.as_uri()}/bob/web.git HEAD:fix" in taken_over(made)[-1]
    assert (tmp_path / "laptop/feature").exists()


def test_a_diff_keeps_its_files_apart_and_shows_no_part_of_a_secret(tmp_path, monkeypatch):
    secret = "s3cret-" + "x" * 40

    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=tmp_path, env=ENVIRONMENT)

    def tree(files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        git("add", "-A")
        return git("write-tree").strip()

    git("init", "-q")
    quoted = f"def connect(first_argument, second_argument, token='{secret}')\n".encode() + b" 1\n" * 5
    old = tree({"code": quoted, "dos": b"a\r\n", "link": b"was a file\n", "tab\tname": b"moved\n"})
    (tmp_path / "link").unlink()
    (tmp_path / "link").symlink_to("code")
    (tmp_path / "tab\tname").rename(tmp_path / "zed")
    new = tree({"code": quoted + b" 2\n", "dos": b"diff --git a/x b/x\r\n\xff\r\n"})
    listing, patch = (
        git("diff-tree", "-r", "-M", old, new, *it) for it in (("-z", "--raw", "--numstat"), ("-p",))
    )
    assert b"s3cret" in patch

    diff = diff_of(listing, patch, Masker([secret]))
    code, dos, link, moved = diff.files
    assert "s3cret" not in code.patch and "+diff --git a/x b/x\r\n" in dos.patch
    assert "+code" in link.patch and "-was a file" in link.patch
    assert (moved.old_path, moved.path, "rename to zed" in moved.patch) == ("tab\tname", "zed", True)

    monkeypatch.setattr("executors.checkpoints.diffs.MAX_PATCH_BYTES", patch.index(b"\xff"))
    cut = diff_of(listing, patch[: patch.index(b"\xff") + 1], Masker([secret]))
    assert [bool(file.patch) for file in cut.files] == [True, False, False, False] and cut.tally == diff.tally
