"""A tar of folders that agents own and may be changing. No link is followed, in either direction."""

import errno
import os
import shutil
import stat
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import IO

# Past these a restore could not make the file again.
MAX_DEPTH = 200
MAX_NAME_BYTES = 3_000

_CHANGED = (errno.ENOENT, errno.ELOOP, errno.ENOTDIR, errno.EINVAL)  # since the folder was listed


class _Padded:
    """A file that may shrink after its size is in the archive."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int = 0) -> bytes:
        return self._file.read(size).ljust(size, b"\0")


class Packer:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar
        self.unreadable: list[str] = []

    def add_bytes(self, name: str, content: bytes) -> None:
        info = tarfile.TarInfo(name)
        info.size, info.mode = len(content), 0o600
        self._tar.addfile(info, BytesIO(content))

    def add(self, path: Path) -> None:
        """Under its own name, with all that is in it. Sockets and the like are left out."""
        with _opened(str(path.resolve().parent), None) as parent:
            self._add(parent, path.resolve().name, path.name)

    def _add(self, parent: int, own_name: str, name: str) -> None:
        if name.count("/") > MAX_DEPTH or len(os.fsencode(name)) > MAX_NAME_BYTES:
            self.unreadable.append(name)
            return
        try:
            found = os.stat(own_name, dir_fd=parent, follow_symlinks=False)
            if stat.S_ISLNK(found.st_mode):
                link = _member(name, found, tarfile.SYMTYPE)
                link.linkname = os.readlink(own_name, dir_fd=parent)
                self._tar.addfile(link)
            elif stat.S_ISDIR(found.st_mode) or stat.S_ISREG(found.st_mode):
                with _opened(own_name, parent) as descriptor:
                    self._add_open(descriptor, name)
        except PermissionError:
            self.unreadable.append(name)
        except OSError as error:
            if error.errno not in _CHANGED:
                raise
        self._tar.members.clear()  # type: ignore[attr-defined]  # or memory grows with the number of files

    def _add_open(self, descriptor: int, name: str) -> None:
        found = os.fstat(descriptor)
        if stat.S_ISDIR(found.st_mode):
            self._tar.addfile(_member(name, found, tarfile.DIRTYPE))
            for inner in os.listdir(descriptor):
                self._add(descriptor, inner, f"{name}/{inner}")
        elif stat.S_ISREG(found.st_mode):
            member = _member(name, found, tarfile.REGTYPE)
            member.size = found.st_size
            with open(descriptor, "rb", closefd=False) as file:
                self._tar.addfile(member, _Padded(file))


@contextmanager
def _opened(name: str, parent: int | None) -> Iterator[int]:
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _member(name: str, found: os.stat_result, kind: bytes) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.type, member.mode, member.mtime = kind, found.st_mode & 0o777, int(found.st_mtime)
    return member


def unpack(tar: tarfile.TarFile, folder: Path) -> None:
    """Into an empty folder. `extractall` has no filter that both keeps agents' links and is in every Python 3.11."""
    made: dict[PurePosixPath, tarfile.TarInfo | None] = {PurePosixPath(): None}
    while member := tar.next():
        name = PurePosixPath(member.name)
        if name.parent not in made or name.name in ("", ".."):
            raise tarfile.ReadError(f"{member.name!r} is outside its folders")
        path = folder / name
        if member.isdir():
            path.mkdir(0o700)
            made[name] = member
        elif member.issym():
            path.symlink_to(member.linkname)
        elif member.isfile() and (content := tar.extractfile(member)):
            with path.open("xb") as file:
                shutil.copyfileobj(content, file)
            _set_attributes(path, member)
        tar.members.clear()  # type: ignore[attr-defined]
    for name, directory in reversed(made.items()):  # last, since some are read-only
        if directory:
            _set_attributes(folder / name, directory)


def _set_attributes(path: Path, member: tarfile.TarInfo) -> None:
    os.utime(path, (member.mtime, member.mtime))
    path.chmod(member.mode & 0o777)
