"""`threadwork store copy`: moves the store to another database."""

from contextlib import closing

from pydantic import SecretStr
from sqlmodel import Session

from schemas.deployment import Deployment
from store import copy, leases
from store.db import StoreUnavailable, sqlite_file_of
from threadwork.dev.preflight import sole_use_of
from threadwork.errors import UserError
from threadwork.storage import open_patient_store


def copy_store(deployment: Deployment, url: str) -> dict[str, int]:
    """How many rows each table has. The old store stays as it is."""
    if (file := sqlite_file_of(deployment)) and not file.exists():
        raise UserError(f"There is no store at {file}; run this with the server's THREADWORK_STATE_DIR.")
    with sole_use_of(deployment.state_dir), closing(open_patient_store(deployment)) as source:
        if source.read_now(leases.any_held):
            raise UserError("A gateway is using the store; stop every gateway and worker, and copy again.")
        try:
            with closing(open_patient_store(_with_store(deployment, url))) as target:
                if not target.read_now(copy.is_empty):  # as when it is the source itself
                    raise UserError("The store to copy into has rows already; give an empty database.")

                def copy_all(rows: Session) -> dict[str, int]:
                    copy.bar_writes(rows)
                    return target.write_now(copy.copy_rows, rows)

                return source.write_now(copy_all)
        except (copy.CopyRefused, StoreUnavailable) as error:
            raise UserError(f"Nothing was copied. {deployment.mask(str(error))}") from None
        except UserError as error:
            raise UserError(str(error).replace("store.url", "the URL")) from None


def _with_store(deployment: Deployment, url: str) -> Deployment:
    settings = deployment.settings
    store = settings.store.model_copy(update={"url": SecretStr(url)})
    return Deployment(settings.model_copy(update={"store": store}), deployment.state_dir, deployment.mask)
