"""What a feed remembers of the texts that it has read."""

from datetime import UTC, datetime, timedelta

from gateway.github.conversation import Happening
from gateway.github.cursor import OVERLAP, Cursor

START = datetime(2020, 1, 1, tzinfo=UTC)


def comment(text, minute):
    return Happening("comment-1", None, text, START, START + timedelta(minutes=minute), link="")


def test_a_list_that_lags_makes_nothing_that_was_read_new_again():
    first, edited, cursor = comment("first", 0), comment("edited", 2), Cursor(position=START)
    cursor.note("ref", edited.marks)
    cursor.note("ref", first.marks)
    cursor.advance(START + OVERLAP + timedelta(minutes=1))
    assert cursor.read["ref"] == edited.marks and edited.is_among(cursor.read["ref"])
