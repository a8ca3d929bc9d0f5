"""A file that is laid over the config, for a Policy to apply, try or compare."""

from dataclasses import dataclass
from pathlib import Path

from schemas.deployment import Deployment
from threadwork.config.document import Document, Key, read_document
from threadwork.config.load import deployment_of
from threadwork.errors import UserError


@dataclass
class _Overlaid(Document):
    """It stands in the config's place, so it has the config's `.env`."""

    over: Document

    def problem(self, key: Key, text: str) -> str:
        return self.over.problem(key, text)


def load_candidate(deployment: Deployment, file: Path) -> Deployment:
    """Each top-level section that the file has replaces the config's, so it need hold only `policy`."""
    over = read_document(file.expanduser())
    if not isinstance(over.tree, dict) or not over.tree:
        raise UserError(f"{file} has no settings; give it a `policy:` section, as in threadwork.yaml.")
    under = read_document(deployment.config_path).tree if deployment.config_path else {}
    tree = (under if isinstance(under, dict) else {}) | over.tree
    return deployment_of(_Overlaid(deployment.config_path or over.path, tree, {}, over), deployment.state_dir)
