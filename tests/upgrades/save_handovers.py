"""Saves histories of a real release that begin with a handover: `python -m tests.upgrades.save_handovers 0.1.0`."""

import asyncio
import sys
import tempfile
from itertools import count
from pathlib import Path

from tests.core.probes import runs_of
from tests.core.test_rollover import roll_over
from tests.replay.collect import scrub
from tests.replay.saved import FOLDER, save
from tests.upgrades.release import Release
from tests.upgrades.week import week_under


async def main(version):
    release, numbers = Release(version).install(), count()
    with tempfile.TemporaryDirectory(prefix="threadwork-handovers-") as directory:
        async with week_under(release, Path(directory), {"temporal": {"historyEvents": 40}}) as week:
            s, discord = week.s, week.discord
            await week.begin()
            kept = {}
            for name in "bound", "asking", "parent", "queued":
                place, thread, ticket = (
                    week.threads[name],
                    week.thread_workflow(name),
                    await week.ticket_workflow(name),
                )

                async def command(place=place):
                    discord.post(discord.alice, place, "/agents")
                    await asyncio.sleep(0.2)

                async def nothing(ticket=ticket):
                    await ticket.signal("withdraw", {"triggerId": f"discord:default:{next(numbers)}"})

                await roll_over(s, thread, command)
                await roll_over(s, ticket, nothing)
                await command()
                kept |= {f"thread-{name}": thread, f"ticket-{name}": ticket}
            discord.heal()
            week.go.touch()
            await discord.press(discord.alice, week.question, "say blue")
            discord.post(discord.alice, week.threads["bound"], "turns")
            answers = {
                "bound": "turn 2",
                "asking": "blue",
                "parent": "has finished",
                "queued": "queued",
            }
            for name, words in answers.items():
                await discord.wait_for_post(week.threads[name], words)
            for name, workflow in kept.items():
                for number, history in enumerate((await runs_of(s, workflow))[1:][-2:]):
                    for event in history.events:
                        scrub(event)
                    save(history, FOLDER / version / f"{name}-handover-{number}.json.gz")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
