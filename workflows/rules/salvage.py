"""What can still be done for a signal that does not validate, as one from a later release may not."""

from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import to_json

from schemas.base import Value
from schemas.ids import is_key
from schemas.phrase import say
from schemas.signals import Arrivals, Offer, Relay, Stop, Unreadable
from schemas.trigger import Trigger
from schemas.versions import Path, added_words_in
from workflows.rules.commands import is_urgent

V = TypeVar("V", bound=Value)

MAX_REMOVALS = 20
_MEANING_OF_A_STOP = {"actor", "command"}


def salvage(kind: type[Value] | None, data: Any, rules_version: int) -> list[Value]:
    """The signals to take in its place. `data` is its JSON, and is used up."""
    if not isinstance(data, dict):
        return []
    if kind is Arrivals:
        listed = data["triggers"] if isinstance(data.get("triggers"), list) else []
        triggers = tuple(filter(None, (_arrival(item, rules_version) for item in listed)))
        return [Arrivals(triggers=triggers)] if triggers else []
    if kind is Stop:
        return [_readable_part(Stop, data, rules_version)[0] or Stop()]
    holder = data.get("input") if kind is Offer else data.get("item") if kind is Relay else data
    inner = holder.get("trigger") if isinstance(holder, dict) else None
    if not (trigger := _readable_part(Trigger, inner, rules_version)[0]):
        return []
    sender = data.get("thread") if kind is Offer else trigger.home if kind is Relay else None
    return [
        Unreadable(trigger=trigger, awaited_by=sender if isinstance(sender, str) and is_key(sender) else None)
    ]


def _arrival(data: Any, rules_version: int) -> Trigger | None:
    """One with a part missing comes only to be recorded and answered, unless it is plainly a stop."""
    trigger, damaged = _readable_part(Trigger, data, rules_version)
    if trigger is None or not damaged or (is_urgent(trigger) and not damaged & _MEANING_OF_A_STOP):
        return trigger
    return trigger.model_copy(update={"skipped": say("unreadable")})


def _readable_part(model: type[V], data: Any, rules_version: int) -> tuple[V | None, set[str | int]]:
    """The model without what these rules cannot read, and the fields that lost something by it."""
    damaged: set[str | int] = set()
    for _ in range(MAX_REMOVALS):
        try:
            read = model.model_validate_json(to_json(data))
        except ValidationError as error:
            path: Path = error.errors()[0]["loc"]
        except ValueError:  # half a surrogate pair
            break
        else:
            path = next((path for path, version in added_words_in(read) if version > rules_version), ())
            if not path:
                return read, damaged
        if not _remove(data, path):
            break
        damaged.add(path[0])
    return None, damaged


def _remove(data: Any, path: Path) -> bool:
    """Takes out the innermost key on the path, so a part that lacks a required key goes as a whole."""
    if not (path and isinstance(data, dict) and path[0] in data):
        return False
    if not _remove(data[path[0]], path[1:]):
        del data[path[0]]
    return True
