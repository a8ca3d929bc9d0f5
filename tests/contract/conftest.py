import pytest

from tests.contract.callers import CALLERS
from tests.contract.drivers import DRIVERS


def _params(kinds):
    """The other kinds have quick tests of these rules in their own folders."""
    return [pytest.param(it, marks=() if it == "feishu" else pytest.mark.full) for it in kinds]


@pytest.fixture(params=_params(DRIVERS))
def kind(request):
    return request.param


@pytest.fixture
async def service(kind):
    async with (DRIVERS | CALLERS)[kind]() as service:
        yield service
