"""One trace for each Trigger.

Workflows batch and reorder Triggers, so Temporal's own context, which follows a workflow, would mix them up.
The trace travels in `Trigger.trace` and `Write.trace` instead, and workflows make no spans.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from opentelemetry.context import Context
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer, format_trace_id, set_span_in_context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from temporalio import activity
from temporalio.client import Client
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from gateway.inbox import TemporalInbox
from schemas.calls import Admit, Assess, Assessed, Deliver, RunAssignment
from schemas.deployment import Deployment
from schemas.report import AssignmentResult
from schemas.trigger import Trigger
from store.db import Store
from threadwork.logs import logging_with
from threadwork.telemetry.log_ids import ids_of
from threadwork.telemetry.metrics import Metrics

_W3C = TraceContextTextMapPropagator()

Attributes = Mapping[str, str | int]


@contextmanager
def _span(
    tracer: Tracer, name: str, kind: SpanKind, parent: str | None, attributes: Attributes
) -> Iterator[Span]:
    context = _W3C.extract({"traceparent": parent}) if parent else Context()
    span = tracer.start_span(name, context, kind, _named(attributes))
    try:
        yield span
    except BaseException as error:
        # Only its type, since an error's message can quote a person or an agent.
        span.set_attribute("error.type", type(error).__name__)
        if isinstance(error, Exception):  # a cancellation is not a failure
            span.set_status(StatusCode.ERROR)
        raise
    finally:
        span.end()


def _named(attributes: Attributes) -> Attributes:
    return {f"threadwork.{name}": value for name, value in attributes.items()}


class TracedInbox(TemporalInbox):
    def __init__(
        self, client: Client, store: Store, deployment: Deployment, tracer: Tracer, metrics: Metrics
    ) -> None:
        super().__init__(client, store, deployment)
        self._tracer, self._metrics = tracer, metrics

    async def submit(self, triggers: Sequence[Trigger]) -> None:
        with ExitStack() as spans:
            await super().submit([self._traced(trigger, spans) for trigger in triggers])
        self._metrics.received(triggers)

    def _traced(self, trigger: Trigger, spans: ExitStack) -> Trigger:
        """An agent's spawn comes with its parent's trace, and stays in it."""
        about = {"trigger": trigger.id, "thread": trigger.home, "source": trigger.source, "via": trigger.via}
        span = spans.enter_context(_span(self._tracer, "receive", SpanKind.PRODUCER, trigger.trace, about))
        carrier: dict[str, str] = {}
        _W3C.inject(carrier, set_span_in_context(span))
        return trigger.model_copy(update={"trace": carrier.get("traceparent")})


class TracedActivities(Interceptor):
    def __init__(self, tracer: Tracer, metrics: Metrics) -> None:
        self._tracer, self._metrics = tracer, metrics

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Traced(next, self._tracer, self._metrics)


class _Traced(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, tracer: Tracer, metrics: Metrics) -> None:
        super().__init__(next)
        self._tracer, self._metrics = tracer, metrics

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        request, info = input.args[0], activity.info()
        parents, about = _served_by(request)
        about = {**ids_of(request), **about, "attempt": info.attempt}
        with ExitStack() as stack:
            stack.enter_context(self._metrics.measuring(request))
            # Work for a batch shows in the trace of each of its Triggers.
            spans = [
                stack.enter_context(_span(self._tracer, info.activity_type, SpanKind.CONSUMER, parent, about))
                for parent in dict.fromkeys(filter(None, parents))
            ]
            if spans:
                trace = format_trace_id(spans[-1].get_span_context().trace_id)
                stack.enter_context(logging_with(trace=trace))
            result = await self.next.execute_activity(input)
            if outcome := _outcome(result):
                for span in spans:
                    span.set_attribute("threadwork.outcome", outcome)
                    if outcome == "failed":
                        span.set_status(StatusCode.ERROR)
            return result


def _served_by(request: object) -> tuple[list[str | None], Attributes]:
    """The traces that an activity works for, and what its spans say of it."""
    match request:
        case Admit():
            return [arrival.trigger.trace for arrival in request.arrivals], {}
        case Assess():
            return [item.trigger.trace for item in request.batch], {"policy": request.policy_version}
        case RunAssignment():
            triggers = [item.trigger for item in request.inputs if item.trigger] or [request.request]
            return [t.trace for t in triggers], {"agent": request.agent_id, "assignment": request.id}
        case Deliver(write=write):
            return [write.trace], {"write": write.id, "kind": write.kind, "source": write.address.source}
    return [], {}


def _outcome(result: object) -> str | None:
    match result:
        case Assessed():
            return result.assessment.decision if result.assessment else "failed" if result.error else "void"
        case AssignmentResult():
            return result.report.kind if result.report else result.ending
    return None
