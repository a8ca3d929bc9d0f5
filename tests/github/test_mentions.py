"""Which mentions address the agent: those that a reader sees as one, in the writer's own words."""

import pytest

from gateway.github.mentions import read_mentions

SILENT = [
    "<code>@bot</code>",
    "see <CODE class=x>a <b>@bot</b></code>",
    "<code>\n\n@bot\n\n</code>",
    "a <code>never closed @bot",
    "a <tt>@bot</tt> <kbd>@bot</kbd> <samp>@bot</samp>",
    "a <pre>\n@bot</pre>",
    "`a\n@bot`",
    "```\n@bot",
    "    @bot",
    "- a\n  ```\n  @bot\n  ```",
    "ok <!-- @bot -->",
    "ok <!-- a\n@bot\nb -->",
    "<!--\n\n@bot",
    "<div>\n<!-- a > b\n\n@bot",
    "ok <? @bot ?> <![CDATA[ @bot ]]>",
    "[//]: # (@bot)",
    "a <img alt='@bot'> <span title=\"> @bot\">b</span>",
    "[@bot](https://a.test) ![@bot](a.png) [a](b '@bot') <a href=x>@bot</a>",
    "https://a.test/?q=@bot www.a.test/#@bot <https://a.test/=@bot>",
    "> a\n@bot",
    "<blockquote>\n\n@bot\n\n</blockquote>",
    "<details><summary>The log</summary>\n\n@bot\n\n</details>",
    "me@bot @bot.test @bots @bot-two @bot/team",
]
SPOKEN = {
    "@Bot fix it": "fix it",
    "Thanks, @bot.": "Thanks, .",
    "<!-- a template -->\n@bot fix it": "<!-- a template -->\n fix it",
    '<img src="a.png" />\r\n@bot what is this?': '<img src="a.png" />\n what is this?',
    "@bot why is <code>@bot</code> <!-- @bot --> here?": "why is <code>@bot</code> <!-- @bot --> here?",
    "`<code>` `<!--` @bot go `-->`": "`<code>` `<!--`  go `-->`",
    "> @bot old\n\n@bot new": "> @bot old\n\n new",
    "</code> @bot go": "</code>  go",
    "- **@bot** go": "- **** go",
    "@bot go\n\n" + "[" * 5_000: "go\n\n" + "[" * 5_000,
}


@pytest.mark.parametrize("body", SILENT)
def test_a_mention_that_nobody_reads_as_one_addresses_nobody(body):
    said = read_mentions(body, "bot")
    assert (said.agent, said.text) == (False, body.strip())


@pytest.mark.parametrize("body", SPOKEN, ids=lambda body: body[:30])
def test_only_the_mention_that_addresses_the_agent_is_taken_out(body):
    said = read_mentions(body, "bot")
    assert (said.agent, said.text) == (True, SPOKEN[body])


def test_a_hidden_mention_of_someone_else_aims_nothing_elsewhere():
    assert read_mentions("@alice look", "bot").others
    assert not read_mentions("use <code>@cache</code> <!-- @alice -->", "bot").others
