"""Beside the seed: a Ticket with everything that its page can show, and the team's jobs and notes."""

from datetime import timedelta
from types import SimpleNamespace

from schemas.base import utcnow
from schemas.checkpoint import Checkpoint, Diff, FileChange, Snapshot, Tally
from schemas.conversation import ThreadTitle
from schemas.mandate import Actor
from schemas.masking import Masker
from schemas.phrase import say
from schemas.proposal import ChatJob
from schemas.pull_request import CheckResult, PullRecord
from schemas.report import Report, Usage
from schemas.thread import Subscription, ThreadMemory
from schemas.transcriber import Transcriber
from schemas.transcript import PlanItem
from store import checkpoints, jobs, memory, pull_requests, threads, ticket_links, titles, transcripts, usage
from tests.panel.seed import DISCORD, Seeder

ANSWER = (
    """## Überprüfung of the slugs

Two \x1b[31mcauses\x1b[0m, both in `slugify/core.py`. See [the issue](https://example.com/issues/7), or
https://example.com/pull/8. 数据库里的旧链接不受影响。

| Input | Before | After |
|---|---|--:|
| `a  b` | `a--b` | `a-b` |

```python
def slugify(text: str) -> str:
    return re.sub(r"\\W+", "-", text.casefold())  # one dash for each run
```

<script>alert(1)</script> ![a chart](https://example.com/chart.png) [out](/signout) [run](javascript:alert(1))

"""
    + "\n".join(f"{n}. Checked sample {n} of the old links, which still resolves." for n in range(1, 41))
    + """

Zeppelin is the last word."""
)
PATCH = """diff --git a/{path} b/{path}
--- a/{path}
+++ b/{path}
@@ -10,3 +10,3 @@ def slugify(text):
     text = text.strip()
-    return text.replace(" ", "-")
+    return re.sub(r"\\W+", "-", text)  # <b>{path}</b>

"""


def diff(*paths):
    patches = {path: PATCH.format(path=path).removesuffix("\n") + " \n" for path in paths}
    files = [FileChange(path=it, status="modified", added=1, removed=1, patch=patches[it]) for it in paths]
    return Diff(tally=Tally(files=len(files), added=len(files), removed=len(files)), files=files)


def save_turn(session, ticket, of_turn, of_ticket):
    log = Transcriber(Masker([]))
    log.set_plan([PlanItem(text="Find the cause", state="completed"), PlanItem(text="Mend it")])
    log.write("said", "I will run the **tests** first.")
    log.call("1", "run", "pytest -q", "failed", "\x1b[31m1 failed\x1b[0m, 41 passed")
    log.call("2", "edit", "slugify/core.py", "ok")
    log.close()
    transcripts.save(session, ticket.id, ticket.assignments, log.unsaved())
    place = {"repo": "web", "title": "acme/web", "url": "https://github.com/acme/web", "folder": "."}
    commits = dict.fromkeys(("start", "head", "work"), "0" * 40)
    saved = Checkpoint(
        **place, **commits, branch=f"threadwork/{ticket.id}", base="main", changed=of_turn.tally
    )
    checkpoints.save(session, ticket.id, ticket.assignments, Snapshot(saved, b"", of_turn, of_ticket))


def showcase(session, settings):
    s = Seeder(session, settings)
    s.count = 5_000
    titles.save(session, f"{DISCORD}:2", ThreadTitle(channel="#storefront"))
    asked = s.trigger("please fix the slugs\nin <https://example.com/shop/cart>", 30)
    ticket = s.ticket(asked, "ended", Report(kind="ready", text=ANSWER))
    save_turn(session, ticket, diff("slugify/core.py"), diff("slugify/core.py"))
    more = s.trigger(f"And the docs, as <@{asked.actor.id}> said in <#2>.", 20, thread=asked.home)
    s.dispose(more, "fanned_out", say("fanned_out", ticket=ticket.id), ticket_id=ticket.id)
    s.turn(ticket, more, Report(kind="ready", text="The README now says so too."))
    save_turn(session, ticket, diff("README.md"), diff("README.md", "slugify/core.py"))
    link = "https://chat.example/channels/1/5001"
    titles.save(session, asked.home, ThreadTitle(name="Slugs", channel="#storefront", link=link))

    pull = "github:default:acme/web#8"
    threads.save(session, pull, ThreadMemory(subscriptions=[Subscription(ticket=ticket.card, kind="pinned")]))
    about = {"name": "acme/web#8", "title": "Mend the slugs", "link": "https://github.com/acme/web/pull/8"}
    checks = (
        CheckResult(name="lint", state="failed", link="https://ci.example/1"),
        CheckResult(name="tests", state="passed", link="javascript:alert(1)"),
    )
    pull_requests.save_checks(session, PullRecord(thread=pull, state="open", **about), checks)

    unborn = s.trigger("Tidy the backlog", 12)
    s.dispose(unborn, "evaluated", say("accepted_explicit"), "accept", ticket_id="tnotstartedaa")
    cause = say("discord_lacks_permission", place="<#2>", needs="Create Public Threads")
    s.dispose(unborn, "filtered", say("spawn_failed", error="…").because(cause), ticket_id="tnotstartedaa")

    memory.remember(session, "repo:acme/web", "Run `make lint` before every push.", asked)
    memory.remember(session, f"{DISCORD}:2", "Releases go out on Tuesdays.", asked)
    plan = {"label": "Open pull requests", "task": "Summarise the open pull requests", "cron": "0 9 * * 1-5"}
    where = {"source": DISCORD, "channel": "2", "places": ("2",), "time_zone": "Asia/Shanghai"}
    owner = {"owner": Actor(id="1003", name="mei"), "agent": "coder", "last_ticket": ticket.id}
    jobs.add(session, ChatJob(id="chat.1", created_at=utcnow(), **plan, **where, **owner))
    usage.record_assessment(session, asked.sender, Usage(input_tokens=900, output_tokens=100))
    key = ticket_links.issue(session, ticket.id, asked.home, timedelta(hours=1))
    return SimpleNamespace(ticket=ticket, unborn=unborn, shared=f"/shared/{key}")
