"""An Outcome as text: the table, and each Thread in full."""

from collections import Counter

from tests.chaos.checker import RULES, fates
from tests.chaos.plan import FAULTS, SERVICES
from tests.chaos.scripts import FEATURES, HAS

MAX_SHOWN = 10
RATE_STATUS = dict.fromkeys(SERVICES, 429) | {"github": 403}


def _counts(counter, keys):
    return ", ".join(f"{key} {counter[key]}" for key in keys)


def table(plan, outcome, violations):
    threads, struck = outcome.evidence.transcripts, outcome.struck
    sent = [(thread.name.split()[0], it.message) for thread in threads for it in thread.sent]
    planned = [(service, message) for service, message in sent if message.token]
    retries = sum(message.kind == "retry" for _, message in sent)
    fate = Counter(fate for thread in threads for fate in fates(thread).values())
    rows = {
        "Run": f"seed {plan.seed}, {outcome.seconds:.0f} s",
        "Messages": f"{len(planned)}: {_counts(Counter(service for service, _ in planned), SERVICES)}",
        "Among them": f"{sum(bool(thread.stop) for thread in threads)} stops, "
        f"{sum(not message.listed for _, message in planned)} from unlisted senders",
        **{
            f"  {feature}": _counts(
                Counter(at for at, message in planned if feature in message.features), having
            )
            for feature in FEATURES
            if (having := [service for service in SERVICES if feature in HAS[service]])
        },
        "Requests": f"{fate.total()}: {_counts(fate, ('answered', 'deleted', 'withdrawn', 'failed', 'lost'))}",
        "Seen": f"{len(threads)} Threads, {len(outcome.evidence.tickets)} Tickets, "
        f"{sum(len(thread.posts) for thread in threads)} posts, {retries} /retry, "
        f"{sum(len(thread.swapped) for thread in threads)} swapped pairs",
        "Calls": ", ".join(f"{name} {len(calls)}" for name, calls in outcome.calls.items()),
        "  refused for the rate": ", ".join(
            f"{name} {sum(it.status == RATE_STATUS[name] for it in calls)}"
            for name, calls in outcome.calls.items()
        ),
        "Changed in time": sum(len(thread.in_time) for thread in threads),
        "Tried again": sum(thread.tried_again for thread in threads),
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
        said = [(post.position, f"bot: {post.text[:300]!r}") for post in thread.posts]
        for it in thread.sent:
            who, mention = "listed" if it.message.listed else "unlisted", "@bot " * it.message.mentions
            said.append(
                (
                    it.position,
                    f"{who}: {mention}{it.message.text} ({', '.join([it.id, *it.message.features])})",
                )
            )
        lines += [thread.name, *(f"    {line}" for _, line in sorted(said))]
    return "\n".join(lines)
