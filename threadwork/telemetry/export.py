"""OpenTelemetry's SDK, exporting over OTLP.

The providers are not made the global ones. FastAPI and MCP would then add spans of their own, with paths and
error messages that can hold what people wrote.
"""

import asyncio
import os
import socket
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.metrics import Meter, NoOpMeter
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import NoOpTracer, Tracer

from threadwork.telemetry.environment import endpoint

NAME = "threadwork"
FLUSH_SECONDS = 4  # a collector that is down must not hold up a shutdown


def resource_of(role: str) -> Resource:
    ours = {"service.name": f"{NAME}-{role}", "service.instance.id": f"{os.getpid()}@{socket.gethostname()}"}
    return Resource.create(ours).merge(OTELResourceDetector().detect())


@asynccontextmanager
async def exporting(role: str) -> AsyncIterator[tuple[Tracer, Meter]]:
    tracer: Tracer = NoOpTracer()
    meter: Meter = NoOpMeter(NAME)
    flushes = []
    if url := endpoint("TRACES"):
        traces = TracerProvider(resource=resource_of(role), shutdown_on_exit=False)
        traces.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(url)))
        tracer = traces.get_tracer(NAME)
        flushes.append(threading.Thread(target=traces.shutdown, daemon=True))
    if url := endpoint("METRICS"):
        reader = PeriodicExportingMetricReader(OTLPMetricExporter(url))
        metrics = MeterProvider([reader], resource_of(role), shutdown_on_exit=False)
        meter = metrics.get_meter(NAME)
        flushes.append(threading.Thread(target=metrics.shutdown, daemon=True))
    try:
        yield tracer, meter
    finally:
        for flush in flushes:
            flush.start()
        await asyncio.gather(*(asyncio.to_thread(flush.join, FLUSH_SECONDS) for flush in flushes))
