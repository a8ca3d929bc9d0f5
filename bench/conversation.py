"""What a long thread costs a request that is made at its end."""

import asyncio
import statistics
import time

from bench.deployment import megabytes, until
from bench.discord_team import discord_team
from tests.loopback.model import LoopbackModel

SIZES = (500, 5_000)
SAMPLES = 3
SETTLE_SECONDS = 4


async def _asked_in_a_thread_of(size, discord, stack, model):
    thread = discord.start_thread(discord.bob, discord.general)
    for number in range(size):
        discord.post(discord.bob, thread, f"Message {number} about the bug.")
    calls = None
    while calls != len(discord.calls("GET")):  # until the gateway has caught up with that flood
        calls = len(discord.calls("GET"))
        await asyncio.sleep(SETTLE_SECONDS)
    asked, sent = len(model.requests), time.monotonic()
    discord.mention(discord.alice, thread, "See above")
    seconds = await until(lambda: len(model.requests) > asked) - sent
    assert f"Message {size - 1} about" in str(model.requests[-1].body)
    await discord.wait_for_post(thread, "Seen.")
    return seconds * 1000, len(discord.calls("GET")) - calls, megabytes(stack.worker.pid)


async def report(_options):
    print(f"\nA mention at the end of a Discord thread, p50 of {SAMPLES}.\n")
    print("| Messages | To the model call | Reads from Discord | The worker |\n|---|---|---|---|")
    with LoopbackModel(lambda request: "Seen.") as model:
        flags = ("--model", f"openai-chat:{model.NAME}", "--base-url", model.base_url)
        async with discord_team(flags, {"MODEL_KEY": model.API_KEY}) as team:
            for size in SIZES:
                taken = [await _asked_in_a_thread_of(size, *team, model) for _ in range(SAMPLES)]
                ms, reads, memory = map(statistics.median, zip(*taken, strict=True))
                print(f"| {size:,} | {ms:.0f} ms | {reads} | {memory:.0f} MB |")
