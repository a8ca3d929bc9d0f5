"""What a process knows about its deployment once the config is loaded."""

from dataclasses import dataclass
from pathlib import Path

from schemas.masking import Masker
from schemas.settings.root import Settings


@dataclass(frozen=True)
class Deployment:
    settings: Settings
    state_dir: Path
    mask: Masker
    config_path: Path | None = None  # None: there is no config file
