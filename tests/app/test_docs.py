"""The manual's links lead somewhere, and its examples are configs that load."""

import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from threadwork.config.document import read_document
from threadwork.config.load import load_deployment
from threadwork.config.validate import validate
from threadwork.dev.temporal_server import DevServerSettings

ROOT = Path(__file__).parents[2].resolve()
README = ROOT / "README.md"
PAGES = {
    page: MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    for page in (README, *sorted(ROOT.glob("docs/*.md")))
}
EXAMPLES = [
    pytest.param(token.content, id=f"{page.name}:{token.map[0] + 1}")
    for page, tokens in PAGES.items()
    for token in tokens
    if token.type == "fence" and token.info == "yaml"
]
VARIABLES = {
    "STORE_URL": "postgresql://db/threadwork",
    "SLACK_BOT_TOKEN": "xoxb-for-the-example",
    "SLACK_APP_TOKEN": "xapp-for-the-example",
    "TEMPORAL_KEY": "ab" * 32,
}


def links(page):
    """The file and the anchor of each link or image that stays in the repository."""
    for token in (child for block in PAGES[page] for child in block.children or ()):
        target = token.attrs.get("href") or token.attrs.get("src")
        if target and "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    tokens = PAGES[page]
    titles = (tokens[index + 1].content for index, it in enumerate(tokens) if it.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    broken = [
        f"{page.name}: {path.name}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken
    assert not PAGES.keys() - {README} - {path for path, _ in links(README)}


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_example_loads(example, tmp_path, monkeypatch):
    for name in re.findall(r"\$\{(\w+)}", example):
        monkeypatch.setenv(name, VARIABLES.get(name, "a-value-for-the-example"))
    for name in re.findall(r"\w+File: ([\w.]+)", example):
        (tmp_path / name).touch()
    (config := tmp_path / "threadwork.yaml").write_text(example, encoding="utf-8")
    if example.startswith("retentionDays"):
        validate(read_document(config), DevServerSettings)
    else:
        load_deployment(config)
