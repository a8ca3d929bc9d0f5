"""The contract, on every built-in kind."""

import pytest

from threadwork.contract import channels, sources, suite


class TestServices(suite.Contract):
    pass


@pytest.mark.parametrize("kind", ["http", "schedule"])
class TestCallers(sources.InboxContract):
    pass


@pytest.mark.parametrize("kind", ["http"])
class TestLedger(channels.LedgerContract):
    pass
