"""`threadwork panel`."""

import typer

from threadwork.cli.options import ConfigOption
from threadwork.errors import UserError


def register(app: typer.Typer) -> None:
    app.command()(panel)


def panel(config: ConfigOption = None) -> None:
    """Print a new link that signs in to the panel."""
    from gateway.http.token import find_token, token_path
    from gateway.http.wire import base_url
    from panel.access import sign_in_link
    from threadwork.config.load import load_deployment

    deployment = load_deployment(config)
    try:
        token = find_token(deployment)
    except OSError as error:
        path = token_path(deployment)
        raise UserError(f"Cannot read {path} ({error.strerror}); run this as the gateway's user.") from None
    if token is None:
        raise UserError("There is no token yet; start the gateway, or run this where it runs.")
    http = deployment.settings.http
    print(sign_in_link(http.public_url or base_url(http), token))
