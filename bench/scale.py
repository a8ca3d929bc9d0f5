"""Whether a message takes longer as Threads, Tickets and the record grow, and what idle Threads cost."""

import asyncio
import statistics
from contextlib import AsyncExitStack

from sqlmodel import func, select

from bench.deployment import cpu_seconds, deployment, megabytes
from bench.paths import SETTLE_SECONDS, latency
from bench.subjects import Product
from gateway.http.triggers import trigger_for
from gateway.http.wire import Message
from schemas.mandate import Actor
from store.tables import DispositionRow, TicketRow, TriggerRow
from tests.harness.waiting import eventually

AT_ONCE = 50
IDLE_SECONDS = 10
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


async def _idle_share(stack):
    """Of one core. Whatever a large deployment does while idle slows the small one too, so it is shown apart."""
    pids = (stack.temporal.pid, stack.worker.pid, stack.gateway.pid)
    before = sum(map(cpu_seconds, pids))
    await asyncio.sleep(IDLE_SECONDS)
    return (sum(map(cpu_seconds, pids)) - before) / IDLE_SECONDS


async def report(options):
    """The two sizes run side by side and take turns, since a machine's speed drifts over minutes."""
    async with AsyncExitStack() as closing:
        stacks, products = {}, {}
        for size in options.threads // 10, options.threads:
            stacks[size] = await closing.enter_async_context(deployment())
            products[size] = await closing.enter_async_context(Product(stacks[size], name=size).running())
            await _grow(stacks[size], products[size], range(size))
        print(
            "\n| Idle Threads | Tickets | Triggers | Worker MB | Idle CPU | New request, p50 | Follow-up, p50 |"
        )
        print("|---|---|---|---|---|---|---|")
        rows = {
            size: [
                *(f"{stack.store.read_now(_count, table):,}" for table in (TicketRow, TriggerRow)),
                f"{megabytes(stack.worker.pid):.0f}",
                f"{await _idle_share(stack):.0%}",
            ]
            for size, stack in stacks.items()
        }
        taken = await latency(list(products.values()), options.samples)
        for size, row in rows.items():
            times = [
                f"{statistics.median(taken[path, size]):.0f} ms" for path in ("new request", "follow-up")
            ]
            print(f"| {size:,} | {' | '.join([*row, *times])} |", flush=True)
        await _long_thread(products[options.threads], options.threads, options.samples)
