"""Rules versions, and the words that each added. docs/how-to/upgrades.md says how to change a rule."""

from collections.abc import Iterator

from pydantic import BaseModel

FIRST_RULES = 1  # 0.1.0
SECOND_RULES = 2  # 0.2.0
NEWEST_RULES = SECOND_RULES

# A word is one value of a Literal field, by its model and field. A worker cannot read a model with a word it lacks.
ADDED_WORDS: dict[tuple[str, str, str], int] = {
    ("ChooseRepo", "type", "choose_repo"): SECOND_RULES,
    ("AskPermission", "type", "ask_permission"): SECOND_RULES,
    **{("Ruling", "answer", word): SECOND_RULES for word in ("once", "task", "deny", "other")},
    ("Command", "name", "diff"): SECOND_RULES,
    ("SaveCheckpoint", "type", "save_checkpoint"): SECOND_RULES,
    ("ShowChanges", "type", "show_changes"): SECOND_RULES,
    ("ChildStarted", "type", "child_started"): SECOND_RULES,
    ("Command", "name", "model"): SECOND_RULES,
    ("Command", "name", "accept"): SECOND_RULES,
    ("Command", "name", "decline"): SECOND_RULES,
    ("Command", "name", "forget"): SECOND_RULES,
    ("Command", "name", "help"): SECOND_RULES,
    ("Command", "name", "jobs"): SECOND_RULES,
    ("Command", "name", "memory"): SECOND_RULES,
    ("Command", "name", "new"): SECOND_RULES,
    ("Command", "name", "remember"): SECOND_RULES,
    ("Command", "name", "usage"): SECOND_RULES,
    ("Respond", "type", "respond"): SECOND_RULES,
    ("Option", "name", "agent"): SECOND_RULES,
    ("Option", "name", "model"): SECOND_RULES,
    ("Option", "name", "repo"): SECOND_RULES,
    ("Order", "name", "model"): SECOND_RULES,
    ("Order", "name", "new"): SECOND_RULES,
    ("Command", "name", "log"): SECOND_RULES,
    ("ExportLog", "type", "export_log"): SECOND_RULES,
    ("Command", "name", "now"): SECOND_RULES,
    ("Order", "name", "now"): SECOND_RULES,
    ("Steered", "type", "steered"): SECOND_RULES,
    **{("Write", "sign", sign): SECOND_RULES for sign in ("waiting", "taken", "dropped")},
    ("WaitsForDisk", "type", "waits_for_disk"): SECOND_RULES,
    ("Hurry", "type", "hurry"): SECOND_RULES,
}

Path = tuple[str | int, ...]


def rules_needed(value: object) -> int:
    return max((version for _, version in added_words_in(value)), default=FIRST_RULES)


def added_words_in(value: object, path: Path = ()) -> Iterator[tuple[Path, int]]:
    """Where each is in the JSON, and the version that added it."""
    match value:
        case BaseModel():
            model = type(value)
            for name, field in model.model_fields.items():
                part, inside = getattr(value, name), (*path, field.alias or name)
                if not isinstance(part, str):
                    yield from added_words_in(part, inside)
                elif version := ADDED_WORDS.get((model.__name__, name, part)):
                    yield inside, version
        case dict() | list() | tuple():
            for key, part in value.items() if isinstance(value, dict) else enumerate(value):
                yield from added_words_in(part, (*path, key))
