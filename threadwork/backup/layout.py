"""What a backup holds: a manifest, both databases as SQLite files, and the state directory's folders."""

import tarfile
import zlib
from datetime import datetime
from pathlib import Path

from pydantic import ValidationError

from schemas.base import Value

FORMAT = 1
MANIFEST = "threadwork-backup.json"
MAX_MANIFEST_BYTES = 65_536

# What a damaged archive raises. gzip's own error is an OSError.
DAMAGE = (tarfile.TarError, zlib.error, EOFError, ValidationError)


class Manifest(Value):
    format: int
    release: str
    at: datetime  # both databases are of this moment
    state_dir: Path
    namespace: str
    task_queue: str


def read_manifest(tar: tarfile.TarFile) -> Manifest:
    member = tar.next()
    content = tar.extractfile(member) if member and member.name == MANIFEST else None
    if content is None:
        raise tarfile.ReadError("it has no manifest")
    return Manifest.model_validate_json(content.read(MAX_MANIFEST_BYTES))
