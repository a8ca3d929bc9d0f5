import pytest

from tests.contract.drivers import DRIVERS
from tests.contract.rig import Rig


@pytest.fixture(params=DRIVERS)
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
