"""The `usage` command: what agents and the assessor have used."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from threadwork.cli.inspect import reading_store
from threadwork.cli.options import ConfigOption
from threadwork.cli.output import JsonOption, print_json, print_table

if TYPE_CHECKING:
    from schemas.spend import Spend, Total

MAX_DAYS = 3_660
SUMS = ("TURNS", "TOKENS IN", "TOKENS OUT", "USD")


def register(app: typer.Typer) -> None:
    app.command()(usage)


def usage(
    days: Annotated[int, typer.Option(min=1, max=MAX_DAYS, metavar="N", help="UTC days, with today.")] = 30,
    as_json: JsonOption = False,
    config: ConfigOption = None,
    by: Annotated[
        Literal["sender", "agent", "repo"] | None, typer.Option(help="One total for each of these.")
    ] = None,
) -> None:
    """Show tokens and cost by day, agent and sender."""
    from store.usage import by_day, totals

    with reading_store(config) as store:
        found: Sequence[Spend | Total] = (
            store.read_now(totals, days, by) if by else store.read_now(by_day, days)
        )
    if as_json:
        print_json(found)
    elif found:
        header = list(_about(found[0], by))
        rows = [(*_about(spend, by).values(), *_totals([spend])) for spend in found]
        print_table([*header, *SUMS], [*rows, ("total", *[""] * (len(header) - 1), *_totals(found))])
    else:
        print(f"No turns in the last {days} day(s).")


def _about(spend: "Spend | Total", by: str | None) -> dict[str, str]:
    from schemas.spend import Spend

    if isinstance(spend, Spend):
        return {"DAY": str(spend.day), "AGENT": spend.agent, "SENDER": spend.sender}
    name = {"NAME": spend.name or "-"} if by == "sender" else {}
    return name | {str(by).upper(): spend.key or "(none)"}


def _totals(spends: Sequence["Spend | Total"]) -> tuple[str, ...]:
    costs = [spend.cost_usd for spend in spends if spend.cost_usd is not None]
    return (
        f"{sum(spend.turns for spend in spends):,}",
        f"{sum(spend.input_tokens for spend in spends):,}",
        f"{sum(spend.output_tokens for spend in spends):,}",
        f"{sum(costs):.4f}" if costs else "-",
    )
