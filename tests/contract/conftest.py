import pytest

from tests.contract.callers import CALLERS
from tests.contract.drivers import DRIVERS
from tests.contract.rig import Rig


def _params(kinds):
    """The other kinds have quick tests of these rules in their own folders."""
    return [pytest.param(it, marks=() if it == "feishu" else pytest.mark.full) for it in kinds]


def also(*callers):
    """A case runs for every service, and with this for these kinds too."""
    return pytest.mark.parametrize("kind", _params([*DRIVERS, *callers]))


@pytest.fixture(params=_params(DRIVERS))
def kind(request):
    return request.param


@pytest.fixture
async def service(kind):
    async with (DRIVERS | CALLERS)[kind]() as service:
        yield service


@pytest.fixture
async def rig(kind, service, tmp_path):
    async with Rig(kind, service.account(), tmp_path, service if kind in CALLERS else None) as rig:
        yield rig
