"""Steps in words, for a status message and for a log."""

import textwrap
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo

from schemas.base import headline
from schemas.phrase import Phrase, say
from schemas.phrases.render import render
from schemas.transcript import STREAMS, PlanItem, Step, TurnHeading

MAX_SUBJECT_CHARS = 80

_MARGIN = " " * len("12:00:00 ")
_BOXES = {"pending": "[ ]", "in_progress": "[>]", "completed": "[x]"}


def phrase_of(step: Step, limit: int = MAX_SUBJECT_CHARS) -> Phrase:
    """Of a call or a note, on one line."""
    if step.kind != "call":
        return step.phrase or say("step_note", text=headline(step.text, 3 * limit))
    # It stands between backticks, which it must not close.
    code = headline(step.text, limit).replace("`", "'") or "?"
    return say(f"step_{step.verb}_{step.state}", code=code)


def plan_phrase(plan: Sequence[PlanItem]) -> Phrase:
    left = [item for item in plan if item.state != "completed"]
    now = next((item for item in left if item.state == "in_progress"), left[0] if left else None)
    counts = {"done": len(plan) - len(left), "count": len(plan)}
    return say("plan_at", text=now.text, **counts) if now else say("plan_done", **counts)


class LogText:
    """Each method gives the text that comes next, so a log can be printed while it grows."""

    def __init__(self, language: str = "en", zone: tzinfo | None = UTC) -> None:
        self._language, self._zone = language, zone
        self._stream: int | None = None  # the number of the step that more text would continue
        self._mid_line = False

    def whole(self, turn: TurnHeading, steps: Sequence[Step]) -> str:
        return "".join([self.start(turn), *map(self.step, steps), self.end(turn)])

    def start(self, turn: TurnHeading) -> str:
        at = turn.started_at.astimezone(self._zone).strftime("%Y-%m-%d %H:%M:%S %Z")
        return f"== {self._say('log_start', number=turn.turn, agent=turn.agent, at=at)}\n"

    def end(self, turn: TurnHeading) -> str:
        seconds = round(((turn.ended_at or turn.started_at) - turn.started_at).total_seconds())
        words = self._say(f"log_{turn.ending or 'running'}", seconds=f"{seconds:,}")
        return f"{self._break()}== {words}\n"

    def step(self, step: Step) -> str:
        if step.kind in STREAMS:
            return self._more(step)
        head, body = self._parts(step)
        below = textwrap.indent(body.strip("\n") + "\n", f"{_MARGIN}  ") if body.strip() else ""
        return f"{self._break()}{self._time(step.at)}{head}\n{below}"

    def _parts(self, step: Step) -> tuple[str, str]:
        if step.kind == "plan":
            return self._say("log_plan"), "\n".join(f"{_BOXES[it.state]} {it.text}" for it in step.plan)
        if step.kind == "gap":
            return self._say("log_gap"), ""
        phrase = phrase_of(step, 200)
        shortened = (
            step.text not in (phrase.params.get("code"), phrase.params.get("text")) and not step.phrase
        )
        whole = textwrap.indent(step.text, "> ") if shortened else ""
        return render(phrase, self._language), f"{whole}\n{step.output}"

    def _more(self, step: Step) -> str:
        text, start = step.text, ""
        if step.number != self._stream:
            if not (text := text.lstrip("\n")):
                return ""
            start = f"{self._break()}{self._time(step.at)}{'' if step.kind == 'said' else f'{step.kind}: '}"
        elif not self._mid_line:
            start = _MARGIN
        self._stream, self._mid_line = step.number, not text.endswith("\n")
        # Indented, so that nothing that an agent prints can pass for a line of the log's own.
        return start + text.removesuffix("\n").replace("\n", f"\n{_MARGIN}") + "\n" * (not self._mid_line)

    def _break(self) -> str:
        text, self._stream, self._mid_line = "\n" * self._mid_line, None, False
        return text

    def _time(self, at: datetime) -> str:
        return at.astimezone(self._zone).strftime("%H:%M:%S ")

    def _say(self, key: str, **params: object) -> str:
        return render(say(key, **params), self._language)
