"""Prints what checks find, and exits by it."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, NoReturn

import typer

from threadwork.cli.output import inert, print_json

if TYPE_CHECKING:
    from schemas.finding import Finding

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "red"}


def show_findings(checks: AsyncIterator["Finding"], as_json: bool, all_well: str) -> NoReturn:
    import asyncio
    import logging

    from threadwork.telemetry.core import forward_core_logs

    async def run() -> list["Finding"]:
        findings = []
        async for finding in checks:
            findings.append(finding)
            if not as_json:
                status = typer.style(finding.status.ljust(7), fg=_COLOURS[finding.status])
                text = inert(f"{finding.subject}: {finding.text}").replace("\n", "\n" + " " * 9)
                typer.echo(f"{status}  {text}")
        return findings

    forward_core_logs()
    logging.disable()  # the findings say it all, and are masked
    findings = asyncio.run(run())
    failures = sum(finding.status == "failed" for finding in findings)
    if as_json:
        print_json(findings)
    else:
        print(f"\n{failures} of {len(findings)} checks failed." if failures else f"\n{all_well}")
    raise typer.Exit(1 if failures else 0)
