from contextlib import ExitStack

import pytest

from tests.conversation.rig import Rig


@pytest.fixture
def make(tmp_path):
    with ExitStack() as closing:

        def make(**account):
            rig = Rig(tmp_path, **account)
            closing.callback(rig.store.close)
            return rig

        yield make


@pytest.fixture
def rig(make):
    return make()
