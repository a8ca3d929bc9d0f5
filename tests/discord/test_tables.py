import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.kit.tables import without_tables

TABLE = "| Test | Time |\n|---|--:|\n| **login** | 12 |\n| 登录 `a\\|b` | 1200 |"
COLUMNS = "```\nTest      Time\n--------  ----\nlogin       12\n登录 a|b  1200\n```"


def test_a_table_becomes_columns_and_the_rest_stays():
    assert without_tables(f"So:\n{TABLE}\n\na | b\n\n{TABLE}") == f"So:\n{COLUMNS}\n\na | b\n\n{COLUMNS}"


@pytest.mark.parametrize("fence", ["```", "~~~"])
def test_a_table_in_code_stays(fence):
    assert without_tables(text := f"{fence}\n{TABLE}\n{fence}") == text


def test_a_quoted_table_stays_in_its_quote():
    def quoted(text):
        return "\n".join(f"> {line}" for line in text.split("\n"))

    assert without_tables(quoted(TABLE)) == quoted(COLUMNS)


@pytest.mark.parametrize("cell", ["[the run](https://ci.example/1)", "word " * 20 + "end", "~~gone~~"])
def test_what_columns_would_spoil_becomes_a_list(cell):
    table = f"Job | Result | Note\n-|-|-\nlint | {cell} |"
    assert without_tables(table) == f"- **Job:** lint\n  - **Result:** {cell}"


@given(st.lists(st.sampled_from(["|", "\n", "\r", "-|-", "\na|b\n-|-\n", "> ", "- ", "  ", "`", "x"])))
def test_any_text_is_taken(pieces):
    assert "end" in without_tables("".join(pieces) + "\n\nend")
