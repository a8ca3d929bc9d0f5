"""Whether a message takes longer as Threads, Tickets and the record grow, and what idle Threads cost."""

import asyncio
import statistics

from sqlmodel import func, select

from bench.deployment import megabytes, subjects_on_a_deployment
from bench.paths import SETTLE_SECONDS, latency
from gateway.http.triggers import trigger_for
from gateway.http.wire import Message
from schemas.mandate import Actor
from store.tables import DispositionRow, TicketRow, TriggerRow
from tests.harness.waiting import eventually

AT_ONCE = 50
THREADS_PER_TICKET = 20
STRANGER = {"actor": Actor(id="stranger", name="stranger"), "held_until": None}


def _count(session, table):
    return session.exec(select(func.count()).select_from(table)).one()


async def _grow(stack, product, numbers):
    """Each is a real workflow that has judged one message. Most are a stranger's, so they start no Ticket."""
    for start in numbers[::AT_ONCE]:
        recorded = stack.store.read_now(_count, DispositionRow) + AT_ONCE
        for number in range(start, start + AT_ONCE):
            thread = f"idle-{number}"
            if number % THREADS_PER_TICKET:
                await stack.inbox.submit(
                    [trigger_for(Message(text="hi", thread=thread)).model_copy(update=STRANGER)]
                )
            else:
                await product.submit(thread)
        await eventually(lambda: stack.store.read_now(_count, DispositionRow) >= recorded)  # noqa: B023
    await product.settled()


async def _long_thread(product, messages, samples):
    for _ in range(messages // AT_ONCE):
        await product.started((await product.submit_many("long", AT_ONCE))[-1])
    await product.send("short")
    await product.settled()
    times = {"long": [], "short": []}
    for thread in [*times] * samples:
        await asyncio.sleep(SETTLE_SECONDS)
        times[thread].append(await product.send(thread) * 1000)
    long, short = map(statistics.median, times.values())
    print(
        f"\nA follow-up, p50: {long:.0f} ms on a Thread with {messages:,} messages, {short:.0f} ms on a new one."
    )


async def report(options):
    print("\n| Idle Threads | Tickets | Triggers | Worker MB | New request, p50 | Follow-up, p50 |")
    print("|---|---|---|---|---|---|")
    async with subjects_on_a_deployment() as (stack, floor, product):
        made = 0
        for size in options.threads // 10, options.threads:
            await _grow(stack, product, range(made, size))
            made = size
            counts = [f"{stack.store.read_now(_count, table):,}" for table in (TicketRow, TriggerRow)]
            memory = megabytes(stack.worker.pid)
            taken = await latency([floor, product], options.samples, f"at-{size}")
            p50 = {key: statistics.median(times) for key, times in taken.items()}
            cells = [
                f"{p50[path, 'product']:.0f} ms ({p50[path, 'product'] / p50[path, 'floor']:.2f} of the floor)"
                for path in ("new request", "follow-up")
            ]
            print(f"| {size:,} | {' | '.join(counts)} | {memory:.0f} | {' | '.join(cells)} |", flush=True)
        await _long_thread(product, options.threads, options.samples)
