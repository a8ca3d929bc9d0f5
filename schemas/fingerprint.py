"""A model's JSON as something to hash or measure, which a field added in a later release does not change."""

from typing import Any

from pydantic import BaseModel

from schemas.first_release import FIRST_FIELDS


def stable_json(model: BaseModel, *, exclude_none: bool = False) -> str:
    """What 0.1.0 wrote for this model, and each later field only once it differs from its default."""
    return model.model_dump_json(exclude=_unset_later_fields(model), exclude_none=exclude_none)


def _unset_later_fields(value: object) -> dict[Any, Any]:
    """In the nested form that pydantic's `exclude` takes."""
    found: dict[Any, Any] = {}
    match value:
        case BaseModel():
            parts, fields = dict[Any, Any](vars(value)), type(value).model_fields
            for name in fields.keys() - FIRST_FIELDS.get(type(value).__name__, ()):
                if parts[name] == fields[name].get_default(call_default_factory=True):
                    found[name] = True
        case dict():
            parts = value
        case list() | tuple():
            parts = dict(enumerate(value))
        case _:
            return found
    return {key: inner for key, part in parts.items() if (inner := _unset_later_fields(part))} | found
