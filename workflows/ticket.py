"""The Ticket workflow. Its rules are in `workflows.rules.ticket`."""

from collections.abc import Sequence
from functools import partial

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from schemas.ids import TICKET_WORKFLOW
from schemas.permission import RULING_UPDATE, Ruling, RulingQuestion
from schemas.runs import TicketRun
from schemas.spawn import SPAWN_VERDICT_UPDATE, SpawnQuestion, SpawnVerdict
from schemas.ticket import TicketTerms
from workflows import display, mail
from workflows.calls import perform
from workflows.rules.ticket import children, permissions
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
        self._runner.post(partial(mail.read, mail.TICKET_SIGNALS, name, args))

    @workflow.update(
        name=SPAWN_VERDICT_UPDATE,
        description="Waits until a spawn of the running turn has started or been refused",
        unfinished_policy=workflow.HandlerUnfinishedPolicy.ABANDON,  # its turn is cut off with it
    )
    async def spawn_verdict(self, question: SpawnQuestion) -> SpawnVerdict | None:
        await workflow.wait_condition(lambda: children.verdict_for(self._run, question) is not None)
        return children.verdict_for(self._run, question)

    @spawn_verdict.validator
    def _gives_verdicts(self, question: SpawnQuestion) -> None:
        if not children.gives_verdicts(self._run):
            raise ApplicationError("This run began under the first rules, which keep no verdicts.")

    @workflow.update(
        name=RULING_UPDATE,
        description="Waits until a person answers the running turn's request for permission, or the turn ends",
        unfinished_policy=workflow.HandlerUnfinishedPolicy.ABANDON,
    )
    async def ruling(self, question: RulingQuestion) -> Ruling | None:
        await workflow.wait_condition(lambda: permissions.is_settled(self._run, question))
        return permissions.ruling_for(self._run, question)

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
