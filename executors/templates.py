"""The prompts' wording: the files in `prompts/`, or a deployment's own in their place."""

from pathlib import Path
from string import Template

from executors.errors import TurnFailed

SHIPPED = {path.name: path.read_text("utf-8") for path in Path(__file__).with_name("prompts").glob("*.md")}


class Templates:
    """Read for each turn, so that an edit needs no restart."""

    def __init__(self, folder: str | None, key: str) -> None:
        self._texts = SHIPPED | (_overrides(Path(folder), key) if folder else {})

    def fill(self, name: str, /, **values: str) -> str:
        return Template(self._texts[f"{name}.md"].strip()).substitute(values)


def _overrides(folder: Path, key: str) -> dict[str, str]:
    try:
        texts = {path.name: path.read_text("utf-8") for path in folder.iterdir() if path.suffix == ".md"}
    except (OSError, UnicodeError) as error:
        raise TurnFailed(f"The prompts in `{key}` cannot be read: {error}") from None
    for name, text in texts.items():
        if name not in SHIPPED:
            raise TurnFailed(
                f"`{name}` in `{key}` is no prompt. Name it one of: {', '.join(sorted(SHIPPED))}."
            )
        # None may be left out either: without its `$inputs`, say, a prompt would lose people's messages.
        template, wanted = Template(text), sorted(Template(SHIPPED[name]).get_identifiers())
        if not template.is_valid() or sorted(template.get_identifiers()) != wanted:
            listed = ", ".join(f"${placeholder}" for placeholder in wanted) or "none"
            raise TurnFailed(
                f"`{name}` in `{key}` must have exactly these placeholders: {listed}. Write a dollar sign as $$."
            )
    return texts
