import re

import pytest

from gateway.kit.markdown import read_mentions, with_tables_as

MENTION = re.compile(r"<@(?P<id>\w+)>")


@pytest.mark.parametrize(
    "text", ["`<@bot>`", "``a ` <@bot>``", "```py\n<@bot>```", "> <@bot>", "a\n>>> b\n<@bot>", r"\<@bot>"]
)
def test_a_mention_in_code_or_a_quote_speaks_to_nobody(text):
    found = read_mentions(text, MENTION, ["bot"])
    assert (found.text, found.agent) == (text, False)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("> a\n<@bot> b", "> a\n b"),
        ("<@bot> a ` b", "a ` b"),
        ("```a\nb``` <@bot>", "```a\nb```"),
        ("a > <@bot>", "a >"),
    ],
)
def test_any_other_is_taken_out(text, left):
    found = read_mentions(text, MENTION, ["bot"])
    assert (found.text, found.agent, found.others) == (left, True, False)


def test_a_table_is_replaced_unless_it_is_code():
    table = "| a | b |\n|---|---|\n| **1** | [x](https://example.com) |"
    shown = with_tables_as(f"{table}\n\n```\n{table}\n```", str)
    assert shown == f"[['a', 'b'], ['1', 'x (https://example.com)']]\n\n```\n{table}\n```"
