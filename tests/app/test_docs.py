"""The manual's links lead somewhere, its examples are configs that load, and its generated parts are current."""

import json
import re
from pathlib import Path
from typing import get_args
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from schemas.trigger import CommandName
from tests.app import reference
from threadwork.config.document import read_document
from threadwork.config.load import load_deployment
from threadwork.config.schema import config_schema
from threadwork.config.validate import validate
from threadwork.dev.temporal_server import DevServerSettings
from threadwork.setup.draft import Draft

ROOT = Path(__file__).parents[2].resolve()
INDEX = ROOT / "docs" / "README.md"
PAGES = {
    page: MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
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


def test_every_link_leads_somewhere_and_the_index_lists_every_page():
    broken = [
        f"{page.name}: {path.name}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken
    assert not PAGES.keys() - {ROOT / "README.md", INDEX} - {path for path, _ in links(INDEX)}


def test_what_is_generated_is_current():
    stale = [path.name for path, text in reference.generated().items() if path.read_text("utf-8") != text]
    assert not stale, "run `make docs`"


def test_the_reference_has_every_chat_command():
    assert {name.replace(" ", "_") for name, _ in reference.chat_commands()} == set(get_args(CommandName))


def test_the_way_through_the_code_names_files_that_exist():
    names = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/explanation/one-message.md").read_text("utf-8"))
    assert names and not [name for name in names if not (ROOT / name).is_file()]


def test_the_pages_that_the_code_names_exist():
    names = {
        name
        for pattern in (
            "gateway/**/*.py",
            "schemas/**/*.py",
            "threadwork/**/*.py",
            "deploy/*.yaml",
            "Makefile",
        )
        for file in ROOT.glob(pattern)
        for name in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text("utf-8"))
    }
    assert names and not [name for name in names if not (ROOT / name).is_file()]


def test_init_points_editors_to_the_schema(tmp_path):
    Draft(config := tmp_path / "threadwork.yaml").write()
    url = config.read_text().splitlines()[0].removeprefix("# yaml-language-server: $schema=")
    assert json.loads(Path(unquote(urlsplit(url).path)).read_text("utf-8")) == config_schema()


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
