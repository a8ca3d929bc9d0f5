import pytest

from gateway.discord.messages import MENTION
from gateway.kit.markdown import Mentions, read_mentions


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<@1> echo  'a  b' ", "echo  'a  b' "),
        ("<@!1>  hello", "hello"),
        ("<@&2>\n  indented", "  indented"),
        ("hey <@1>, look", "hey, look"),
        ("what now <@1>", "what now"),
        ("<@1> <@&2> both", "both"),
        ("<@1> print `<@1>`", "print `<@1>`"),
        ("> <@1> said\n<@1> answer", "> <@1> said\n answer"),
        ("a lone ` and <@1>", "a lone ` and"),
        ("<@1>", ""),
    ],
)
def test_only_the_mention_is_taken_out(content, text):
    assert read_mentions(content, MENTION, {"1", "2"}) == Mentions(text, agent=True, others=False)


@pytest.mark.parametrize(
    "content", ["`<@1>`", "``a ` <@1>``", "```\n<@1>\n```", "> <@1>", "a\n>>> b\n<@1> <@3>", r"\<@1>", "@1"]
)
def test_a_quoted_mention_speaks_to_nobody(content):
    assert read_mentions(content, MENTION, {"1", "2"}) == Mentions(content, agent=False, others=False)


def test_other_peoples_mentions_stay():
    assert read_mentions("<@11> over to you", MENTION, {"1"}) == Mentions(
        "<@11> over to you", agent=False, others=True
    )
