"""`make histories`: of all the collected histories, keep a few that together take every branch that any takes."""

import asyncio
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import coverage

from tests.replay.paths import paths_in
from tests.replay.saved import FOLDER, load, replay

MAX_EVENTS = 400  # longer ones repeat themselves


async def _taken(files):
    """For each history, its branches of the workflows' code, and its paths."""
    measure = coverage.Coverage(data_file=None, branch=True, include="workflows/*")
    taken = {}
    with measure.collect():
        for file in files:
            if len((history := load(file)).events) <= MAX_EVENTS:
                measure.switch_context(file.name)
                taken[file] = await paths_in([history])
    data = measure.get_data()
    for file, found in taken.items():
        data.set_query_context(file.name)
        found |= {(name, arc) for name in data.measured_files() for arc in data.arcs(name)}
    return taken


async def main(collected):
    files = sorted(collected.glob("*.json.gz"))
    await replay(map(load, files[:1]))  # so that imports count for none of them
    taken = await _taken(files)
    folder = FOLDER / version("threadwork")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    missing, kept = set().union(*taken.values()), 0
    while missing:
        best = max(taken, key=lambda file: len(taken[file] & missing) / file.stat().st_size)
        missing -= taken[best]
        kept += 1
        shutil.copy(best, folder / f"{best.name.partition('-')[0].lower()}-{kept:03}.json.gz")
    print(f"Kept {kept} of {len(files)} histories in {folder}.")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
