"""An OTLP receiver on loopback, which parses what it gets with OpenTelemetry's own definitions."""

from aiohttp import web
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


def attributes(item):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in item.attributes}


class Collector:
    async def __aenter__(self):
        self.spans, self.metrics, self.bodies, self.keys = [], [], [], set()
        app = web.Application()
        app.router.add_post("/v1/{signal:traces|metrics}", self._receive)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{self._runner.addresses[0][1]}",
            "OTEL_EXPORTER_OTLP_HEADERS": "x-key=collector-key",
            "OTEL_METRIC_EXPORT_INTERVAL": "500",
            "OTEL_BSP_SCHEDULE_DELAY": "100",
        }
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _receive(self, request):
        body = await request.read()
        self.bodies.append(body)
        self.keys.add(request.headers.get("x-key"))
        if request.match_info["signal"] == "traces":
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                self.spans += [span for scope in resource.scope_spans for span in scope.spans]
        else:
            for resource in ExportMetricsServiceRequest.FromString(body).resource_metrics:
                self.metrics += [metric for scope in resource.scope_metrics for metric in scope.metrics]
        return web.Response(content_type="application/x-protobuf")

    def trace_of(self, trigger_id):
        """Its spans so far, in the order in which they began."""
        roots = {it.trace_id for it in self.spans if attributes(it).get("threadwork.trigger") == trigger_id}
        return sorted(
            (it for it in self.spans if it.trace_id in roots), key=lambda it: it.start_time_unix_nano
        )

    def value(self, name, **wanted):
        """The highest that was exported. Of a histogram, its count."""
        series = (getattr(it, it.WhichOneof("data")).data_points for it in self.metrics if it.name == name)
        points = [point for each in series for point in each if wanted.items() <= attributes(point).items()]
        return max((it.count if hasattr(it, "count") else it.as_int for it in points), default=0)
