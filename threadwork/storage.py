"""Opening the store, for processes and for commands that only read it."""

from collections.abc import Callable
from contextlib import ExitStack, closing

from schemas.deployment import Deployment
from store.db import BadStoreUrl, Store, StoreUnavailable
from store.migrate import MIGRATION_SECONDS, StoreTooNew, migrate
from threadwork.errors import UserError


def open_store(
    deployment: Deployment, prepare: Callable[[Store], None] = migrate, statement_seconds: float | None = None
) -> Store:
    try:
        with ExitStack() as on_failure:
            store = on_failure.enter_context(closing(Store.of(deployment, statement_seconds)))
            prepare(store)
            on_failure.pop_all()
    except (BadStoreUrl, StoreTooNew) as error:
        raise UserError(str(error)) from None
    except StoreUnavailable as error:
        fix = "store.url and its server" if deployment.settings.store.url else deployment.state_dir
        raise UserError(f"{deployment.mask(str(error))}. Check {fix}.") from None
    except OSError as error:
        raise UserError(
            f"Cannot use {deployment.state_dir} ({error.strerror}); point THREADWORK_STATE_DIR elsewhere."
        ) from None
    return store


def open_patient_store(deployment: Deployment) -> Store:
    """For work on every row."""
    return open_store(deployment, statement_seconds=MIGRATION_SECONDS)
