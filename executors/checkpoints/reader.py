"""A program that reads the work out of an agent's repository. It runs confined, with the standard library alone.

A repository's config can name programs, and no flag turns them all off. So git gets a repository of our making,
which has no config or hooks, a copy of the agent's index, and a place of its own for new objects.

It takes a Request on its standard input and prints the Facts. For a checkpoint it also leaves files in `scratch`:
`bundle`, and a `.list` and a `.patch` for `turn` and for `ticket`.
"""

import json
import os
import re
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

MAX_REFS = 100
MAX_NAMED = 10
MAX_COMPARED_BYTES = 2**20  # git shows a larger file as binary
CHUNK_BYTES = 2**20

_ABSENT = b"000000"
_NO_ENTRY = b"0 " + b"0" * 40
_SUBMODULE = b"160000"
_ADDED_POINTER = re.compile(rb"^[ +]*\+oid sha256:([0-9a-f]{64})$", re.MULTILINE)
_AUTHOR = {"user.name": "Threadwork", "user.email": "threadwork@localhost"}


class Request(NamedTuple):
    work: str
    scratch: str
    objects: str  # ours, which last from turn to turn
    mirror: str
    ignore: str  # the agent's own list of what to ignore everywhere
    branch: str
    base: str  # this and the next four are commits
    start: str
    before: str  # the work as the turn found it
    since: str | None  # where the Ticket's own changes begin, if not at the base
    lasting: list[str]  # on the remote, on other branches
    pushed: list[str]  # on the remote, on the Ticket's branch, which may be deleted or rewritten
    saved: dict[str, Any] | None  # the Facts of the last checkpoint
    only_facts: bool
    secrets: list[str]  # which the bundle must not have
    max_bytes: int
    max_files: int
    max_patch_bytes: int
    bundle_ref: str
    not_saved: Sequence[str]  # rev-list's arguments for the commits that a submodule's remote has had


class Facts(NamedTuple):
    head: str
    on: str | None
    work: str
    shown: str  # `work` and the files `with_secrets`, for the diffs, which are masked
    tree: str
    refs: dict[str, str]
    unpushed: bool
    left_out: list[str]
    left_out_count: int
    with_secrets: list[str]
    squashed: bool


class Change(NamedTuple):
    path: bytes
    committed: bytes  # its mode and object at HEAD
    mode: bytes | None  # on disk; None: it is untracked
    staged: bool  # the index has it as it is on disk


class Failed(Exception):
    pass


class View:
    """Our repository, onto the files and the data of one of the agent's."""

    def __init__(self, request: Request, work: Path, name: str, more: Sequence[str] = ()) -> None:
        self.work, self.folder, self.theirs = work, Path(request.scratch, name), work / ".git"
        if self.theirs.is_file():
            self.theirs = work / _text(self.theirs).removeprefix("gitdir: ")
        (self.folder / "refs").mkdir(parents=True)
        (self.folder / "HEAD").write_text(_text(self.theirs / "HEAD") + "\n")
        shared = ("refs/heads", "refs/stash", "packed-refs", "shallow", "info", *more)
        for part in (*shared, *(path.name for path in self.theirs.glob("sharedindex.*"))):
            if (self.theirs / part).exists():
                (self.folder / part).symlink_to(self.theirs / part)
        config = _AUTHOR | {"core.excludesFile": request.ignore, "core.quotePath": "false"}
        if shutil.which("git-lfs"):  # the worker's own program; without it a large file matches no commit
            config["filter.lfs.process"] = "git-lfs filter-process"
        self._git = ["git", *(word for item in config.items() for word in ("-c", "=".join(item)))]
        borrowed = (self.theirs / "objects", Path(request.mirror, "objects"))
        self._environment = os.environ | {
            "GIT_DIR": str(self.folder),
            "GIT_WORK_TREE": str(work),
            "GIT_OBJECT_DIRECTORY": request.objects,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": ":".join(
                json.dumps(str(path), ensure_ascii=False) for path in borrowed
            ),
            "GIT_OPTIONAL_LOCKS": "0",
        }
        if (self.theirs / "index").is_file():
            # With its time, by which git tells which files it need not read.
            shutil.copy2(self.theirs / "index", self.folder / "index")

    def start(self, *arguments: str, stdin: IO[bytes] | int = subprocess.PIPE) -> subprocess.Popen[bytes]:
        pipes: dict[str, Any] = {"stdin": stdin, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*self._git, *arguments], cwd=self.work, env=self._environment, **pipes)

    def output(self, *arguments: str, stdin: bytes = b"") -> bytes:
        process = self.start(*arguments)
        output, errors = process.communicate(stdin)
        if process.returncode:
            raise Failed(errors.decode(errors="replace"))
        return output

    def run(self, *arguments: str, lines: Iterable[str] = ()) -> str:
        stdin = os.fsencode("".join(f"{line}\n" for line in lines))
        return self.output(*arguments, stdin=stdin).decode(errors="replace").strip()

    def maybe(self, *arguments: str) -> str | None:
        try:
            return self.run(*arguments)
        except Failed:
            return None

    def beyond(self, tips: Iterable[str], known: Iterable[str], *options: str) -> str:
        return self.run("rev-list", *options, "--stdin", lines=_range(tips, known))

    def present(self, commits: Iterable[str]) -> list[str]:
        found = self.run("cat-file", "--batch-check=%(objectname)", lines=dict.fromkeys(commits))
        return [line for line in found.splitlines() if " " not in line]

    def changes(self) -> Iterator[Change]:
        # To look inside a submodule, git would read its config.
        options = ("--porcelain=v2", "-z", "-uall", "--no-renames", "--ignore-submodules=dirty")
        for entry in self.output("status", *options).split(b"\0")[:-1]:
            if entry.startswith(b"?"):
                yield Change(entry[2:], b"", None, False)
            elif entry.startswith(b"u"):
                _, _, _, _, ours, _, mode, _, name, _, path = entry.split(b" ", 10)
                yield Change(path, b"%s %s" % (ours, name), mode, False)
            else:
                _, state, _, ours, _, mode, name, _, path = entry.split(b" ", 8)
                yield Change(path, b"%s %s" % (ours, name), mode, state.endswith(b"."))


