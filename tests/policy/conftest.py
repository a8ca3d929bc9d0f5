import pytest

from schemas.settings.models import ModelSettings
from tests.harness.stack import merged
from tests.loopback.model import LoopbackModel
from tests.policy.rig import AGENTS, RULES, Script, assessor_on
from threadwork.models import load_model


@pytest.fixture
def script():
    return Script()


@pytest.fixture
def model(script):
    with LoopbackModel(script) as model:
        yield model
        script.release()


@pytest.fixture
def assessed(stack, model):
    """A stack whose assessor is the loopback model."""

    async def assessed(config=None, **options):
        # The provider's first import is slow, and must not use up a test's patience.
        await load_model(ModelSettings.model_validate(assessor_on(model)))
        base = {
            "agents": AGENTS,
            "policy": {"assessor": assessor_on(model), "rules": RULES},
            "channels": {"http": {"allowFrom": ["operator", "alice", "carol"]}},
        }
        return await stack(merged(base, config or {}), **options)

    return assessed
