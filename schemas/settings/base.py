"""What all sections of the config share."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel


class Section(BaseModel):
    """A field's docstring is its entry in the config reference."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


def _id_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


Id = Annotated[str, BeforeValidator(_id_as_text), Field(min_length=1)]
Hours = Annotated[float, Field(ge=0, le=24 * 365 * 10)]
Seconds = Annotated[float, Field(gt=0, le=86_400 * 7)]
