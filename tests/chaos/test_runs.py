"""Short runs on real processes. `make chaos` is the long one."""

import pytest

from tests.chaos import report
from tests.chaos.checker import check
from tests.chaos.plan import FAULTS, make_plan, make_tour
from tests.chaos.run import FORGETFUL, run_plan

pytestmark = [pytest.mark.full, pytest.mark.timeout(600)]


async def test_each_kind_of_conversation_and_one_fault_of_each_kind_break_no_promise(tmp_path):
    plan = make_tour(faults=len(FAULTS))
    outcome = await run_plan(plan, tmp_path)
    violations = check(outcome.evidence)
    assert not violations, (
        f"{report.table(plan, outcome, violations)}\n{report.transcripts(outcome.evidence)}"
    )
    assert set(outcome.struck) == set(FAULTS)


async def test_without_deduplication_the_checker_finds_repeats(tmp_path):
    plan = make_plan(seed=1, messages=7, faults=2, kinds=("duplicate events",))
    outcome = await run_plan(plan, tmp_path, program=FORGETFUL)
    repeats = check(outcome.evidence).get("Posts repeated", [])
    assert any("was answered" in line for line in repeats), report.transcripts(outcome.evidence)
