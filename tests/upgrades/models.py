"""Every model that is stored or signalled, and the words that its fields take."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Literal, get_args, get_origin

import schemas
from schemas.base import State
from schemas.runs import ThreadRun, TicketRun


def _below(base):
    return {found for model in base.__subclasses__() for found in {model, *_below(model)}}


@cache
def stored_models():
    for module in pkgutil.iter_modules(schemas.__path__, "schemas."):
        import_module(module.name)
    ours = [it for it in _below(State) if it.__module__.startswith("schemas.") and it.model_fields]
    return sorted(ours, key=lambda model: model.__name__)


def _literals(annotation):
    if get_origin(annotation) is Literal:
        return set(get_args(annotation))
    return {word for part in get_args(annotation) for word in _literals(part)}


def _inside(annotation, found):
    """The models that a value of this type can hold."""
    if annotation in stored_models() and annotation not in found:
        found.add(annotation)
        for field in annotation.model_fields.values():
            _inside(field.annotation, found)
    for part in get_args(annotation):
        _inside(part, found)
    return found


def words():
    """Each model, field and value of a Literal that can be in a run's state, and so in a signal or a job."""
    return {
        (model.__name__, name, word)
        for model in _inside(ThreadRun, _inside(TicketRun, set()))
        for name, field in model.model_fields.items()
        for word in _literals(field.annotation)
    }
