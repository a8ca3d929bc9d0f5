"""The Thread workflow. Its rules are in `workflows.rules.thread`."""

from collections.abc import Sequence
from functools import partial

from temporalio import workflow
from temporalio.common import RawValue

from schemas.ids import THREAD_WORKFLOW
from schemas.runs import ThreadRun
from schemas.ticket import TicketTerms
from workflows import display, mail
from workflows.calls import perform
from workflows.rules.thread.machine import ThreadMachine
from workflows.runner import Runner


@workflow.defn(name=THREAD_WORKFLOW)
class ThreadWorkflow:
    @workflow.init
    def __init__(self, run: ThreadRun) -> None:
        self._run = run
        self._runner = Runner(
            ThreadMachine(run, workflow.now(), workflow.info().run_id),
            run,
            perform=lambda effects: perform(effects, self._terms.heartbeat_seconds),
            after_step=lambda: workflow.set_current_details(display.thread_details(run)),
            history_limit=lambda: self._terms.history_events,
        )

    @property
    def _terms(self) -> TicketTerms:
        return self._run.terms.ticket if self._run.terms else TicketTerms()

    @workflow.run
    async def run(self, run: ThreadRun) -> None:
        await self._runner.run()

    @workflow.signal(dynamic=True)
    def receive(self, name: str, args: Sequence[RawValue]) -> None:
        self._runner.post(partial(mail.read, mail.THREAD_SIGNALS, name, args))

    @workflow.query(description="The Thread's whole state")
    def state(self) -> ThreadRun:
        return self._run
