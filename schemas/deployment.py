"""What a process knows about its deployment once the config is loaded."""

from dataclasses import dataclass, field
from pathlib import Path

from schemas.masking import Masker
from schemas.settings.policy import AssessorSettings
from schemas.settings.root import Settings
from schemas.settings.schedule import JobSettings


@dataclass
class Reloaded:
    """The config as it was last read after the start. The watch on the file is its one writer."""

    settings: Settings | None = None


@dataclass(frozen=True)
class Deployment:
    settings: Settings
    state_dir: Path
    mask: Masker
    config_path: Path | None = None  # None: there is no config file
    reloaded: Reloaded = field(default_factory=Reloaded, compare=False)

    # These change without a restart, as the Policy does.

    @property
    def jobs(self) -> dict[str, JobSettings]:
        return (self.reloaded.settings or self.settings).jobs

    @property
    def assessor(self) -> AssessorSettings | None:
        return (self.reloaded.settings or self.settings).policy.assessor
