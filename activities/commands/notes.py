"""`/remember`, `/memory` and `/forget`."""

from collections.abc import Sequence

from sqlmodel import Session

from activities.commands.asked import Asked, Response
from activities.repositories import title_for, title_of
from schemas.calls import RunAssignment
from schemas.firing import SCHEDULE_SOURCE
from schemas.ids import scoped
from schemas.mandate import Mandate
from schemas.memory import MAX_NOTE_CHARS, MAX_NOTES, Note, repo_scope, scopes_of
from schemas.phrase import Phrase, say
from schemas.settings.root import Settings
from store import memory, tickets
from workflows.rules.gate import usable_repos
from workflows.rules.repositories import choose
from workflows.rules.sight import audience_of
from workflows.rules.thread.targets import Refused


def remember(asked: Asked) -> Response:
    repos = _repos(asked)
    return keep(asked, asked.trigger.text, repos[0] if len(repos) == 1 else None)


def keep(asked: Asked, text: str, repo: str | None) -> Response:
    """What is said in private stays there, even if it is about a repository."""
    trigger, text = asked.trigger, " ".join(text.split())
    if not text:
        raise Refused(say("usage_remember"))
    if len(text) > MAX_NOTE_CHARS:
        raise Refused(say("note_too_long", limit=MAX_NOTE_CHARS))
    shared = asked.open_place or repo == trigger.places[-1].lower()  # or it was said in that very repository
    here = scoped(trigger.source, audience_of(trigger))
    note = memory.remember(asked.session, repo_scope(repo) if repo and shared else here, text, trigger)
    if note is None:
        raise Refused(say("memory_full", limit=MAX_NOTES))
    key = "remembered_for_repo" if note.repo else "remembered_privately" if repo else "remembered_here"
    return Response(say(key, number=note.number, repo=note.repo or ""))


def show(asked: Asked) -> Response:
    found = _notes(asked)
    return Response(say("memory"), _lines(found)) if found else Response(say("memory_empty"))


def forget(asked: Asked) -> Response:
    wanted = asked.argument.strip("[]# ")
    if not wanted:
        raise Refused(say("usage_forget"))
    notes = _notes(asked)
    found = [
        note
        for note in notes
        if (str(note.number) == wanted if wanted.isdecimal() else wanted.casefold() in note.text.casefold())
    ]
    if not found:
        raise Refused(say("no_such_note", target=wanted))
    if len(found) > 1:
        raise Refused(say("which_note"), _lines(found))
    memory.forget(asked.session, found[0].number)
    return Response(say("note_forgotten", text=found[0].text))


def notes_for(session: Session, request: RunAssignment, settings: Settings) -> list[str]:
    """Those of a Ticket's repository, and of where it was asked for. A job in the config has its channel's."""
    mandate, repo = request.mandate, title_for(request.mandate, request.agent_id, settings)
    scopes = scopes_of(mandate.source, mandate.places, [repo] if repo else [])
    if mandate.source == SCHEDULE_SOURCE:
        scopes.append(request.request.reply_to.destination)
    return [note.text for note in memory.notes(session, scopes)]


def _notes(asked: Asked) -> list[Note]:
    trigger = asked.trigger
    return memory.notes(asked.session, scopes_of(trigger.source, trigger.places, _repos(asked)))


def _lines(notes: Sequence[Note]) -> list[Phrase]:
    return [
        say(
            "memory_line_repo" if note.repo else "memory_line",
            number=note.number,
            text=note.text,
            by=note.sender_name,
            repo=note.repo or "",
        )
        for note in notes
    ]


def _repos(asked: Asked) -> list[str]:
    """That of the Ticket here, or else those that a request here might get."""
    trigger, standing, settings = asked.trigger, asked.standing, asked.settings
    ticket = next(filter(None, (tickets.get(asked.session, it) for it in asked.ticket_ids[:1])), None)
    if ticket and not trigger.option("repo"):
        mandate, agent = ticket.mandate, ticket.agent.id
        usable = usable_repos(trigger.actor, agent, asked.policy)
        if agent in standing.agents and (mandate.repo not in settings.repos or mandate.repo in usable):
            return list(filter(None, [title_for(mandate, agent, settings)]))
    if standing.agent not in standing.agents:
        return []
    mandate = Mandate(
        policy_version=standing.policy_version,
        scope="",
        strength="explicit",
        sender=trigger.actor,
        source=trigger.source,
        via=trigger.via,
        trigger_id=trigger.id,
        addressed=True,
        granted_at=trigger.at,
    )
    request = trigger.model_copy(update={"text": ""})
    choice = choose(request, (), None, mandate, standing.agent, asked.policy, settings)
    if choice.refusal:
        raise Refused(choice.refusal)
    return list(filter(None, (title_of(name, settings) for name in choice.among or (choice.repo,))))
