"""The files under deploy/ agree with the product, and with each other."""

from pathlib import Path

import yaml

from threadwork.config.load import load_deployment

DEPLOY = Path(__file__).parents[2] / "deploy"


def test_the_config_loads_and_a_worker_is_given_time_to_drain(monkeypatch):
    compose = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]["worker"]
    own = {"TEMPORAL_ADDRESS": "127.0.0.1:1", "TEMPORAL_NAMESPACE": "team", "HTTP_TOKEN": "a" * 32}
    for name, value in (compose["environment"] | own).items():
        monkeypatch.setenv(name, value)
    drain_seconds = load_deployment(DEPLOY / "threadwork.yaml").settings.temporal.drain_seconds

    assert int(compose["stop_grace_period"].removesuffix("m")) * 60 > drain_seconds
