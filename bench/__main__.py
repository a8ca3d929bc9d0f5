"""`make bench`. Run it on a machine that is otherwise idle."""

import argparse
import asyncio
import os

from bench import (
    agents,
    chat,
    conversation,
    panel,
    paths,
    processes,
    repositories,
    scale,
    server,
    throughput,
    transcript,
)
from bench.deployment import BASELINE, baseline_program, deployment
from bench.subjects import Floor, Product


async def hot_paths(options):
    async with (
        deployment() as stack,
        deployment(program=await baseline_program()) as earlier,
        Floor(stack).running() as floor,
        Product(stack, "today").running() as today,
        Product(earlier, BASELINE).running() as baseline,
    ):
        await paths.report((floor, today, baseline), options.samples)
        await throughput.report((floor, today, baseline), options.seconds)


PARTS = {
    "paths": hot_paths,
    "chat": chat.report,
    "agents": agents.report,
    "conversation": conversation.report,
    "processes": processes.report,
    "server": server.report,
    "scale": scale.report,
    "warm-start": repositories.warm_start,
    "checkpoint": repositories.checkpoint,
    "transcript": transcript.report,
    "panel": panel.pages,
}


def main():
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="run just this part")
    parser.add_argument("--samples", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=10, help="of each throughput run")
    parser.add_argument("--threads", type=int, default=10_000, help="for `scale`; a multiple of 500")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} before the start.")
    for name in options.only or PARTS:
        asyncio.run(PARTS[name](options))


if __name__ == "__main__":
    main()
