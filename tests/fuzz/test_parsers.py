"""A quick seeded run of each property, and what `make fuzz` has found."""

import random

import pytest

from gateway.github.text import defuse
from tests.fuzz.properties import PROPERTIES, content_of, typed
from workflows.rules.commands import parse_duration
from workflows.rules.splitting import split


@pytest.mark.parametrize("name", PROPERTIES)
def test_seeded(name):
    source, (check, _) = random.Random(name), PROPERTIES[name]
    for length in (2, 4, 8, 20, 60) * 30:
        check(source.randbytes(length))


@pytest.mark.parametrize("space", ["\u3000", "\u00a0", "\u2028"])
def test_any_space_ends_a_commands_name(space):
    command = typed(f"/stop{space}build").command
    assert (command.name, command.target) == ("stop", "build")


def test_a_duration_under_a_microsecond_is_zero():
    assert parse_duration("0.0000001s") is None


@pytest.mark.parametrize("fence", ["`" * 12, "~" * 12])
def test_a_long_fence_is_balanced(fence):
    parts = split("\n".join([fence, *["```", "code"] * 100, fence]), 200)
    assert all(part.startswith(f"{fence}\n") and part.endswith(f"\n{fence}") for part in parts)


def test_a_cut_makes_no_fence():
    for words in range(20, 50):
        parts = split("word " * words + "```" + "x" * 150 + "\nafter", 200)
        assert not any(part.startswith("```") for part in parts)


@pytest.mark.parametrize("letter", ["\u017f", "\u0130", "\u212a"])
def test_a_mention_after_a_letter_that_folds_to_ascii_is_defused(letter):
    assert "@ann" not in defuse(f"{letter}@ann")


@pytest.mark.parametrize("content", ["{}", "[" * 100_000], ids=["empty", "deep"])
def test_a_feishu_post_that_cannot_be_read_is_named(content):
    assert content_of("post", content).text == "[post]"
