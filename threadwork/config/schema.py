"""The config's JSON Schema. It describes the file as people write it, which is looser than the settings."""

from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from schemas.settings.root import Settings

SCHEMA_FILE = Path(__file__).with_name("threadwork.schema.json")  # `make docs` writes it

_VARIABLE = {"type": "string", "pattern": r"\$\{[A-Za-z_][A-Za-z0-9_]*\}"}
_SCALARS = ("integer", "number", "boolean")


class _AsWritten(GenerateJsonSchema):
    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        section = super().model_schema(schema)
        validators = schema["cls"].__pydantic_decorators__.model_validators.values()
        has_short_form = any(validator.info.mode == "before" for validator in validators)
        return section | {"type": ["object", "string", "integer"]} if has_short_form else section

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def config_schema() -> dict[str, Any]:
    schema = _loosened(Settings.model_json_schema(schema_generator=_AsWritten))
    return {"$schema": _AsWritten.schema_dialect, **schema, "title": "threadwork.yaml"}


def _loosened(node: Any) -> Any:
    """A number may stand for text, as in an id, and `${NAME}` for any single value."""
    if isinstance(node, list):
        return [_loosened(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _loosened(value) for key, value in node.items()}
    kind = node.get("type")
    if kind == "string" and "enum" not in node:
        node["type"] = ["string", "number"]
    if kind in _SCALARS or (kind == "string" and node.keys() & {"enum", "pattern", "minLength"}):
        about = {key: node.pop(key) for key in ("description", "default") if key in node}
        return about | {"anyOf": [node, _VARIABLE]}
    return node
