"""Discord's Markdown has no tables, and would show their pipes."""

from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from rich.cells import cell_len, set_cell_size

MAX_GRID_WIDTH = 72  # a wider code block wraps, which tears its columns apart
GAP = "  "

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])

Row = Sequence[SyntaxTreeNode]


def without_tables(text: str) -> str:
    """Each becomes aligned columns or, if it is too wide or has links, a short list for each row."""
    if "|" not in text:
        return text
    text = text.replace("\r\n", "\n").replace("\r", "\n")  # as the parser counts lines
    lines = text.split("\n")
    tables = [node for node in SyntaxTreeNode(_MARKDOWN.parse(text)).walk() if node.type == "table"]
    for table in reversed(tables):
        assert table.map, "every block has one"
        start, end = table.map
        rule = lines[start + 1]
        margin = rule[: len(rule) - len(rule.lstrip(" >"))]  # of a quote or a list that it is in
        opening = lines[start][: len(margin)] if table.level else margin
        first, *rest = _rewritten([row.children for section in table.children for row in section.children])
        lines[start:end] = [opening + first, *(margin + line for line in rest)]
    return "\n".join(lines)


def _rewritten(rows: Sequence[Row]) -> Iterator[str]:
    cells = [[_bare(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    fits = sum(widths) + len(GAP) * (len(widths) - 1) <= MAX_GRID_WIDTH
    if rows[1:] and not (fits and all(_suits_code(cell) for row in rows for cell in row)):
        yield from _lists(cells[0], rows[1:])
        return
    cells.insert(1, ["-" * width for width in widths])
    right = [cell.attrs.get("style") == "text-align:right" for cell in rows[0]]
    yield "```"
    for row in cells:
        yield GAP.join(map(_padded, row, widths, right)).rstrip()
    yield "```"


def _lists(headings: Sequence[str], rows: Sequence[Row]) -> Iterator[str]:
    for row in rows:
        written = [cell.children[0].content.replace("<br>", " ") for cell in row]
        named = [f"**{name}:** {it}" if name else it for name, it in zip(headings, written, strict=True)]
        yield f"- {named[0]}"
        yield from (f"  - {line}" for line, it in zip(named[1:], written[1:], strict=True) if it)


def _bare(cell: SyntaxTreeNode) -> str:
    words = (node.content for node in cell.walk() if node.type in ("text", "text_special", "code_inline"))
    return "".join(words).replace("<br>", " ")


def _suits_code(cell: SyntaxTreeNode) -> bool:
    """A code block would lose a link or a strike-through, and end at a fence."""
    bare = _bare(cell)
    marked = any(node.type in ("link", "image", "s") for node in cell.walk())
    return not (marked or "://" in bare or "```" in bare)


def _padded(text: str, width: int, right: bool) -> str:
    return " " * (width - cell_len(text)) + text if right else set_cell_size(text, width)
