"""The `threadwork` command with deduplication switched off, which shows that the checker can fail."""

import runpy

from gateway.kit import translate
from store import triggers
from workflows.rules.thread import intake
from workflows.rules.ticket import inputs


class _Sieve(dict):
    def __init__(self, _limit):
        super().__init__()

    def __contains__(self, _key):
        return False


def _forget(*_):
    pass


def _claim(session, trigger, token):
    triggers.keep(session, trigger, token)
    return True


if __name__ == "__main__":
    for module, name, stand_in in (
        (translate, "LRUCache", _Sieve),  # a chat Source's recent messages
        (intake, "remember", _forget),  # a Thread's recent Triggers
        (triggers, "claim", _claim),  # the store's record of all of them
        (inputs, "remember", _forget),  # a Ticket's
    ):
        assert hasattr(module, name), f"{module.__name__} has no {name} to switch off"
        setattr(module, name, stand_in)
    runpy.run_module("threadwork", run_name="__main__")
