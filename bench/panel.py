"""How long each page of the panel takes with 100,000 Triggers in a SQLite store."""

import gc
import statistics
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from panel.render import trigger_path
from schemas.base import utcnow
from store import indexing
from tests.panel.rig import Operator, serving, wired
from tests.panel.seed import seed
from tests.panel.showcase import showcase

TRIGGERS = 100_000
DAYS = 30
TABLES = ("triggers", "dispositions", "decisions", "tickets", "assignments", "writes", "answers", "search")
KEYS = ("id", "trigger_id", "write_id", "ticket_id", "message_id", "link", "thread", "subject")
CHANGED = {
    "body": "json_replace(body, '$.id', id || '-' || n, '$.triggerId', (body ->> 'triggerId') || '-' || n)",
    "number": "number + 1000 * n",
    "phase": "'ended'",
    "attention": "0",
    "words": "words || ' copy' || n",
}


def multiply(session):
    """Copies the seeded rows under new keys, evenly over DAYS. Every copied Ticket has ended."""
    run = session.connection().exec_driver_sql
    run("PRAGMA cache_size=-500000")
    copies = TRIGGERS // run("SELECT count(*) FROM triggers").scalar()
    numbers = f"WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {copies})"
    for table in TABLES:
        names = [row.name for row in run(f"PRAGMA table_info({table})")]
        own_id = ("search", "id")  # which SQLite gives
        values = ", ".join("NULL" if (table, it) == own_id else copied(it, DAYS / copies) for it in names)
        run(f"{numbers} INSERT INTO {table} SELECT {values} FROM copies CROSS JOIN {table}")
    return {table: run(f"SELECT count(*) FROM {table}").scalar() for table in TABLES}


def copied(column, days_apart):
    """The column's value in copy n, as SQL."""
    if column in KEYS:
        return f"{column} || '-' || n"
    if column == "at" or column.endswith("_at"):
        return f"strftime('%Y-%m-%d %H:%M:%f000', julianday({column}) - n * {days_apart})"
    return CHANGED.get(column, column)


async def index(store):
    while await indexing.catch_up(store):
        pass


async def pages(options):
    with tempfile.TemporaryDirectory() as directory, wired(Path(directory)) as wiring:
        team = wiring.store.write_now(seed, wiring.deployment.settings, days=1, a_day=30)
        await index(wiring.store)
        counts = wiring.store.write_now(multiply)
        shown = wiring.store.write_now(showcase, wiring.deployment.settings)
        await index(wiring.store)
        wiring.store.engine.dispose()  # or the pages would enjoy the seeding's large cache
        print("The panel, with", ", ".join(f"{count:,} {name}" for name, count in counts.items()))
        long_ago = f"{utcnow() - timedelta(days=DAYS - 2):%Y-%m-%dT%H:%MZ}"
        paths = {
            "Overview": "/",
            "Tickets": "/tickets",
            "Tickets, ended": "/tickets?show=ended",
            "Tickets, open": "/tickets?show=open",
            "Tickets, no match": "/tickets?q=absent",
            "Tickets, a rare word": "/tickets?q=zeppelin",
            "Tickets, a word of all": "/tickets?q=coder",
            "Tickets, filtered words": "/tickets?q=the&show=ended&agent=coder",
            "Tickets, Chinese": "/tickets?q=数据库",
            "One Ticket": f"/tickets/{shown.ticket.id}",
            "Its transcript": f"/tickets/{shown.ticket.id}/turns/1",
            "Its changes": f"/tickets/{shown.ticket.id}/changes",
            "Its read-only page": shown.shared,
            "Triggers": "/triggers",
            "Triggers, a late page": f"/triggers?before={long_ago}",
            "Triggers of a Source": "/triggers?source=github:default",
            "Triggers, no such kind": "/triggers?kind=command",
            "Triggers, ignored": "/triggers?fate=ignored",
            "Triggers, a mention": "/triggers?q=@Threadwork+can+you+deploy",
            "Triggers, a channel's all": "/triggers?q=storefront",
            "Triggers, no match": "/triggers?q=absent",
            "Triggers, an unknown id": "/triggers?q=404404404",
            "One Trigger": trigger_path(team.red.id),
            "Policy": "/policy",
            "Bindings": "/bindings",
            "Sources": "/sources",
            "Spend": "/spend",
            "Spend, 90 days": "/spend?days=90",
            "Jobs": "/jobs",
            "Notes": "/notes",
            "Not delivered": "/writes",
        }
        async with serving(wiring) as url, Operator(url) as operator:
            gc.freeze()  # as a gateway does once it serves
            await operator.sign_in()
            for name, path in paths.items():
                first, *rest = [await timed(operator, path) for _ in range(options.samples + 1)]
                print(
                    f"  {name:<26} median {statistics.median(rest):4.0f} ms, worst {max(rest):4.0f}, first {first:4.0f}"
                )


async def timed(operator, path):
    start = time.perf_counter()
    (await operator.get(path)).raise_for_status()
    return 1000 * (time.perf_counter() - start)
