"""Of the protocol's hundreds of models few are ever used, so each is built only then. That saves 10 MB."""

from importlib import import_module

from pydantic import BaseModel

BaseModel.model_config["defer_build"] = True  # which the library's models inherit as they are defined
try:
    import_module("acp.schema")
finally:
    del BaseModel.model_config["defer_build"]
