"""Finds the config and the state directory."""

from pathlib import Path
from typing import Any

from platformdirs import user_state_path
from pydantic import Field, create_model
from pydantic_settings import BaseSettings, SettingsConfigDict

from schemas.deployment import Deployment
from schemas.masking import Masker
from schemas.settings.root import ChannelsSettings, Settings
from threadwork.config.document import Document, read_document
from threadwork.config.validate import validate
from threadwork.errors import UserError

CONFIG_FILE = Path("threadwork.yaml")


class Locations(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="THREADWORK_", env_ignore_empty=True)

    config: Path | None = None
    state_dir: Path = Field(default_factory=lambda: user_state_path("threadwork"))


def load_deployment(config: Path | None = None) -> Deployment:
    locations = Locations()
    state_dir = locations.state_dir.expanduser().absolute()
    path = config or locations.config or _in_working_directory()
    if path is None:
        return Deployment(Settings(), state_dir, Masker(()))
    return deployment_of(read_document(path.expanduser()), state_dir)


def deployment_of(document: Document, state_dir: Path) -> Deployment:
    settings, secrets = validate(document, _settings_type(document))
    return Deployment(settings, state_dir, Masker(settings.secrets | secrets), document.path.absolute())


def _in_working_directory() -> Path | None:
    if CONFIG_FILE.exists() or CONFIG_FILE.is_symlink():
        return CONFIG_FILE
    # Passing over it would serve the default shell agent to someone who believes that they set another.
    if (misnamed := CONFIG_FILE.with_suffix(".yml")).exists():
        raise UserError(f"Found {misnamed}; rename it to {CONFIG_FILE}, or name it with --config.")
    return None


def _settings_type(document: Document) -> type[Settings]:
    """Settings, with a key under `channels` for each plugin's kind that the document names."""
    channels = document.tree.get("channels") if isinstance(document.tree, dict) else None
    if not isinstance(channels, dict) or channels.keys() <= ChannelsSettings.model_fields.keys():
        return Settings

    from gateway.kinds import connector_type, plugin_kinds  # brings in the store, which is slow to import

    sections: dict[str, Any] = {}
    for kind in plugin_kinds():
        try:
            # A kind that is not named is there only to be suggested for a misspelt one.
            sections[kind] = connector_type(kind).settings_type | None if kind in channels else None
        except Exception as error:
            text = f"its plugin does not load ({error!r}); reinstall the plugin, or remove this section."
            raise UserError(document.problem(("channels", kind), text)) from error
    return with_kinds(sections)


def with_kinds(sections: dict[str, Any]) -> type[Settings]:
    """Settings with these further keys under `channels`, each of its type."""
    fields: dict[str, Any] = {kind: (it, Field(None, alias=kind)) for kind, it in sections.items()}
    with_plugins = create_model("ChannelsSettings", __base__=ChannelsSettings, **fields)
    return create_model("Settings", __base__=Settings, channels=(with_plugins, ...))
