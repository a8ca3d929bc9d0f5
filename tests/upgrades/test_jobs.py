"""A job with a part missing fails at import, not in a running workflow."""

from typing import Literal

import pytest

from activities.registry import activities_of, require_activities
from schemas import jobs
from schemas.jobs import ONCE, Call, Timing
from threadwork import worker_process  # noqa: F401  (it imports every activity)


@pytest.fixture(autouse=True)
def own_declarations(monkeypatch):
    monkeypatch.setattr(jobs, "EFFECTS", dict(jobs.EFFECTS))


def declare(base, name="knock", **parts):
    whole = {"timing": Timing(1), "summary": lambda self: "Knock"} | parts
    body = {"__annotations__": {"type": Literal[name]}, "type": name, "__module__": __name__}
    return type("Knock", (base,), body | {key: part for key, part in whole.items() if part})


@pytest.mark.parametrize(
    ("base", "parts", "needed"),
    [
        (Call, {}, "result type"),
        (Call[int], {"timing": None}, "`timing`"),
        (Call[int], {"summary": None}, "`summary`"),
        (Call[int], {"timing": Timing(1, ONCE)}, "Failed"),
        (Call[int], {"name": "admit"}, "of its own"),
    ],
)
def test_a_declaration_names_the_part_that_it_lacks(base, parts, needed):
    with pytest.raises(TypeError, match=f"Knock needs .*{needed}"):
        declare(base, **parts)


def test_a_job_needs_an_activity_and_the_worker_needs_its_object():
    require_activities()
    with pytest.raises(TypeError, match=r"AdmissionActivities\.admit"):
        activities_of()
    assert declare(Call[int | jobs.Failed]).result_type() is int
    with pytest.raises(ImportError, match="Knock"):
        require_activities()
