"""`report` and `ask`. They only take note: the Ticket hears of it when the turn ends."""

from activities.progress import Progress
from activities.tools.arguments import AskArguments, ReportArguments
from schemas.report import Attention, Report


class Reports:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._report: Report | None = None

    @property
    def made(self) -> bool:
        return self._report is not None

    async def report(self, arguments: ReportArguments) -> str:
        if arguments.kind == "progress":
            self._progress.set(arguments.text)
            return "Shown."
        if arguments.kind == "waiting" and self._report and self._report.attention:
            return "Your question stands. End your turn now."
        self._report = Report(kind=arguments.kind, text=arguments.text)
        return "Recorded. End your turn now."

    async def ask(self, arguments: AskArguments) -> str:
        attention = Attention(question=arguments.question, choices=arguments.choices)
        self._report = Report(kind="waiting", text=arguments.question, attention=attention)
        return "It is posted when you end your turn. End it now; the answer will be your next message."

    def final(self, said: Report | None) -> Report | None:
        if self._report is None or (said and said.kind != "ready"):
            return said  # if it did report, it crashed afterwards or is waiting for a permission
        if said and not self._report.text:
            return self._report.model_copy(update={"text": said.text, "in_passing": said.in_passing})
        return self._report
