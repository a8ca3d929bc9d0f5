"""Which repository a request is about."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from schemas.mandate import NO_REPO, Mandate
from schemas.phrase import Phrase, say
from schemas.policy import Policy
from schemas.settings.repo import full_name, own_repo_name
from schemas.settings.root import Settings
from schemas.trigger import Trigger
from workflows.rules.gate import routed_repo, usable_repos

_WORD = re.compile(r"[\w.:@/-]+", re.ASCII)
_LINK = re.compile(r"(?:\w+://|[\w.-]+@)[^/:]+(?::\d+)?[/:](.*)", re.ASCII)


class Choice(NamedTuple):
    repo: str | None = None  # None: there is none to have
    among: tuple[str, ...] = ()  # a person has to pick one of these
    refusal: Phrase | None = None
    lacking: str | None = None  # the request is about this one, of which it gets no checkout


def choose(
    request: Trigger,
    later: Sequence[Trigger],
    suggested: str | None,
    mandate: Mandate,
    agent: str,
    policy: Policy,
    settings: Settings,
) -> Choice:
    """`later` has what people with authority wrote since. Each clue narrows what the one before it left."""
    own, repos = own_repo_name(agent), settings.every_repo
    usable = [name for name in usable_repos(mandate.sender, agent, policy) if name in repos]
    # Nobody is waiting on a scheduled job, a rule's work or a child, and its agent can add a checkout.
    can_ask = request.by_person and mandate.strength == "explicit"
    texts = [trigger.text for trigger in (request, *later)]
    options = [option.lower() for trigger in (request, *later) if (option := trigger.option("repo"))]
    if settings.repos and options:
        option = options[-1]
        spellings = {full_name(repos[name].url): name for name in usable}
        if found := (spellings | {name.lower(): name for name in (*usable, NO_REPO)}).get(option):
            return Choice(found)
        refusal = say("repo_unusable", repo=option, repos=", ".join((*usable, NO_REPO)))
        return Choice(among=tuple(usable) if can_ask else (), refusal=refusal)
    names = {name: full_name(repos[name].url) for name in (*usable, own) if name in repos}
    made_on = request.places[-1:] if request.source.startswith("github:") else ()
    named = _named("\n".join(texts), [full_name(repo.url) for repo in repos.values()])
    # A child's Mandate starts as its parent's, whose choice has already weighed the route.
    inherited = (own, mandate.repo) if request.parent else (routed_repo(request, policy), own)
    left = list(names)
    clues: list[Sequence[str | None]] = [_called(names, made_on), _called(names, named)]
    for clue in (*clues, *([it] for it in (*inherited, suggested))):
        left = [name for name in left if name in clue] or left
    lacking = next((it for it in (*made_on, *named) if it not in names.values()), None)
    pointed_at = {*_called(names, (*made_on, *named)), *inherited} & set(left)
    if left and not pointed_at and NO_REPO in (suggested, *inherited):
        return Choice(NO_REPO, lacking=lacking)
    if len(left) < 2:
        return Choice(next(iter(left), None), lacking=lacking)
    return Choice(among=tuple(left), lacking=lacking) if can_ask else Choice(NO_REPO, lacking=lacking)


def _called(names: Mapping[str, str], full_names: Collection[str]) -> list[str]:
    return [name for name, full in names.items() if full in full_names]


def _named(text: str, known: Iterable[str]) -> list[str]:
    """The full names in it. Of unknown ones only the team's own count, or `and/or` would be a repository."""
    known = set(known)
    owners, found = {name.partition("/")[0] for name in known}, []
    for word in _WORD.findall(text.lower()):
        link = _LINK.fullmatch(word)
        parts = [it.rstrip(".:").removesuffix(".git") for it in (link[1] if link else word).split("/")]
        pairs = ["/".join(pair) for pair in pairwise(parts)]
        if link or "." in parts[0]:  # after a host, the owner may be a group within a group
            found += [pair for pair in pairs if pair in known][:1]
        # Outside a link, a longer path is a file's.
        if (link or len(parts) == 2) and pairs and parts[0] in owners and parts[1]:
            found.append(pairs[0])
    return list(dict.fromkeys(found))