class Secrets:
    """Looks for the configured ones. A bundle cannot be masked, so what has one is left out whole."""

    def __init__(self, request: Request, view: View) -> None:
        self._view, self._base = view, request.base
        self._secrets = [os.fsencode(secret) for secret in request.secrets]

    def are_in_file(self, path: Path) -> bool:
        if not self._secrets or path.is_symlink() or not path.is_file():
            return False
        with path.open("rb") as file:
            return self._are_in(file)

    def are_in_commits(self, tips: Iterable[str], known: Iterable[str]) -> bool:
        """In any version of a file, or in a message."""
        if not (
            self._secrets and (found := self._view.beyond(tips, known, "--objects", "--no-object-names"))
        ):
            return False
        (listing := self._view.folder / "listing").write_text(f"{found}\n")
        with listing.open("rb") as names, self._view.start("cat-file", "--batch", stdin=names) as process:
            assert process.stdout
            return self._are_in(process.stdout)

    def _are_in(self, stream: IO[bytes]) -> bool:
        window, overlap = b"", max(map(len, self._secrets))
        for chunk in iter(partial(stream.read, CHUNK_BYTES), b""):
            window = window[-overlap:] + chunk
            for secret in [it for it in self._secrets if it in window]:
                if not self._is_on_base(secret):
                    return True
                self._secrets.remove(secret)
        return False

    def _is_on_base(self, secret: bytes) -> bool:
        """Every `env` value counts as a secret, even "production". What the repository itself says is none."""
        if b"\n" in secret:  # git would look for each line alone
            return False
        with suppress(Failed):
            self._view.output("grep", "-q", "-F", "-f", "-", self._base, "--", stdin=secret)
            return True
        return False


