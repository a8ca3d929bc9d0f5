"""Draws the state diagrams of docs/explanation/model.md from the transition tables. `make docs` runs it."""

import re
from pathlib import Path

from workflows.rules.lifecycles import ASSIGNMENT, MANDATE, TICKET

PAGE = Path(__file__).parents[2] / "docs" / "explanation" / "model.md"
TABLES = {
    "mandate": MANDATE,
    "ticket": {
        phase: {event: to for event, to in moves.items() if event != "stop" or phase == "working"}
        for phase, moves in TICKET.items()
    },
    "assignment": {
        state: {f"{event} ({ending})" if ending else event: to for event, (to, ending) in moves.items()}
        for state, moves in ASSIGNMENT.items()
    },
}


def diagram(table):
    lines = [f"[*] --> {next(iter(table))}"]
    for state, moves in table.items():
        for to in dict.fromkeys(moves.values()):
            events = ", ".join(event for event in moves if moves[event] == to).replace("_", " ")
            lines.append(f"{state} --> {to}: {events}")
    return (
        "```mermaid\nstateDiagram-v2\n    direction LR\n"
        + "".join(f"    {line}\n" for line in lines)
        + "```\n"
    )


def redrawn(page):
    def redraw(match):
        return f"<!-- {match[1]} -->\n{diagram(TABLES[match[1]])}<!-- end -->"

    return re.sub(rf"<!-- ({'|'.join(TABLES)}) -->.*?<!-- end -->", redraw, page, flags=re.DOTALL)


if __name__ == "__main__":
    PAGE.write_text(redrawn(PAGE.read_text()))
