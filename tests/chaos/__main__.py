"""`make chaos`. docs/explanation/chaos.md has the method."""

import argparse
import asyncio
import shutil
import sys
import tempfile
from pathlib import Path

from tests.chaos import report, stores
from tests.chaos.checker import check
from tests.chaos.deaf import MISSED
from tests.chaos.plan import SERVICES, make_plan, make_tour
from tests.chaos.run import DEAF, FORGETFUL, PRODUCT, run_plan


def main():
    parser = argparse.ArgumentParser(prog="make chaos ARGS=")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--messages", type=int, default=1000)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--services", nargs="+", choices=SERVICES, default=SERVICES)
    parser.add_argument("--store", choices=stores.KINDS, default="sqlite")
    parser.add_argument("--tour", action="store_true", help="each kind of conversation once, with no faults")
    parser.add_argument("--no-deduplication", action="store_true", help="to see the checker fail")
    parser.add_argument("--deaf-to", choices=MISSED, help="likewise")
    options = parser.parse_args()
    if options.messages < 1 or options.faults < 0:
        parser.error("--messages must be at least 1, and --faults at least 0")
    try:
        plan = make_plan(options.seed, options.messages, options.faults, services=options.services)
    except ValueError as error:
        parser.error(str(error))
    if options.tour:
        plan = make_tour(options.services)
    directory = Path(tempfile.mkdtemp(prefix="threadwork-chaos-"))
    print(f"Running. The logs are in {directory}, and stay there if it fails.", flush=True)
    program = FORGETFUL if options.no_deduplication else PRODUCT
    if options.deaf_to:
        program = (*DEAF, options.deaf_to)
    outcome = asyncio.run(run_plan(plan, directory, store=options.store, program=program))
    violations = check(outcome.evidence)
    print(report.table(plan, outcome, violations))
    if violations or outcome.struck.total() < len(plan.faults):
        (directory / "threads.log").write_text(report.transcripts(outcome.evidence))
        sys.exit(1)
    shutil.rmtree(directory)


main()
