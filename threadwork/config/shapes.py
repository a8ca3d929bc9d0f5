"""What a settings model expects at a key."""

from types import NoneType, UnionType
from typing import Annotated, Any, Self, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from threadwork.config.document import Key


def alternatives(annotation: Any) -> list[Any]:
    """The types that an annotation allows, other than None."""
    if get_origin(annotation) is Annotated:
        return alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [found for member in get_args(annotation) for found in alternatives(member)]
    return [] if annotation is NoneType else [annotation]


def keys_of(shape: Any) -> dict[str, FieldInfo]:
    """A section's keys, as the file spells them. Any other type has none."""
    if get_origin(shape) or not (isinstance(shape, type) and issubclass(shape, BaseModel)):
        return {}
    shape.model_rebuild()
    return {field.alias or name: field for name, field in shape.model_fields.items()}


def shapes_at(model: type[BaseModel], key: Key) -> list[Any]:
    """Empty where the model has no such key."""
    shapes: list[Any] = [model]
    for part in key:
        shapes = [found for shape in shapes for found in _inside(shape, part)]
    return shapes


def _inside(shape: Any, part: str | int) -> list[Any]:
    if get_origin(shape) is dict:
        return alternatives(get_args(shape)[1])
    if isinstance(part, int):
        return alternatives(get_args(shape)[0]) if get_origin(shape) in (tuple, list) else []
    if not (field := keys_of(shape).get(part)):
        return []
    return [dict[str, shape] if _holds_itself(found) else found for found in alternatives(field.annotation)]


def _holds_itself(shape: Any) -> bool:
    return get_origin(shape) is dict and get_args(shape)[1] is Self
