"""Messages a second against the floor, and the processor time that each one takes."""

import asyncio
import statistics
import time

from bench.deployment import cpu_seconds

SENDERS = 8
ROUNDS = 3  # in which the subjects take turns, since a machine's speed drifts
AHEAD = 50  # messages that a streaming sender may have unstarted; a Ticket refuses more than 100


async def _sender(subject, thread, until, ahead):
    marks = []
    while time.monotonic() < until:
        marks.append(await subject.submit(thread))
        if len(marks) >= ahead:
            await subject.started(marks[-ahead])
    await subject.started(marks[-1])
    return len(marks)


async def rate(subject, seconds, ahead, round_number):
    """Messages a second up to the last answer, then the server's and the worker's ms for each."""
    threads = [f"rate-{ahead}-{round_number}-{index}" for index in range(SENDERS)]
    await asyncio.gather(*(subject.send(thread) for thread in threads))
    await subject.settled()
    began, before = (
        time.monotonic(),
        {pid: cpu_seconds(pid) for pid in (subject.stack.temporal.pid, subject.pid)},
    )
    sent = sum(await asyncio.gather(*(_sender(subject, it, began + seconds, ahead) for it in threads)))
    await subject.settled()
    spent = [(cpu_seconds(pid) - earlier) * 1000 / sent for pid, earlier in before.items()]
    return sent / (time.monotonic() - began), *spent


async def report(subjects, seconds):
    print(f"\n{SENDERS} senders, each on a Thread of its own, for {seconds:g} s; the median of {ROUNDS}.\n")
    print(
        "| Each sender | | Messages a second | Of the floor | Server ms | Worker ms |\n|---|---|---|---|---|---|"
    )
    for how, ahead in ("streams", AHEAD), ("waits for each turn", 1):
        rounds = [[await rate(it, seconds, ahead, number) for it in subjects] for number in range(ROUNDS)]
        rates = {
            subject.name: [statistics.median(figure) for figure in zip(*samples, strict=True)]
            for subject, *samples in zip(subjects, *rounds, strict=True)
        }
        for name, (each, server, worker) in rates.items():
            share = each / rates["floor"][0]
            print(f"| {how} | {name} | {each:.1f} | {share:.2f} | {server:.0f} | {worker:.0f} |")
