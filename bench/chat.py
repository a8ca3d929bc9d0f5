"""What a Discord user waits for: the `builtin` agent as `init` sets it up, on an instant model."""

import asyncio
import statistics
import time
from contextlib import suppress

import psutil

from bench.deployment import BASELINE, baseline_program, megabytes, until
from bench.discord_team import discord_team
from bench.paths import SETTLE_SECONDS, WARM_UP
from tests.loopback.model import LoopbackModel

BURST = 20
STOPS = 10
ANSWER = "Here you are."


def _answers(discord):
    return sum(post.content == ANSWER for post in discord.posts())


async def _mention(discord):
    before, sent = _answers(discord), time.monotonic()
    request = discord.mention(discord.alice, discord.general, "hello")
    receipt = await until(lambda: request.reactions)
    answer = await until(lambda: _answers(discord) > before)
    count, seconds = discord.limits.sizes["messages"]
    await asyncio.sleep(max(SETTLE_SECONDS, seconds / count))  # or the next would measure Discord's limit
    return receipt - sent, answer - sent


async def _burst(discord, channels):
    before, sent = _answers(discord), time.monotonic()
    for number in range(BURST):
        discord.mention(discord.alice, channels[number % len(channels)], "hello")
    return await until(lambda: _answers(discord) == before + BURST) - sent


def _sleepers(worker):
    found = []
    for process in worker.children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * (process.name() == "sleep")
    return found


def _dead(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def _stop(discord, channel, worker, busy=()):
    request = discord.mention(discord.alice, channel, "setsid sleep 90 & sleep 90")
    await discord.until(lambda: len(_sleepers(worker)) == 2)
    tree = _sleepers(worker)
    load = asyncio.create_task(_burst(discord, busy) if busy else asyncio.sleep(0))
    await asyncio.sleep(2 * SETTLE_SECONDS)
    sent = time.monotonic()
    discord.post(discord.alice, await discord.thread_of(request), "/stop")
    dead = await until(lambda: all(map(_dead, tree)))
    await load
    return dead - sent


def _with_a_shell(discord):
    """In a channel of its own, for the stops."""
    route = {"channel": discord.add_channel("shell").id, "agent": "shell"}
    shell = {"executor": "command", "command": ["sh"], "sandbox": "auto"}
    return {"agents": {"shell": shell}, "channels": {"discord": {"routes": [route]}}}


async def _against_the_release(discord, choice, samples):
    """The two take turns, so that both meet the same noise."""
    async with discord_team(*choice, program=await baseline_program()) as (earlier, _):
        taken = [(*await _mention(discord), *await _mention(earlier)) for _ in range(WARM_UP + samples)]
    receipt, answer, *before = map(statistics.median, zip(*taken[WARM_UP:], strict=True))
    print(f"\n| A mention, p50 of {samples} | Today | {BASELINE} | Ratio |\n|---|---|---|---|")
    for name, now, then in zip(("To its receipt", "To the answer"), (receipt, answer), before, strict=True):
        print(f"| {name} | {now * 1000:.0f} ms | {then * 1000:.0f} ms | {now / then:.2f} |", flush=True)


async def report(options):
    with LoopbackModel(lambda request: ANSWER) as model:
        flags = ("--model", f"openai-chat:{model.NAME}", "--base-url", model.base_url)
        choice = flags, {"MODEL_KEY": model.API_KEY}
        async with discord_team(*choice, _with_a_shell) as (discord, stack):
            print(f"\nUnder these rate limits, in real time: {discord.limits}.")
            await _against_the_release(discord, choice, options.samples)
            [shell] = (it for it in discord.channels.values() if it.name == "shell")
            rooms = [discord.add_channel(f"room-{number}") for number in range(BURST)]
            idle = megabytes(stack.worker.pid)
            burst = await _burst(discord, rooms)
            crowded = await _burst(discord, [discord.general])
            busy = megabytes(stack.worker.pid)
            await asyncio.sleep(4 * SETTLE_SECONDS)
            worker = psutil.Process(stack.worker.pid)
            stops = [await _stop(discord, shell, worker) for _ in range(STOPS)]
            loaded = [await _stop(discord, shell, worker, busy=rooms) for _ in range(STOPS)]
    print("\n| On Discord | ms |\n|---|---|")
    for name, seconds in (
        (f"{BURST} mentions at once in {BURST} channels, to the last answer", burst),
        ("The same in one channel, where Discord's limit sets the pace", crowded),
        (f"`/stop` to a dead process tree, the worst of {STOPS}", max(stops)),
        (f"The same, half a second into {BURST} mentions at once", max(loaded)),
        ("The p50 of those", statistics.median(loaded)),
    ):
        print(f"| {name} | {seconds * 1000:.0f} |")
    print(
        f"\nThe worker with a `builtin` agent: {idle:.0f} MB before the {BURST} mentions, {busy:.0f} after."
    )
