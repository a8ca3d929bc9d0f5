"""The two hot paths against the floor: their latency, and their cost in Temporal."""

import asyncio
import statistics
import time
from collections import Counter

from temporalio.api.enums.v1 import EventType

SETTLE_SECONDS = 0.25  # so that the tail of one sample is not in the way of the next
WARM_UP = 5

COUNTED = {
    EventType.EVENT_TYPE_WORKFLOW_TASK_STARTED: "workflow tasks",
    EventType.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED: "activities",
    EventType.EVENT_TYPE_MARKER_RECORDED: "local activities",
}


def percentile(samples, share):
    return statistics.quantiles(samples, n=100, method="inclusive")[share - 1]


async def latency(subjects, samples):
    """The subjects take turns, so that both meet the same noise."""
    taken = {(path, subject.name): [] for path in ("new request", "follow-up") for subject in subjects}
    for index in range(WARM_UP + samples):
        for (_, name), times in taken.items():
            subject = next(subject for subject in subjects if subject.name == name)
            seconds = await subject.send(f"latency-{index}")
            await subject.settled()
            await asyncio.sleep(SETTLE_SECONDS)
            if index >= WARM_UP:
                times.append(seconds * 1000)
    return taken


async def cost(subject):
    """By path: what Temporal did up to the Assignment's scheduling, and in all."""
    found = {}
    for path in ("new request", "follow-up"):
        sent = time.time_ns()
        await subject.send("cost")
        await asyncio.sleep(4 * SETTLE_SECONDS)
        thread, ticket = [
            await _events(subject.stack.client, name, sent) for name in subject.workflow_ids("cost")
        ]
        hand_over = (
            EventType.EVENT_TYPE_START_CHILD_WORKFLOW_EXECUTION_INITIATED,
            EventType.EVENT_TYPE_SIGNAL_EXTERNAL_WORKFLOW_EXECUTION_INITIATED,
        )
        on_path = _until(thread, hand_over) + _until(ticket, (EventType.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED,))
        found[path] = (_count(on_path), _count(thread + ticket))
    return found


async def _events(client, workflow_id, since_ns):
    history = await client.get_workflow_handle(workflow_id).fetch_history()
    recent = (event for event in history.events if event.event_time.ToNanoseconds() >= since_ns)
    return [it.event_type for it in recent if it.marker_recorded_event_attributes.marker_name != "core_patch"]


def _until(events, wanted):
    """Up to the end of the workflow task that issued one of these."""
    end = next(index for index, kind in enumerate(events) if kind in wanted)
    boundary = (
        EventType.EVENT_TYPE_WORKFLOW_TASK_SCHEDULED,
        EventType.EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED,
    )
    return events[
        : next((index for index in range(end, len(events)) if events[index] in boundary), len(events))
    ]


def _count(events):
    counts = Counter(COUNTED[kind] for kind in events if kind in COUNTED)
    return " / ".join(str(counts[name]) for name in COUNTED.values())


async def report(subjects, samples):
    taken = await latency(subjects, samples)
    costs = {subject.name: await cost(subject) for subject in subjects}
    print(f"\nFrom the send to the Assignment's start, in ms, over {samples} samples.")
    print(f"Counts are {' / '.join(COUNTED.values())}.\n")
    print("| Path | | p50 | p95 | Of the floor | On the path | In all |\n|---|---|---|---|---|---|---|")
    for (path, name), times in taken.items():
        ratio = statistics.median(times) / statistics.median(taken[path, "floor"])
        figures = f"{statistics.median(times):.0f} | {percentile(times, 95):.0f} | {ratio:.2f}"
        print(f"| {path} | {name} | {figures} | {' | '.join(costs[name][path])} |")
