import re
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from schemas.accounts import normalize_account_id, normalize_optional_account_id
from schemas.phrases.en import PHRASES
from tests.rules.world import World
from workflows.rules.commands import format_duration, parse_duration
from workflows.rules.small_talk import is_bare_thanks
from workflows.rules.splitting import split

ROOT = Path(__file__).parents[2]
WORLD = World()


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("/stop", {"name": "stop"}),
        ("  /STOP  Fix the bug ", {"name": "stop", "target": "Fix the bug"}),
        ("stop.", {"name": "interrupt"}),
        ("/session ttl 1h 30m", {"name": "session_ttl", "duration": "1h 30m"}),
        ("/handoff quick 2", {"name": "handoff", "agent": "quick", "target": "2"}),
        ("/spawn a\nb agent:quick thread=yes", {"name": "spawn", "agent": "quick", "thread": True}),
        ("/bin/ls", None),
        ("/stopwatch", None),
        ("please stop", None),
        ("say /stop", None),
    ],
)
def test_typed_commands(text, fields):
    command = WORLD.trigger(text).command
    assert (command and command.model_dump(exclude_none=True)) == fields


def test_a_spawns_task_keeps_its_own_words():
    assert WORLD.trigger("/spawn set mode:fast in\n  app.ini mode:run").text == "set mode:fast in\n  app.ini"


@pytest.mark.parametrize(
    "text", ["/spawn", "/spawn agent:x", "/spawn a mode:fast", "/session", "/session idle 3"]
)
def test_a_mistyped_command_gets_its_usage(text):
    assert WORLD.trigger(text).command.problem.key.startswith("usage_")


def test_a_bot_gives_no_commands():
    assert WORLD.trigger("/stop", "bot").command is None


@given(st.sampled_from(["/spawn ", "/session ", "/stop ", "/handoff ", "/", ""]), st.text(max_size=300))
def test_any_text_is_a_bounded_command_or_stays_as_it_was(start, rest):
    trigger = WORLD.trigger(start + rest)
    assert len(trigger.command.model_dump_json()) < 2_000 if trigger.command else trigger.text == start + rest


@pytest.mark.parametrize(
    ("text", "minutes"),
    [("90m", 90), ("1h30m", 90), ("1H 30M", 90), ("2d", 2880), ("1.5", 90), ("30s", 0.5)]
    + [(text, None) for text in ("", "0m", "-1h", "1h30", "m", "366d", "1e3", "nan", "٣h", "9" * 400)],
)
def test_durations(text, minutes):
    assert parse_duration(text) == (minutes and timedelta(minutes=minutes))


@given(st.integers(1, 365 * 86_400))
def test_a_formatted_duration_reads_back_closely(seconds):
    assert parse_duration(format_duration(timedelta(seconds=seconds))).total_seconds() == pytest.approx(
        seconds, rel=0.05
    )


@pytest.mark.parametrize("text", ["thanks", "Thank you so much!", "ty 🙏", "🎉🎉", "<:party:123>", "谢谢"])
def test_bare_thanks(text):
    assert is_bare_thanks(text)


@pytest.mark.parametrize("text", ["ok", "yes", "thanks, but it fails", "🤔?", "...", "", "ls"])
def test_more_than_thanks(text):
    assert not is_bare_thanks(text)


@pytest.mark.parametrize(
    ("raw", "normal"),
    [
        (" Work ", "work"),
        ("My Team!", "my-team"),
        ("a_b-", "a_b-"),
        ("-x-", "x"),
        ("x" * 70, "x" * 64),
        ("日本", None),
    ],
)
def test_account_ids(raw, normal):
    assert (normalize_optional_account_id(raw), normalize_account_id(raw)) == (normal, normal or "default")


@given(st.text("aB_- é:", max_size=80))
def test_normalising_an_account_id_twice_changes_nothing(raw):
    assert normalize_account_id(normalize_account_id(raw)) == normalize_account_id(raw)


def test_a_long_code_block_reassembles_exactly():
    lines = [f"    line_{number} = {'x' * (number % 60)!r}" if number % 7 else "" for number in range(300)]
    parts = split("\n".join(["```python", *lines, "```"]), 2_000)
    assert all(
        len(part) <= 2_000 and part.startswith("```python\n") and part.endswith("\n```") for part in parts
    )
    assert [line for part in parts for line in part.split("\n")[1:-1]] == lines


@given(
    st.lists(st.sampled_from(["```", "```py", "", "a b c", "word " * 60, "x" * 400, "é"]), max_size=60),
    st.integers(120, 500),
)
def test_any_text_splits_into_parts_that_fit_and_lose_nothing(lines, limit):
    text = "\n".join(lines)
    parts = split(text, limit)

    def words(text):
        return re.sub(r"```(py)?|\s", "", text)

    assert all(part.strip() and len(part) <= limit for part in parts)
    assert words("\n".join(parts)) == words(text)
    if "```py" not in lines and len(parts) > 1:
        assert all(part.count("```") % 2 == 0 for part in parts)


def test_every_phrase_that_the_source_names_has_words():
    sources = [path for folder in ("activities", "workflows") for path in (ROOT / folder).rglob("*.py")]
    used = {name for path in sources for name in re.findall(r'\bsay\(\s*"(\w+)"', path.read_text())}
    assert len(used) > 50
    assert used - set(PHRASES) == set()
