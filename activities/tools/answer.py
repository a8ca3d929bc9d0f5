"""What tools add to a turn's answer, so that one place gets one post."""

from activities.tools.link import TicketLink
from schemas.ids import digest
from schemas.report import Report
from schemas.signals import Post


class Answer:
    def __init__(self, link: TicketLink) -> None:
        self._link, self.address = link, link.request.address
        self._given: list[str] = []

    def give(self, text: str) -> None:
        self._given.append(text)

    def added_to(self, report: Report | None) -> Report | None:
        if not self._given:
            return report
        report = report or Report(kind="ready")
        text = _joined(*self._given, "" if report.in_passing else report.text)
        if report.kind in ("ready", "dropped"):
            return Report(kind="ready" if text else "dropped", text=text)
        return report.model_copy(update={"text": text})

    async def post_now(self) -> None:
        text, self._given = _joined(*self._given), []
        if text:
            request = self._link.request
            await self._link.post(Post(assignment=request.number, id=digest(request.id, text), text=text))


def _joined(*texts: str) -> str:
    """One that a later one repeats is left out."""
    kept = [text for at, text in enumerate(texts) if not any(text in later for later in texts[at + 1 :])]
    return "\n\n".join(filter(None, kept))
