"""A status message's lines, a place in the queue, and a log's text."""

from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import get_args

from activities.progress import Progress
from activities.queue import FairQueue
from schemas.base import last_line
from schemas.masking import Masker
from schemas.phrase import say
from schemas.phrases import en
from schemas.phrases.render import render
from schemas.step_words import LogText, phrase_of
from schemas.transcript import CallState, Entry, PlanItem, Step, TranscriptPage, TurnHeading, Verb
from threadwork.cli import log

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
TURN = TurnHeading(turn=1, agent="main", started_at=NOON)
ENDED = TURN.model_copy(update={"ending": "finished", "ended_at": NOON + timedelta(seconds=7)})


def step(number, kind, text="", **fields):
    return Step(number=number, at=NOON, kind=kind, text=text, **fields)


def test_every_call_has_words():
    for verb, state in product(get_args(Verb), get_args(CallState)):
        assert phrase_of(step(1, "call", "x", verb=verb, state=state)).key in en.PHRASES


def test_a_status_has_the_plan_the_last_steps_the_time_and_what_waits():
    progress = Progress(Masker(["hunter2hunter2"]), lambda pull: None)
    progress.set(say("stage_starting"))
    assert [render(line) for line in progress.lines(None)][1:] == ["Starting the agent…"]
    progress.transcript.set_plan([PlanItem(text="Look", state="completed"), PlanItem(text="Fix")])
    for number in range(3):
        progress.transcript.call(str(number), "read", f"{number}.py", "ok")
    progress.transcript.call("e", "edit", "slugify/core.py", "ok")
    progress.transcript.call("r", "run", "echo `id`\n@everyone hunter2hunter2", "running")
    progress.set_waiting(1)
    first, *rest = (render(line) for line in progress.lines("Coder"))
    assert first.startswith("Coder is working… (") and first.endswith("s)")
    assert rest[:-1] == [
        "Plan, 1 of 2 done. Now: Fix",
        "Read `1.py`",
        "Read `2.py`",
        "Edited `slugify/core.py`",
        "Running `echo 'id' @everyone [secret]`…",
    ]
    assert "`/now`" in rest[-1] and render(progress.lines(None)[4], "zh") == "已编辑 `slugify/core.py`"


def test_places_in_the_queue_are_the_order_in_which_turns_start():
    queue = FairQueue(1, {}, 100)
    with ExitStack() as everyone:
        held = {}
        for number, sender in enumerate("aaabcba"):
            own = everyone.enter_context(ExitStack())
            held[own.enter_context(queue.join(sender, "main", NOON + timedelta(seconds=number)))] = own
        told = {place: queue.number_of(place) for place in held if place.state == "waiting"}
        started = []
        while running := next((place for place in held if place.state == "running"), None):
            started.append(running)
            held.pop(running).close()
    assert [told[place] for place in started[1:]] == [1, 2, 3, 4, 5, 6]


def test_a_log_reads_the_same_whole_or_followed_but_for_calls_under_way():
    call = step(3, "call", "pytest -q", verb="run", state="running")
    steps = [
        step(1, "said", "Let me "),
        step(1, "said", "look.\n== Ended"),
        step(2, "plan", plan=[PlanItem(text="Test", state="in_progress")]),
        call,
        call.model_copy(update={"state": "failed", "output": "1 failed\n"}),
        step(4, "stderr", "oops\n"),
    ]
    entries = [Entry(turn=1, index=index, step=it) for index, it in enumerate(steps, 1)]

    def printed(*pages):
        shared = {"ticket_id": "t", "next": "", "more": False, "live": False}
        text = "".join(
            log._texts(TranscriptPage(turns=[turn], entries=some, **shared) for turn, some in pages)
        )
        return [line[9:] for line in text.splitlines()[1:-1]] + text.splitlines()[-1:]

    whole = ["Let me look.", "== Ended", "Plan:", "  [>] Test", "Ran `pytest -q`, which failed", "  1 failed"]
    assert printed((ENDED, entries)) == [*whole, "stderr: oops", "== Ended after 7 s"]
    followed = printed(*((TURN, [entry]) for entry in entries), (ENDED, []))
    assert followed.pop(4) == "Running `pytest -q`…" and followed == printed((ENDED, entries))
    assert "12:00:00 运行 `pytest -q` 失败" in LogText("zh").whole(ENDED, steps[4:])


def test_a_failures_summary_has_the_end_of_the_error():
    text = "The command exited with status 1.\n" + "at a frame\n" * 50 + "KeyError: 'slug'\n"
    assert last_line(text, 30) == "…e at a frame KeyError: 'slug'"
    assert last_line("short\n") == "short"
