"""The `usage` command: what agents have used, by day, agent and sender."""

from typing import TYPE_CHECKING, Annotated

import typer

from threadwork.cli.inspect import reading_store
from threadwork.cli.options import ConfigOption
from threadwork.cli.output import JsonOption, print_json, print_table

if TYPE_CHECKING:
    from schemas.spend import Spend

MAX_DAYS = 3_660


def register(app: typer.Typer) -> None:
    app.command()(usage)


def usage(
    days: Annotated[int, typer.Option(min=1, max=MAX_DAYS, metavar="N", help="UTC days, with today.")] = 30,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show tokens and cost by day, agent and sender."""
    from store.usage import by_day

    with reading_store(config) as store:
        found = store.read_now(by_day, days)
    if as_json:
        print_json(found)
    elif found:
        rows = [(str(spend.day), spend.agent, spend.sender, *_totals([spend])) for spend in found]
        header = ("DAY", "AGENT", "SENDER", "TURNS", "TOKENS IN", "TOKENS OUT", "USD")
        print_table(header, [*rows, ("total", "", "", *_totals(found))])
    else:
        print(f"No turns in the last {days} day(s).")


def _totals(spends: list["Spend"]) -> tuple[str, ...]:
    costs = [spend.cost_usd for spend in spends if spend.cost_usd is not None]
    return (
        f"{sum(spend.turns for spend in spends):,}",
        f"{sum(spend.input_tokens for spend in spends):,}",
        f"{sum(spend.output_tokens for spend in spends):,}",
        f"{sum(costs):.4f}" if costs else "-",
    )
