"""Threadwork's own metrics. Every attribute has few values, and none is anybody's words."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime

from opentelemetry.metrics import CallbackOptions, Histogram, Meter, Observation
from sqlmodel import Session

from schemas.base import utcnow
from schemas.calls import Deliver, RecordThread, RecordTicket, RunAssignment
from schemas.deployment import Deployment
from schemas.ids import source_of
from schemas.trigger import Trigger
from schemas.write import Write
from store import assignments, leases, ledger, measures
from store.db import Store, StoreUnavailable

MAX_PENDING_READS = 1_000  # past this, measurements are dropped
SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, 900, 3600)


class Metrics:
    def __init__(self, meter: Meter, store: Store, deployment: Deployment) -> None:
        def seconds(name: str, description: str) -> Histogram:
            return meter.create_histogram(name, "s", description, explicit_bucket_boundaries_advisory=SECONDS)

        self._store, self._accounts = store, deployment.settings.accounts
        self._reads: set[asyncio.Task[None]] = set()
        self._lag = seconds("threadwork.source.lag", "From an event until Temporal has its Trigger")
        self._to_receipt = seconds("threadwork.time_to_receipt", "From a message to its receipt")
        self._to_answer = seconds("threadwork.time_to_answer", "From a message to a write that answers it")
        counter = meter.create_counter
        self._dispositions = counter("threadwork.dispositions", "{disposition}", "What became of Triggers")
        self._failures = counter("threadwork.delivery.failures", "{failure}", "Deliveries that failed")
        self._tokens = counter("threadwork.tokens", "{token}", "Tokens, as agents report them")
        gauge = meter.create_observable_gauge
        gauge("threadwork.queue.depth", [self._depths], "{item}", "Unfinished Assignments and writes")
        gauge("threadwork.source.up", [self._sources], "", "1 while a gateway reads the account")

    def received(self, triggers: Sequence[Trigger]) -> None:
        for trigger in triggers:
            self._lag.record(_between(trigger.at, utcnow()), {"source": trigger.source})

    @contextmanager
    def measuring(self, request: object) -> Iterator[None]:
        """Around an activity."""
        try:
            yield
        except Exception:
            if isinstance(request, Deliver):
                self._failures.add(1, {"source": request.write.address.source, "final": False})
            raise
        else:
            if isinstance(request, Deliver):
                self._later(lambda session: self._delivered(session, request.write))
            elif isinstance(request, RecordThread | RecordTicket):
                for item in request.dispositions:
                    about = {"source": source_of(item.trigger_id), "reason": item.reason.key}
                    self._dispositions.add(1, about | {"disposition": item.kind})
        finally:
            if isinstance(request, RunAssignment):  # a turn that was stopped has spent tokens too
                self._later(lambda session: self._spent(session, request))

    async def aclose(self) -> None:
        await asyncio.gather(*self._reads)

    def _later(self, measure: Callable[[Session], None]) -> None:
        """Apart from the activity, which is not to wait for a measurement, or fail with one."""

        async def read() -> None:
            with suppress(StoreUnavailable):
                await self._store.read(measure)

        if len(self._reads) < MAX_PENDING_READS:
            task = asyncio.create_task(read())
            self._reads.add(task)
            task.add_done_callback(self._reads.discard)

    def _delivered(self, session: Session, write: Write) -> None:
        row, source = ledger.get(session, write.id), write.address.source
        if row is None or row.finished_at is None:
            return
        if row.status == "delivered" and write.sign in (None, "waiting"):  # the others end a wait
            histogram = self._to_receipt if write.kind == "receipt" else self._to_answer
            for asked in measures.asked_at(session, write):
                histogram.record(_between(asked, row.finished_at), {"source": source, "kind": write.kind})
        elif row.status == "undelivered" or (write.kind == "receipt" and row.error):
            self._failures.add(1, {"source": source, "final": True})

    def _spent(self, session: Session, request: RunAssignment) -> None:
        if row := assignments.get(session, request.id):
            self._tokens.add(row.input_tokens, {"agent": request.agent_id, "direction": "input"})
            self._tokens.add(row.output_tokens, {"agent": request.agent_id, "direction": "output"})

    def _depths(self, _options: CallbackOptions) -> Iterator[Observation]:
        with suppress(StoreUnavailable):
            for queue, depth in self._store.read_now(measures.queue_depths).items():
                yield Observation(depth, {"queue": queue})

    def _sources(self, _options: CallbackOptions) -> Iterator[Observation]:
        with suppress(StoreUnavailable):
            for source in self._accounts:
                if lease := self._store.read_now(leases.get, source):
                    yield Observation(int(lease.up and lease.expires_at > utcnow()), {"source": source})


def _between(start: datetime, end: datetime) -> float:
    return max(0, (end - start).total_seconds())  # a Source's clock can be ahead of ours
