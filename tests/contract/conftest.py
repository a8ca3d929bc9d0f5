import pytest

from tests.contract.drivers import DRIVERS
from tests.contract.rig import Rig


# The other kinds have quick tests of these rules in their own folders.
@pytest.fixture(params=[pytest.param(it, marks=() if it == "feishu" else pytest.mark.full) for it in DRIVERS])
def kind(request):
    return request.param


@pytest.fixture
async def service(kind):
    async with DRIVERS[kind]() as service:
        yield service


@pytest.fixture
async def rig(kind, service, tmp_path):
    async with Rig(kind, service.account(), tmp_path) as rig:
        yield rig
