"""An Outcome as text: the table, and each Thread in full."""

from collections import Counter

from tests.chaos.checker import RULES, fates
from tests.chaos.plan import FAULTS, SERVICES

MAX_SHOWN = 10


def _counts(counter, keys):
    return ", ".join(f"{key} {counter[key]}" for key in keys)


def table(plan, outcome, violations):
    threads, struck = outcome.evidence.transcripts, outcome.struck
    sent = [(thread.name.split()[0], it.message) for thread in threads for it in thread.sent]
    planned = [(service, message) for service, message in sent if message.kind != "retry"]
    fate = Counter(fate for thread in threads for fate in fates(thread).values())
    rows = {
        "Run": f"seed {plan.seed}, {outcome.seconds:.0f} s",
        "Messages": f"{len(planned)}: {_counts(Counter(service for service, _ in planned), SERVICES)}",
        "Among them": f"{sum(bool(thread.stop) for thread in threads)} stops, "
        f"{sum(not message.listed for _, message in planned)} from unlisted senders",
        "Requests": f"{fate.total()}: {_counts(fate, ('answered', 'withdrawn', 'failed', 'lost'))}",
        "Seen": f"{len(threads)} Threads, {len(outcome.evidence.tickets)} Tickets, "
        f"{sum(len(thread.posts) for thread in threads)} posts, {len(sent) - len(planned)} /retry, "
        f"{sum(len(thread.swapped) for thread in threads)} swapped pairs",
        "Faults": f"{struck.total()} of {len(plan.faults)} struck",
    }
    rows |= {f"  {kind}": struck[kind] for kind in FAULTS}
    rows |= {name: len(violations.get(name, ())) for name in RULES}
    lines = [f"{name:<24}{value}" for name, value in rows.items()]
    lines += [f"{name}: {line}" for name, found in violations.items() for line in found[:MAX_SHOWN]]
    return "\n".join(lines)


def transcripts(evidence):
    lines = []
    for thread in evidence.transcripts:
        said = [(post.position, f"bot: {post.text!r}") for post in thread.posts]
        for it in thread.sent:
            who, mention = "listed" if it.message.listed else "unlisted", "@bot " * it.message.mentions
            said.append((it.position, f"{who}: {mention}{it.message.text} ({it.id})"))
        lines += [thread.name, *(f"    {line}" for _, line in sorted(said))]
    return "\n".join(lines)
