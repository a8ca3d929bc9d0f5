"""Opening the store, for processes and for commands that only read it."""

from collections.abc import Callable

from sqlalchemy.exc import ArgumentError

from schemas.deployment import Deployment
from store.db import Store, StoreUnavailable
from store.migrate import StoreTooNew, migrate
from threadwork.errors import UserError


def open_store(deployment: Deployment, prepare: Callable[[Store], None] = migrate) -> Store:
    try:
        store = Store.of(deployment)
        prepare(store)
    except StoreTooNew as error:
        raise UserError(str(error)) from None
    except StoreUnavailable as error:
        raise UserError(f"{deployment.mask(str(error))}. Check store.url and the state directory.") from None
    except ArgumentError:
        raise UserError(
            "store.url is not a database URL; give one such as sqlite:////path/file.db."
        ) from None
    except ModuleNotFoundError as error:
        raise UserError(f"store.url needs the driver {error.name}; install it with pip.") from None
    except OSError as error:
        raise UserError(
            f"Cannot use {deployment.state_dir} ({error.strerror}); point THREADWORK_STATE_DIR elsewhere."
        ) from None
    return store
