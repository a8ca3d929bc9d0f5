"""Where the files that the config names are."""

import os
from pathlib import Path

from schemas.deployment import Deployment


def path_of(deployment: Deployment, written: str) -> Path:
    """A relative one starts at the config's folder."""
    folder = deployment.config_path.parent if deployment.config_path else Path.cwd()
    return Path(os.path.normpath(folder / os.path.expanduser(written)))
