"""`threadwork restore`: brings a backup back, into an empty state directory and an empty store."""

import gzip
import tarfile
from contextlib import closing
from pathlib import Path

from sqlmodel import Session

from executors.directory import TicketDirectory
from executors.moving import follow_move
from schemas.deployment import Deployment
from store import copy, restores
from store.db import DEFAULT_FILE, Store, StoreUnavailable
from store.migrate import StoreTooNew, current_revision, known_revisions, migrate
from threadwork.backup.archive import unpack
from threadwork.backup.layout import DAMAGE, FORMAT, Manifest, read_manifest
from threadwork.dev.preflight import LOCK_FILE, sole_use_of
from threadwork.dev.temporal_server import DATABASE_FILE
from threadwork.errors import UserError
from threadwork.storage import open_patient_store

_STAGE = "restoring"


def restore(deployment: Deployment, file: Path, *, latest: bool) -> Manifest:
    """`latest`: nothing has run since the backup, so there is no gap."""
    state_dir = deployment.state_dir
    stage = TicketDirectory(state_dir, _STAGE)  # for its way of removing what agents made read-only
    with sole_use_of(state_dir):
        try:
            _require_empty(deployment)
            stage.remove()  # of a restore that was cut off
            manifest = _unpack(deployment, file, stage.root)
            follow_move(stage.root, manifest.state_dir, state_dir.resolve())
            _bring_store(deployment, stage.root / DEFAULT_FILE, None if latest else manifest)
            # Temporal's database comes last, so that whoever finds it finds the rest too.
            for path in sorted(stage.root.iterdir(), key=lambda path: path.name == DATABASE_FILE):
                path.replace(state_dir / path.name)
        except (OSError, StoreUnavailable) as error:
            cause = deployment.mask(str(error))
            raise UserError(f"Nothing was restored ({cause}); correct that, and restore again.") from None
        except (copy.CopyRefused, StoreTooNew) as error:
            raise UserError(str(error)) from None
        finally:
            stage.remove()
    return manifest


def _require_empty(deployment: Deployment) -> None:
    """Commands such as `doctor` and `tickets` may have left a store with nothing in it."""
    state_dir = deployment.state_dir
    if (state_dir / DEFAULT_FILE).exists():
        with closing(Store(f"sqlite:///{state_dir / DEFAULT_FILE}")) as store:
            revision = store.read_now(current_revision)
            unused = revision is None or (revision == known_revisions()[-1] and store.read_now(copy.is_empty))
        if unused:
            (state_dir / DEFAULT_FILE).unlink()
    held = (path for path in state_dir.iterdir() if path.name not in (LOCK_FILE, _STAGE))
    if found := next((path for path in held if not path.is_dir() or any(path.iterdir())), None):
        raise UserError(
            f"{state_dir} already holds {found.name}, and a restore overwrites nothing; "
            "move that directory aside, or point THREADWORK_STATE_DIR at an empty one."
        )


def _unpack(deployment: Deployment, file: Path, stage: Path) -> Manifest:
    stage.mkdir(0o700)
    try:
        with gzip.open(file) as content, tarfile.open(fileobj=content, mode="r:") as tar:
            manifest = read_manifest(tar)
            _require_fit(deployment, manifest)
            unpack(tar, stage)
            content.read()  # the checksum is at the end
        if missing := [name for name in (DEFAULT_FILE, DATABASE_FILE) if not (stage / name).is_file()]:
            raise tarfile.ReadError(f"it has no {missing[0]}")
    except (gzip.BadGzipFile, *DAMAGE) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{file} is damaged or is not a backup ({cause}); copy it again.") from None
    return manifest


def _require_fit(deployment: Deployment, manifest: Manifest) -> None:
    temporal = deployment.settings.temporal
    if manifest.format > FORMAT:
        raise UserError(f"The backup was made by Threadwork {manifest.release}; install that or a later one.")
    if (manifest.namespace, manifest.task_queue) != (temporal.namespace, temporal.task_queue):
        raise UserError(
            f"The backup has the namespace {manifest.namespace!r} and the task queue {manifest.task_queue!r}; "
            "restore it with the config that it was made with."
        )


def _bring_store(deployment: Deployment, file: Path, stale: Manifest | None) -> None:
    with closing(Store(f"sqlite:///{file}")) as saved:
        migrate(saved)
        if stale:
            saved.write_now(restores.open_gap, stale.at)
        if deployment.settings.store.url:
            with closing(open_patient_store(deployment)) as own, Session(saved.reading) as rows:
                own.write_now(copy.copy_rows, rows)
    if deployment.settings.store.url:
        file.unlink()
