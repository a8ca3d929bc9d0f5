"""The Ticket workflow. Its rules are in `workflows.rules.ticket`."""

from collections.abc import Sequence

from temporalio import workflow
from temporalio.common import RawValue

from schemas.ids import TICKET_WORKFLOW
from schemas.runs import TicketRun
from schemas.signals import Stop
from schemas.ticket import TicketTerms
from workflows import display, mail
from workflows.calls import perform
from workflows.rules.ticket.machine import TicketMachine
from workflows.runner import Runner


@workflow.defn(name=TICKET_WORKFLOW)
class TicketWorkflow:
    @workflow.init
    def __init__(self, run: TicketRun) -> None:
        self._run = run
        self._runner = Runner(
            TicketMachine(run, workflow.now()),
            run,
            perform=lambda effects: perform(effects, self._terms.heartbeat_seconds),
            after_step=self._show,
            history_limit=lambda: self._terms.history_events,
        )

    @property
    def _terms(self) -> TicketTerms:
        return self._run.ticket.terms if self._run.ticket else TicketTerms()

    @workflow.run
    async def run(self, run: TicketRun) -> None:
        await self._runner.run()

    @workflow.signal(dynamic=True, description="`stop` stops this Ticket for good. It needs no input.")
    def receive(self, name: str, args: Sequence[RawValue]) -> None:
        if name == "stop":
            # Whatever came with it. A named handler would fail, or drop the signal, on arguments it cannot take.
            self._runner.post(mail.read(mail.TICKET_SIGNALS, name, args) or [Stop()])
        else:
            self._runner.post(mail.read(mail.TICKET_SIGNALS, name, args))

    @workflow.query(description="The Ticket's whole state")
    def state(self) -> TicketRun:
        return self._run

    def _show(self) -> None:
        if ticket := self._run.ticket:
            workflow.set_current_details(display.ticket_details(ticket))
            shown = workflow.info().typed_search_attributes
            changed = [
                pair for pair in display.ticket_attributes(ticket) if shown.get(pair.key) != pair.value
            ]
            if changed:
                workflow.upsert_search_attributes([pair.key.value_set(pair.value) for pair in changed])
