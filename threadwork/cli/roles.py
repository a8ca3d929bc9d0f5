"""The commands that keep running: dev, serve, worker and gateway."""

from typing import Annotated

import typer

from threadwork.cli.options import ConfigOption

UiPortOption = Annotated[
    int | None,
    typer.Option(
        min=1, max=65535, metavar="N", help="The Temporal UI's port. By default Temporal's port plus 1000."
    ),
]
# For `dev`: no other worker is there to deliver the answers of the turns that this one drains.
AloneOption = Annotated[bool, typer.Option("--alone", hidden=True)]


def register(app: typer.Typer) -> None:
    for command in (dev, serve, worker, gateway):
        app.command()(command)


def dev(ui_port: UiPortOption = None, config: ConfigOption = None) -> None:
    """Run a Temporal dev server, a worker and a gateway."""
    import asyncio

    from threadwork.dev.runner import run_dev
    from threadwork.dev.temporal_cli import find_temporal_cli
    from threadwork.serve import serve

    cli = find_temporal_cli()
    terminated = asyncio.Event()
    serve(lambda deployment, _: run_dev(deployment, cli, ui_port, terminated), "dev", config, terminated)


def serve(ui_port: UiPortOption = None, config: ConfigOption = None) -> None:
    """Run everything on this machine, for good."""
    from threadwork.config.load import load_deployment
    from threadwork.server.launch import launch

    launch(load_deployment(config), ui_port)


def worker(config: ConfigOption = None, alone: AloneOption = False) -> None:
    """Run the workflows, the agents and the deliveries."""
    from threadwork.worker_process import main

    main(config, alone=alone)


def gateway(config: ConfigOption = None) -> None:
    """Read the Sources and serve HTTP."""
    from threadwork.gateway_process import run_gateway
    from threadwork.serve import serve

    serve(run_gateway, "gateway", config)
