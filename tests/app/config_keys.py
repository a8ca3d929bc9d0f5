"""The tables of the config's keys, from the settings models."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import SecretStr

from schemas.settings.accounts import AccountSettings
from schemas.settings.root import ChannelsSettings, Settings
from threadwork.config.shapes import alternatives, keys_of
from threadwork.dev.temporal_server import DevServerSettings, load_server_settings

NAMES = {str: "text", int: "integer", float: "number", bool: "boolean", SecretStr: "secret", Path: "path"}
BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def config_keys():
    seen = {}
    plain = {key: field for key, field in keys_of(Settings).items() if not section_in(key, field)}
    yield table("The top level", rows(plain, "", "", seen))
    for key, field in keys_of(Settings).items():
        if field.annotation is ChannelsSettings:
            yield from channels(seen)
        elif key not in plain:
            prefix, model = section_in(key, field)
            yield table(f"`{prefix}`", rows(keys_of(model), "", prefix, seen), field.description)
    shipped = load_server_settings().model_dump(mode="json")
    own = (row(key, field, default=shipped[key]) for key, field in keys_of(DevServerSettings).items())
    yield table("temporal-dev.yaml", own)


def channels(seen):
    shared = keys_of(AccountSettings)
    yield table("`channels.<kind>`", rows(shared, "", "channels.<kind>", seen), "Every kind has these keys.")
    for kind, field in keys_of(ChannelsSettings).items():
        prefix, model = section_in(f"channels.{kind}", field)
        own = {
            key: field
            for key, field in keys_of(model).items()
            if key not in shared or field.description != shared[key].description
        }
        yield table(f"`{prefix}`", rows(own, "", prefix, seen))


def section_in(key, field):
    """How the keys inside a field are reached, and their model; None if it holds plain values."""
    for shape in alternatives(field.annotation):
        suffix, inner = "", shape
        if get_origin(shape) is dict:
            suffix, inner = ".<id>", get_args(shape)[1]
        elif get_origin(shape) is tuple:
            suffix, inner = "[]", get_args(shape)[0]
        if keys_of(inner):
            return key + suffix, inner
    return None


def rows(fields, prefix, heading, seen):
    for name, field in fields.items():
        key = prefix + name
        inner, model = section_in(key, field) or (None, None)
        if model is None or model is AccountSettings:
            assert field.description, f"{heading}.{key} needs a docstring"
            yield row(key, field)
        elif model in seen:
            yield row(key, field, more=f"Has the keys of `{seen[model]}`.")
        else:
            seen[model] = f"{heading}.{inner}"
            if field.description:
                yield row(key, field, more=model.__doc__ or "")
            yield from rows(keys_of(model), f"{inner}.", heading, seen)


def row(key, field, more="", default=None):
    default = field.default if default is None else default
    if field.is_required() and not isinstance(default, dict):
        shown = "required"
    elif isinstance(default, str | int | float | tuple) and default not in ((), ""):
        shown = f"`{default if isinstance(default, str) else json.dumps(default)}`"
    else:
        shown = ""
    limits = [
        f"{sign} {getattr(limit, name)}"
        for limit in field.metadata
        for name, sign in BOUNDS.items()
        if hasattr(limit, name)
    ]
    kind = ", ".join([type_name(field.annotation), *limits])
    meaning = " ".join(f"{field.description or ''} {more}".split()).replace("|", "\\|")
    return f"| `{key}` | {kind} | {shown} | {meaning} |\n"


def type_name(annotation):
    def name(shape):
        if get_origin(shape) is Literal:
            return ", ".join(f"`{value}`" for value in get_args(shape))
        if get_origin(shape) is tuple:
            return "list"
        return "mapping" if get_origin(shape) is dict or keys_of(shape) else NAMES.get(shape, "text")

    return " or ".join(map(name, alternatives(annotation)))


def table(title, lines, intro=None):
    head = f"\n### {title}\n\n" + (f"{intro}\n\n" if intro else "")
    return head + "| Key | Value | Default | Meaning |\n|---|---|---|---|\n" + "".join(lines)
