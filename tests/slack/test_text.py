"""Slack's markup and blocks, read and written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.slack.blocks import content
from gateway.slack.text import as_typed, of_blocks
from tests.loopback.slack.model import Message, escaped

PIECES = [*"<>@!|^` \n&", "here", "channel", "everyone", "subteam", "U024BE7LH", "S0614TZR7", "<@", "<!"]


@settings(max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join), st.booleans())
def test_no_text_pings(text, plain):
    sent = content(text, plain=plain)
    assert Message(None, None, "1.0", sent["text"], blocks=sent["blocks"]).pings == []


@pytest.mark.parametrize("typed", ["a && b > c < d", "echo '&lt;' &amp;", "<b>bold</b>"])
def test_what_a_person_typed_comes_back(typed):
    assert as_typed(escaped(typed)) == typed


def test_links_are_readable_and_a_mention_keeps_no_name():
    marked = (
        "<mailto:a@b|a@b> <https://x.io|docs> <#C1|$(rm)> <!subteam^S1|@ops> <!here> <!date^1^{date}|May 1>"
    )
    assert as_typed(marked) == "a@b [docs](https://x.io) <#C1> <!subteam^S1> @here May 1"


def test_rich_text_keeps_its_shape_and_a_block_that_is_not_known_gives_its_text():
    def section(kind, *elements):
        return {"type": f"rich_text_{kind}", "elements": list(elements)}

    ls = {"type": "text", "text": "ls {}", "style": {"code": True}}
    items = [section("section", ls), section("section", {"type": "user", "user_id": "U1"}, {"type": "color"})]
    blocks = [
        {
            "type": "rich_text",
            "elements": [section("list", *items), section("quote", {"type": "emoji", "name": "x"})],
        },
        {
            "type": "table",
            "rows": [[{"type": "raw_text", "text": "a"}, None, {"type": "raw_text", "text": "c"}]],
        },
        {"type": "next_years_card", "title": {"type": "plain_text", "text": "New"}, "body": 7},
    ]
    assert of_blocks(blocks).split("\n") == ["- `ls {}`", "- <@U1>", "> :x:", "a |  | c", "New"]
