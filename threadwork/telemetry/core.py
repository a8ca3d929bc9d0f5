"""The logs and metrics of the Temporal SDK's core, which is not Python and has its own."""

import logging
from dataclasses import replace

from temporalio.runtime import (
    LogForwardingConfig,
    LoggingConfig,
    OpenTelemetryConfig,
    Runtime,
    TelemetryConfig,
)

from threadwork.telemetry.environment import endpoint, metric_interval, otlp_variable


def _forwarding() -> TelemetryConfig:
    forwarding = LogForwardingConfig(logging.getLogger("temporalio.core"), append_target_to_name=False)
    return TelemetryConfig(logging=replace(LoggingConfig.default, forwarding=forwarding))


def forward_core_logs() -> None:
    """For a command. The core would write its retries to standard output, among the results."""
    Runtime.set_default(Runtime(telemetry=_forwarding()), error_if_already_set=False)


def set_up_core(role: str) -> None:
    """Once in a process, before its first Temporal client."""
    config = _forwarding()
    if url := endpoint("METRICS"):
        from opentelemetry.util.re import parse_env_headers

        from threadwork.telemetry.export import resource_of

        metrics = OpenTelemetryConfig(
            url,
            headers=dict(parse_env_headers(otlp_variable("METRICS", "HEADERS"), liberal=True)),
            metric_periodicity=metric_interval(),
            durations_as_seconds=True,
            http=True,
        )
        tags = {name: str(value) for name, value in resource_of(role).attributes.items()}
        config = replace(config, metrics=metrics, global_tags=tags, attach_service_name=False)
    Runtime.set_default(Runtime(telemetry=config))
