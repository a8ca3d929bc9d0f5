"""What a turn of many steps costs the worker: a real `acp` agent's process, its transcript, and SQLite."""

import statistics
import tempfile
import time
import tracemalloc
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

from activities.transcript import saving
from schemas.masking import Masker
from schemas.transcriber import Transcriber
from store import transcripts
from store.db import Store
from store.migrate import migrate
from tests.agents.scripted_acp import COMMAND
from tests.executors.rig import Rig
from threadwork.serve import tune_collector

SAMPLES = 5
SECRETS = [f"sk-{number}-{'x' * 60}" for number in range(10)]


async def report(_options):
    print("\nSteps of one turn | worker's CPU | its peak of new memory | reading it back | steps kept")
    with tempfile.TemporaryDirectory() as folder, closing(Store(f"sqlite:///{folder}/store.db")) as store:
        migrate(store)
        rig = Rig(Path(folder), executor="acp", command=COMMAND)
        await turn(rig, store, 1)  # it starts the agent
        tune_collector()  # as the worker does
        for count in (1_000, 10_000):
            seconds = statistics.median([await turn(rig, store, count) for _ in range(SAMPLES)])
            tracemalloc.start()
            await turn(rig, store, count)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            start = time.process_time()
            kept = store.read_now(transcripts.steps, "t1", rig.host.turns)
            reading = time.process_time() - start
            print(f"{count:,} | {seconds:.2f} s | {peak / 2**20:.1f} MiB | {reading:.2f} s | {len(kept):,}")
        await rig.executor.close()


async def turn(rig, store, count):
    transcript = rig.host.transcript = Transcriber(Masker(SECRETS))
    request, start = SimpleNamespace(ticket_id="t1", number=rig.host.turns + 1), time.process_time()
    async with saving(store, request, transcript):
        assert await rig.text(f"steps {count}; say done") == "done"
    await store.write(transcripts.save, "t1", request.number, transcript.unsaved())
    return time.process_time() - start
