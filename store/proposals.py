"""What agents have proposed. A proposal is removed with its Ticket."""

from sqlmodel import Session, col, select

from schemas.base import utcnow
from schemas.proposal import PROPOSAL_LASTS, AgentProposal
from store.db import dump, insert_new
from store.tables import ProposalRow


def add(session: Session, proposal: AgentProposal) -> None:
    insert_new(session, ProposalRow, id=proposal.id, ticket_id=proposal.ticket_id, body=dump(proposal))


def get(session: Session, proposal_id: str) -> AgentProposal | None:
    """No other write changes it until this one ends."""
    row = session.get(ProposalRow, proposal_id, with_for_update=True)
    return AgentProposal.model_validate_json(row.body) if row else None


def is_open(proposal: AgentProposal) -> bool:
    return proposal.settled_by is None and utcnow() - proposal.at < PROPOSAL_LASTS


def open_of(session: Session, ticket_ids: list[str]) -> list[AgentProposal]:
    bodies = session.exec(select(ProposalRow.body).where(col(ProposalRow.ticket_id).in_(ticket_ids)))
    return sorted(filter(is_open, map(AgentProposal.model_validate_json, bodies)), key=lambda it: it.at)


def settle(session: Session, proposal: AgentProposal, by: str) -> None:
    session.get_one(ProposalRow, proposal.id).body = dump(proposal.model_copy(update={"settled_by": by}))
