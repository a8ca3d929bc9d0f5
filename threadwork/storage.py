"""Opening the store, for processes and for commands that only read it."""

from collections.abc import Callable

from schemas.deployment import Deployment
from store.db import BadStoreUrl, Store, StoreUnavailable
from store.migrate import StoreTooNew, migrate
from threadwork.errors import UserError


def open_store(deployment: Deployment, prepare: Callable[[Store], None] = migrate) -> Store:
    try:
        store = Store.of(deployment)
        prepare(store)
    except (BadStoreUrl, StoreTooNew) as error:
        raise UserError(str(error)) from None
    except StoreUnavailable as error:
        fix = (
            "store.url, and that its database is up"
            if deployment.settings.store.url
            else deployment.state_dir
        )
        raise UserError(f"{deployment.mask(str(error))}. Check {fix}.") from None
    except OSError as error:
        raise UserError(
            f"Cannot use {deployment.state_dir} ({error.strerror}); point THREADWORK_STATE_DIR elsewhere."
        ) from None
    return store