class Reader:
    def __init__(self, request: Request) -> None:
        self.request, self.view = request, View(request, Path(request.work), "view")
        self.room, self.left_out = request.max_bytes, list[str]()
        self.known = self.view.present(request.lasting)  # what the bundle may rest on
        self.remote = self.view.present([*request.lasting, *request.pushed])
        self.large: dict[str, Path] = {}
        self.secrets, self.with_secrets = Secrets(request, self.view), list[str]()

    def facts(self) -> Facts:
        view = self.view
        on = view.maybe("symbolic-ref", "-q", "HEAD")
        on = on if on and on.startswith("refs/heads/") else None
        real = view.maybe("rev-parse", "--verify", "-q", "HEAD^{commit}") or self.request.start
        head, refs = self._fit_commits(real, self._refs(on))
        (view.folder / "HEAD").write_text(f"{head}\n")
        if not (view.folder / "index").exists():
            view.run("read-tree", head)
        fitted = self._fit_files()
        tree, refs = view.run("write-tree"), refs | ({on: head} if on else {})
        work = shown = self._commit(tree, head)
        if self._withhold(fitted):
            work = self._commit(tree := view.run("write-tree"), head)
        self._fit_large([work, *refs.values()])
        self.left_out += self._changed_submodules()
        return Facts(
            head=head,
            on=on and on.removeprefix("refs/heads/"),
            work=work,
            shown=shown,
            tree=tree,
            refs=refs,
            unpushed=bool(view.beyond([work, *refs.values()], self.remote, "-1")),
            left_out=self.left_out[:MAX_NAMED],
            left_out_count=len(self.left_out),
            with_secrets=self.with_secrets[:MAX_NAMED],
            squashed=head != real,
        )

    def _refs(self, on: str | None) -> dict[str, str]:
        """Not those that only repeat another of the remote's branches, which may be gone when they are needed."""
        names = ("--format=%(refname) %(objectname)", "--sort=-committerdate", "refs/heads", "refs/stash")
        refs = dict(line.split(" ") for line in self.view.run("for-each-ref", *names).splitlines())
        new = set(self.view.beyond(refs.values(), self.known).split())
        own = [ref for ref in refs if refs[ref] in new or ref in (on, f"refs/heads/{self.request.branch}")]
        self.left_out += own[MAX_REFS:]
        return {ref: refs[ref] for ref in own[:MAX_REFS]}

    def _fit_commits(self, head: str, refs: dict[str, str]) -> tuple[str, dict[str, str]]:
        """For room or a secret, it gives up what was pushed, then other branches, then all but their changes."""
        others = [ref for ref, commit in refs.items() if commit != head]
        same = {ref: head for ref in refs if ref not in others}
        for known, kept, room in (
            (self.known, refs, self.room // 2),
            (self.remote, refs, self.room),
            (self.remote, same, self.room),
        ):
            self.known = known
            size = int(self.view.beyond([head, *kept.values()], known, "--objects", "--disk-usage"))
            if size <= room and not self.secrets.are_in_commits([head, *kept.values()], known):
                self.room -= size
                self.left_out += [ref for ref in others if ref not in kept]
                return head, kept
        self.left_out += others
        return self.view.maybe("merge-base", head, *self.remote) or self.request.start, {}

    def _fit_files(self) -> list[Change]:
        """Tracked files come first, then the smallest. One that does not fit stays as it was committed."""
        view, entries, read, sized = self.view, [], [], []
        for change in view.changes():
            if change.mode == _ABSENT:
                entries.append(b"%s\t%s" % (_NO_ENTRY, change.path))
            else:
                size = 0 if change.mode == _SUBMODULE else _size(view.work / os.fsdecode(change.path))
                sized.append((change.mode is None, self.room + 1 if size is None else size, change))
        fitted, skipped = [], []
        for number, (_, size, change) in enumerate(sorted(sized, key=lambda item: item[:2])):
            if size <= self.room and number < self.request.max_files:
                self.room -= size
                fitted.append(change)
                read += [] if change.staged else [change.path]
            else:
                skipped.append(change.path.decode(errors="replace"))
                entries += [b"%s\t%s" % (change.committed, change.path)] if change.committed else []
        self.left_out += reversed(skipped)
        for options, items in (
            (("--index-info",), entries),
            (("--add", "--remove", "--replace", "--stdin"), read),
        ):
            if items:
                view.output("update-index", "-z", *options, stdin=b"\0".join([*items, b""]))
        return fitted

    def _withhold(self, fitted: Iterable[Change]) -> bool:
        """Puts each file that has a secret back as it was committed. False: there is none."""
        found = [it for it in fitted if self.secrets.are_in_file(self.view.work / os.fsdecode(it.path))]
        if found:
            self.with_secrets += (it.path.decode(errors="replace") for it in found)
            entries = (b"%s\t%s\0" % (it.committed or _NO_ENTRY, it.path) for it in found)
            self.view.output("update-index", "-z", "--index-info", stdin=b"".join(entries))
        return bool(found)

    def _commit(self, tree: str, head: str) -> str:
        """The same work keeps its commit, so that a turn which changes nothing saves nothing."""
        if self.view.run("rev-parse", f"{head}^{{tree}}") == tree:
            return head
        before, saved = self.request.before, self.request.saved
        for earlier in dict.fromkeys((before, saved["work"] if saved else before)):
            if self.view.maybe("log", "-1", "--format=%T %P", earlier) == f"{tree} {head}":
                return earlier
        return self.view.run("commit-tree", "-p", head, "-m", "Work that was not yet committed", tree)

    def _fit_large(self, tips: Sequence[str]) -> None:
        """The Git LFS objects that new commits point to. Those of uncommitted files are counted already."""
        view = self.view
        if not ((view.theirs / "lfs/objects").exists() or (view.folder / "lfs/objects").exists()):
            return
        wanted = os.fsencode("\n".join([*_range(tips, self.remote), ""]))
        log = view.output("log", "--format=", "-c", "-p", "-U0", "-G^oid sha256:", "--stdin", stdin=wanted)
        for oid in dict.fromkeys(found.decode() for found in _ADDED_POINTER.findall(log)):
            name = f"{oid[:2]}/{oid[2:4]}/{oid}"
            uncommitted, committed = (folder / "lfs/objects" / name for folder in (view.folder, view.theirs))
            if uncommitted.exists():
                self.large[name] = uncommitted
            elif self.secrets.are_in_file(committed):
                self.with_secrets.append(f"Git LFS object {oid[:12]}")
            elif (size := _size(committed)) is not None and size <= self.room:
                self.large[name], self.room = committed, self.room - size
            elif size is not None:
                self.left_out.append(f"Git LFS object {oid[:12]}")

    def _changed_submodules(self) -> Iterator[str]:
        listing = self.view.maybe("config", "-z", "-f", ".gitmodules", "--get-regexp", r"\.path$") or ""
        for number, entry in enumerate(listing.split("\0")):
            path = entry.partition("\n")[2]
            with suppress(Failed, OSError):  # it is not checked out
                if path and self._has_work(path, f"view-{number}"):
                    yield f"{path}/"

    def _has_work(self, submodule: str, name: str) -> bool:
        view = View(self.request, self.view.work / submodule, name, ("refs/remotes", "refs/threadwork"))
        return any(view.changes()) or bool(view.run("rev-list", "-1", "HEAD", *self.request.not_saved))

    def leave_bundle(self, facts: Facts) -> None:
        view, tips = self.view, list(dict.fromkeys([facts.work, *facts.refs.values()]))
        if not view.beyond(tips, self.known, "-1"):
            return
        (view.folder / "index").unlink()
        blobs = view.run(
            "hash-object", "-w", "--no-filters", "--stdin-paths", lines=map(str, self.large.values())
        )
        entries = (f"100644 {blob}\t{name}" for blob, name in zip(blobs.split(), self.large, strict=True))
        view.run("update-index", "--index-info", lines=entries)
        parents = (word for tip in tips for word in ("-p", tip))
        ref = self.request.bundle_ref
        view.run(
            "update-ref", ref, view.run("commit-tree", *parents, "-m", "Checkpoint", view.run("write-tree"))
        )
        bundle = str(Path(self.request.scratch, "bundle"))
        view.run("bundle", "create", "-q", bundle, "--stdin", lines=_range([ref], self.known))

    def leave_diffs(self, facts: Facts) -> None:
        request, scratch = self.request, Path(self.request.scratch)
        fork = self.view.maybe("merge-base", facts.head, request.base) or request.start
        of_ticket = self._brought_to(fork, request.since) if request.since else fork
        of_turn = self._brought_to(fork, request.before)
        self._leave_diff("ticket", of_ticket, facts.shown)
        if of_turn == of_ticket:
            for suffix in (".list", ".patch"):
                os.link(scratch / f"ticket{suffix}", scratch / f"turn{suffix}")
        else:
            self._leave_diff("turn", of_turn, facts.shown)

    def _brought_to(self, fork: str, earlier: str) -> str:
        """Earlier work with the base merged in, so that what the agent only merged is no change of its own."""
        if not self.view.present([earlier]):
            return fork
        if self.view.maybe("merge-base", "--is-ancestor", fork, earlier) is not None:
            return earlier
        # It prints the tree even where there are conflicts. git before 2.38 cannot do this, and prints nothing.
        merged, _ = self.view.start("merge-tree", "--write-tree", earlier, fork).communicate()
        return merged.partition(b"\n")[0].decode() or earlier

    def _leave_diff(self, name: str, old: str, new: str) -> None:
        diff = ("-c", f"core.bigFileThreshold={MAX_COMPARED_BYTES}", "diff-tree", "-r", "-M", old, new)
        Path(self.request.scratch, f"{name}.list").write_bytes(
            self.view.output(*diff, "-z", "--raw", "--numstat")
        )
        with self.view.start(*diff, "-p") as process:
            assert process.stdout
            patch = process.stdout.read(self.request.max_patch_bytes + 1)
            process.kill()
        Path(self.request.scratch, f"{name}.patch").write_bytes(patch)


def _range(tips: Iterable[str], known: Iterable[str]) -> list[str]:
    return [*tips, *(f"^{commit}" for commit in known)]


def _size(path: Path) -> int | None:
    """None for what git cannot take: a repository inside this one, a pipe, or a file that may not be read."""
    with suppress(OSError):
        about = path.lstat()
        if stat.S_ISLNK(about.st_mode) or (stat.S_ISREG(about.st_mode) and os.access(path, os.R_OK)):
            return about.st_size
    return None


def _text(path: Path) -> str:
    if not path.is_file():  # opening a FIFO would hang
        raise Failed(f"It is no longer a git repository: {path} is missing.")
    return path.read_text(errors="replace").strip()


def main() -> None:
    request = Request(**json.load(sys.stdin))
    try:
        reader = Reader(request)
        facts = reader.facts()
        if not request.only_facts and facts._asdict() != request.saved:
            reader.leave_diffs(facts)
            reader.leave_bundle(facts)
    except (Failed, OSError) as error:
        sys.exit(str(error))
    json.dump(facts._asdict(), sys.stdout)


if __name__ == "__main__":
    main()
