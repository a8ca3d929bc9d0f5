"""`make bench`. Run it on a machine that is otherwise idle."""

import argparse
import asyncio
import os

from bench import chat, panel, paths, processes, repositories, scale, server, throughput, transcript
from bench.deployment import subjects_on_a_deployment


async def hot_paths(options):
    async with subjects_on_a_deployment() as (stack, *subjects):
        await paths.report(subjects, stack.client, options.samples)
        await throughput.report(subjects, stack.temporal.pid, options.seconds)


PARTS = {
    "paths": hot_paths,
    "chat": chat.report,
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
