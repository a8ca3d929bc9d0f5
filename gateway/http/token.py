"""The bearer token. The command line imports this, so it stays light."""

import hmac
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from schemas.deployment import Deployment

TOKEN_FILE = "http.token"
CODEC_PREFIX = "/codec"


def token_path(deployment: Deployment) -> Path:
    return deployment.state_dir / TOKEN_FILE


def find_token(deployment: Deployment) -> str | None:
    if configured := deployment.settings.http.token:
        return configured.get_secret_value()
    with suppress(FileNotFoundError):
        return token_path(deployment).read_text().strip() or None
    return None


def codec_pass(token: str) -> str:
    """The Temporal UI cannot send a token of ours, so its address for the codec has this, which opens no more."""
    return hmac.digest(token.encode(), b"threadwork codec", "sha256").hex()[:32]


def ensure_token(deployment: Deployment) -> str | None:
    """Make one if there is none. None: someone has emptied its file."""
    if find_token(deployment) is None:
        deployment.state_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
        # A temporary file has mode 0600. Linking shows it whole or not at all, and the first gateway wins.
        with tempfile.NamedTemporaryFile("w", dir=deployment.state_dir) as draft, suppress(FileExistsError):
            print(secrets.token_urlsafe(32), file=draft, flush=True)
            os.link(draft.name, token_path(deployment))
    return find_token(deployment)
