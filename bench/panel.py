"""How long each page of the panel takes with 100,000 Triggers in a SQLite store."""

import re
import statistics
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

from sqlmodel import insert, select

from panel.render import trigger_path
from schemas.base import utcnow
from store.tables import (
    AnswerRow,
    AssignmentRow,
    DecisionRow,
    DispositionRow,
    TicketRow,
    TriggerRow,
    WriteRow,
)
from tests.panel.rig import Operator, serving, wired
from tests.panel.seed import seed

TRIGGERS = 100_000
DAYS = 30
TABLES = (TriggerRow, DispositionRow, DecisionRow, TicketRow, AssignmentRow, WriteRow, AnswerRow)
KEYS = ("id", "trigger_id", "write_id", "ticket_id", "message_id", "link", "thread")


def multiply(session):
    """Copies the seeded rows under new keys, evenly over DAYS. Every copied Ticket has ended."""
    connection = session.connection()
    originals = {table: connection.execute(select(table.__table__)).mappings().all() for table in TABLES}
    copies = TRIGGERS // len(originals[TriggerRow])
    for table, rows in originals.items():
        connection.execute(
            insert(table), [copy(row, n, copies) for n in range(1, copies + 1) for row in rows]
        )
    return {table.__tablename__: len(rows) * (copies + 1) for table, rows in originals.items()}


def copy(row, n, copies):
    new = dict(row)
    for name, value in row.items():
        if isinstance(value, datetime):
            new[name] = value - timedelta(days=DAYS * n / copies)
        elif name in KEYS and value:
            new[name] = f"{value}-{n}"
    if "body" in row:
        new["body"] = re.sub(r'("(?:id|triggerId|ticketId)":"[^"]+)', rf"\1-{n}", row["body"])
    if "phase" in row:
        new |= {"number": row["number"] + 1000 * n, "phase": "ended", "attention": False}
    return new


async def pages(options):
    with tempfile.TemporaryDirectory() as directory, wired(Path(directory)) as wiring:
        team = wiring.store.write_now(seed, wiring.deployment.settings, days=1, a_day=30)
        counts = wiring.store.write_now(multiply)
        print("The panel, with", ", ".join(f"{count:,} {name}" for name, count in counts.items()))
        long_ago = f"{utcnow() - timedelta(days=DAYS - 2):%Y-%m-%dT%H:%MZ}"
        paths = {
            "Overview": "/",
            "Tickets": "/tickets",
            "Tickets, ended": "/tickets?show=ended",
            "Tickets, open": "/tickets?show=open",
            "Tickets, no match": "/tickets?q=absent",
            "One Ticket": f"/tickets/{team.asking.id}",
            "Triggers": "/triggers",
            "Triggers, a late page": f"/triggers?before={long_ago}",
            "Triggers of a Source": "/triggers?source=github:default",
            "Triggers, no such kind": "/triggers?kind=command",
            "Triggers, no match": "/triggers?q=absent",
            "Triggers, an unknown id": "/triggers?q=404404404",
            "One Trigger": trigger_path(team.red.id),
            "Policy": "/policy",
            "Bindings": "/bindings",
        }
        async with serving(wiring) as url, Operator(url) as operator:
            await operator.sign_in()
            for name, path in paths.items():
                first, *rest = [await timed(operator, path) for _ in range(options.samples + 1)]
                print(
                    f"  {name:<24} median {statistics.median(rest):4.0f} ms, worst {max(rest):4.0f}, first {first:4.0f}"
                )


async def timed(operator, path):
    start = time.perf_counter()
    (await operator.get(path)).raise_for_status()
    return 1000 * (time.perf_counter() - start)
