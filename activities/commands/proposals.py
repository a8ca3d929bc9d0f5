"""`/accept` and `/decline`, which a proposal's buttons send too."""

from activities.commands import jobs, notes
from activities.commands.asked import Asked, Response
from activities.repositories import title_of
from schemas.phrase import say
from schemas.proposal import AgentProposal
from schemas.settings.repo import own_repo_name
from schemas.ticket import DEAD_PHASES
from store import proposals, tickets
from workflows.rules.gate import usable_repos
from workflows.rules.sight import Viewpoint, is_private, sees_post, sees_ticket
from workflows.rules.thread.targets import Refused


def accept(asked: Asked) -> Response:
    proposal, in_private = _meant(asked)
    settings, repo = asked.settings, proposal.repo
    usable = usable_repos(asked.trigger.actor, proposal.agent, asked.policy)
    if repo in settings.repos and repo not in usable:
        raise Refused(say("repo_unusable", repo=repo, repos=", ".join(usable)))
    if proposal.job:
        response = jobs.make(asked, proposal, proposal.job)
    else:
        title = None if in_private else title_of(repo or own_repo_name(proposal.agent), settings)
        response = notes.keep(asked, proposal.note or "", title)
    proposals.settle(asked.session, proposal, asked.trigger.actor.name)
    return response


def decline(asked: Asked) -> Response:
    proposals.settle(asked.session, _meant(asked)[0], asked.trigger.actor.name)
    return Response(say("proposal_declined"))


def _is_seen(asked: Asked, proposal: AgentProposal) -> bool:
    ticket = tickets.get(asked.session, proposal.ticket_id)
    return sees_post(asked.trigger, proposal.destination, ticket.binding if ticket else None)


def _meant(asked: Asked) -> tuple[AgentProposal, bool]:
    """And whether its Ticket began in private. It can be answered only where that Ticket can be seen."""
    session, wanted = asked.session, asked.argument.strip("` ").lower()
    if not wanted:
        waiting = [it.id for it in proposals.open_of(session, list(asked.ticket_ids)) if _is_seen(asked, it)]
        if len(waiting) > 1:
            raise Refused(say("which_proposal", proposals=", ".join(f"`{it}`" for it in waiting)))
        wanted = "".join(waiting)
    proposal = proposals.get(session, wanted)
    ticket = tickets.get(session, proposal.ticket_id) if proposal else None
    if not (proposal and ticket and sees_ticket(Viewpoint.of(asked.trigger), ticket)):
        raise Refused(say("no_such_proposal"))
    if proposal.settled_by:
        raise Refused(say("proposal_settled", by=proposal.settled_by))
    if ticket.phase in DEAD_PHASES or not proposals.is_open(proposal):
        raise Refused(say("proposal_lapsed"))
    if proposal.agent not in asked.standing.agents:
        raise Refused(say("gate_agent_not_allowed", agent=proposal.agent))
    return proposal, is_private(ticket.request) and ticket.request.places != asked.trigger.places
