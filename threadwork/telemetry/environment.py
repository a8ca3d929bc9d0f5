"""What the standard OTEL_* variables ask for."""

import os
from datetime import timedelta
from typing import Literal

from threadwork.errors import UserError

DEFAULT_ENDPOINT = "http://localhost:4318"
DEFAULT_INTERVAL_MS = "60000"
PROTOCOL = "http/protobuf"

Signal = Literal["TRACES", "METRICS"]


def otlp_variable(signal: Signal, name: str) -> str:
    return os.getenv(f"OTEL_EXPORTER_OTLP_{signal}_{name}") or os.getenv(f"OTEL_EXPORTER_OTLP_{name}", "")


def metric_interval() -> timedelta:
    interval = os.getenv("OTEL_METRIC_EXPORT_INTERVAL") or DEFAULT_INTERVAL_MS
    if not (interval.isdecimal() and int(interval)):
        raise UserError("OTEL_METRIC_EXPORT_INTERVAL is not a number of milliseconds; correct it.")
    return timedelta(milliseconds=int(interval))


def endpoint(signal: Signal) -> str | None:
    """Where a signal goes. None: nowhere, which unlike OpenTelemetry's own is the default."""
    exporter = os.getenv(f"OTEL_{signal}_EXPORTER", "").lower()
    if os.getenv("OTEL_SDK_DISABLED", "").lower() == "true" or exporter == "none":
        return None
    if not (exporter or otlp_variable(signal, "ENDPOINT")):
        return None
    if exporter not in ("", "otlp"):
        raise UserError(f"OTEL_{signal}_EXPORTER is {exporter!r}; set it to otlp or none.")
    if otlp_variable(signal, "PROTOCOL") not in ("", PROTOCOL):
        raise UserError(
            f"Threadwork exports only {PROTOCOL}; set OTEL_EXPORTER_OTLP_PROTOCOL to that, "
            "and the endpoint to the collector's HTTP port, usually 4318."
        )
    base = os.getenv("OTEL_EXPORTER_OTLP_ENDPOINT") or DEFAULT_ENDPOINT
    url = os.getenv(f"OTEL_EXPORTER_OTLP_{signal}_ENDPOINT") or f"{base.rstrip('/')}/v1/{signal.lower()}"
    if not url.startswith(("http://", "https://")):
        raise UserError(f"The OTLP endpoint is not a URL; write it like {DEFAULT_ENDPOINT}.")
    return url
