"""What a Discord user waits for, against the loopback Discord and an instant model."""

import asyncio
import statistics
import time
from contextlib import suppress

import psutil

from bench.deployment import deployment, megabytes, until
from bench.paths import SETTLE_SECONDS, WARM_UP
from tests.loopback.discord.server import LoopbackDiscord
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
    discord.reply(discord.alice, request, "/stop")
    dead = await until(lambda: all(map(_dead, tree)))
    await load
    return dead - sent


async def report(options):
    async with LoopbackDiscord(speedup=1) as discord:
        with LoopbackModel(lambda request: ANSWER) as model:
            shell = discord.add_channel("shell")
            rooms = [discord.add_channel(f"room-{number}") for number in range(BURST)]
            agents = {
                "main": {
                    "executor": "builtin",
                    "model": f"openai-chat:{model.NAME}",
                    "apiKey": model.API_KEY,
                    "baseUrl": model.base_url,
                    "sandbox": "auto",
                },
                "shell": {"executor": "command", "command": ["sh"], "sandbox": "auto"},
            }
            account = discord.config(
                allowFrom=[discord.alice.id], routes=[{"channel": shell.id, "agent": "shell"}]
            )
            async with deployment({"agents": agents, "channels": {"discord": account}}) as stack:
                await discord.connected()
                mentions = [await _mention(discord) for _ in range(WARM_UP + options.samples)][WARM_UP:]
                idle = megabytes(stack.worker.pid)
                burst = await _burst(discord, rooms)
                crowded = await _burst(discord, [discord.general])
                busy = megabytes(stack.worker.pid)
                await asyncio.sleep(4 * SETTLE_SECONDS)
                worker = psutil.Process(stack.worker.pid)
                stops = [await _stop(discord, shell, worker) for _ in range(STOPS)]
                loaded = [await _stop(discord, shell, worker, busy=rooms) for _ in range(STOPS)]
    receipts, answers = zip(*mentions, strict=True)
    print(f"\nUnder these rate limits, in real time: {discord.limits}.")
    print("\n| On Discord | ms |\n|---|---|")
    for name, seconds in (
        ("A mention to its receipt, p50", statistics.median(receipts)),
        ("A mention to the `builtin` agent's answer, p50", statistics.median(answers)),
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
