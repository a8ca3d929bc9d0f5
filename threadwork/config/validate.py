"""From a document to settings."""

import os
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, SecretStr, ValidationError

from schemas.masking import Masker
from threadwork.config.document import Document, Key, Tree
from threadwork.config.problems import explain
from threadwork.config.shapes import keys_of, shapes_at
from threadwork.config.variables import BadReference, Variables, names_secret
from threadwork.errors import UserError

MAX_PROBLEMS_SHOWN = 10

M = TypeVar("M", bound=BaseModel)


def validate(document: Document, model: type[M]) -> tuple[M, set[str]]:
    """The settings, and the values of the secret variables that went into them."""
    variables = Variables(document.path.with_name(".env"))
    problems: list[str] = []

    def prepare(tree: Tree, key: Key) -> Tree:
        if not (shapes := shapes_at(model, key)):
            return tree
        if isinstance(tree, dict):
            return {name: prepare(value, (*key, name)) for name, value in tree.items()}
        if isinstance(tree, list):
            return [prepare(value, (*key, index)) for index, value in enumerate(tree)]
        if tree is None:
            return None
        if not isinstance(tree, str):
            # Read as its default, an emptied `allowFrom:` could admit more people than before.
            if not all(map(keys_of, shapes)):
                problems.append(document.problem(key, "has no value; give one, or remove it."))
            return {}
        try:
            secret = shapes == [SecretStr] or any(names_secret(str(part)) for part in key[-1:])
            text = variables.substitute(tree, secret=secret)
        except BadReference as error:
            problems.append(document.problem(key, str(error)))
            return tree
        return str(document.path.absolute().parent / os.path.expanduser(text)) if shapes == [Path] else text

    tree = prepare(document.tree, ())
    if not problems:
        try:
            return model.model_validate(tree), variables.secrets
        except ValidationError as error:
            problems = explain(error, model, document)
    if len(problems) > MAX_PROBLEMS_SHOWN:
        problems[MAX_PROBLEMS_SHOWN:] = [f"And {len(problems) - MAX_PROBLEMS_SHOWN} more."]
    raise UserError(Masker(variables.secrets)("\n".join(problems)))
