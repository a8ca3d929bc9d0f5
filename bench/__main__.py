"""`make bench`. Run it on a machine that is otherwise idle."""

import argparse
import asyncio
import os

from bench import chat, panel, paths
from bench.deployment import deployment
from bench.subjects import Floor, Product


async def hot_paths(options):
    async with deployment() as stack, Floor(stack.client).running(stack) as floor:
        await paths.report([floor, Product(stack)], stack.client, options.samples, options.seconds)


PARTS = {"paths": hot_paths, "chat": chat.report, "panel": panel.pages}


def main():
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="run just this part")
    parser.add_argument("--samples", type=int, default=30)
    parser.add_argument("--seconds", type=float, default=10, help="of each throughput run")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} before the start.")
    for name in options.only or PARTS:
        asyncio.run(PARTS[name](options))


if __name__ == "__main__":
    main()
