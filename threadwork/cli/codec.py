"""The `codec` command."""

import typer

from threadwork.cli.options import ConfigOption
from threadwork.errors import UserError


def register(app: typer.Typer) -> None:
    app.command()(codec)


def codec(config: ConfigOption = None) -> None:
    """Print the address through which the Temporal UI reads encrypted histories. Keep it secret."""
    from gateway.http.token import CODEC_PREFIX, codec_pass, find_token
    from gateway.http.wire import base_url
    from threadwork.config.load import load_deployment

    deployment = load_deployment(config)
    settings = deployment.settings
    if not (settings.temporal.encryption_key or settings.temporal.decryption_keys):
        raise UserError(
            "Nothing is encrypted, so the Temporal UI needs no codec; see temporal.encryptionKey."
        )
    if not (token := find_token(deployment)):
        raise UserError("There is no token yet; start the gateway, or set http.token.")
    print(f"{settings.http.public_url or base_url(settings.http)}{CODEC_PREFIX}/{codec_pass(token)}")
