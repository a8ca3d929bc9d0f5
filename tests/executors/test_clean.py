import pytest

PREPARE = """
git config --global user.name Ada; git config --global user.email ada@example.com
git init -q --bare ~/origin; git clone -q ~/origin .
echo build > .gitignore; echo one > file; git add .; git commit -qm One; git push -q origin HEAD
"""


@pytest.mark.parametrize(
    ("work", "kept"),
    [
        ("mkdir -p build/cache; touch file build/cache/out; chmod 500 build/cache", None),
        ("echo two > file; git commit -qam Two; git push -q origin HEAD", None),
        ("git worktree add -q build", None),
        ("git init -q build", None),
        ("echo two > file", "uncommitted changes"),
        ("touch new", "uncommitted changes"),
        ("git checkout -qb side; git commit -q --allow-empty -m Two; git checkout -q -", "unpushed commits"),
        ("git checkout -q --detach; git commit -q --allow-empty -m Two", "unpushed commits"),
        ("echo two > file; git stash -q", "unpushed commits"),
        ("git worktree add -q build; touch build/new", "build has uncommitted changes"),
        ("echo damaged > .git/index", "could not read"),
    ],
)
async def test_only_work_that_exists_nowhere_else_keeps_the_directory(make, work, kept):
    rig = make(command=["sh", "-e"], prepare=PREPARE)
    await rig.text(work)
    cleanup = await rig.executor.clean("t1")
    assert kept in cleanup.kept if kept else cleanup.kept is None
    assert rig.root.exists() == bool(kept)


async def test_the_inspection_runs_nothing_that_the_repository_configures(make, tmp_path):
    rig, ran = make(command=["sh", "-e"], prepare=PREPARE), tmp_path / "ran"
    await rig.text(
        f"git config core.fsmonitor 'echo monitor >> {ran}; false'",
        f"git config filter.mine.clean 'echo filter >> {ran}; cat'",
        "echo '* filter=mine' > .git/info/attributes; echo two > file",
    )
    assert "uncommitted changes" in (await rig.executor.clean("t1")).kept
    assert not ran.exists()
    assert set((await rig.text(f"git status > /dev/null; cat {ran}")).split()) == {"monitor", "filter"}


async def test_clean_follows_no_link_and_needs_no_directory(make, tmp_path):
    rig, outside = make(), tmp_path / "outside"
    outside.mkdir()
    (outside / "file").touch()
    await rig.text(f"ln -s {outside} link")
    assert [(await rig.executor.clean("t1")).kept for _ in range(2)] == [None, None]
    assert (outside / "file").exists() and not rig.root.exists()
