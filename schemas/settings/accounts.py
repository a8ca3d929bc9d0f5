"""Settings that every Source kind has. A kind's own settings subclass AccountSettings."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator

from schemas.accounts import DEFAULT_ACCOUNT_ID, normalize_account_id
from schemas.policy import AdmissionTable, Guests, Route, SourcePolicy
from schemas.settings.base import Hours, Id, Section
from schemas.settings.ways import InstructionSettings

Language = Literal["en", "zh"]


class ThreadBindingSettings(Section):
    enabled: bool = True
    """False turns off bound routing, redirected answers and the binding commands."""
    ttl_hours: Hours = 24
    """How long a binding lasts. 0 is off."""
    idle_hours: Hours = 0
    """How long a binding lasts with no activity. 0 is off."""
    spawn_subagent_sessions: bool = False
    """Give each accepted request a bound thread, where the place can have one."""


class AdmissionSettings(Section):
    listed_unaddressed: Literal["inferred", "ignore"] = "inferred"
    """The Strength of a listed person's message that does not address the agent."""
    unlisted_addressed: Literal["explicit", "inferred", "ignore"] = "ignore"
    """The Strength of an unlisted person's message that addresses the agent."""
    unlisted_unaddressed: Literal["inferred", "ignore"] = "ignore"
    """The Strength of any other message, and of CI."""


class ContextSettings(Section):
    messages: int = Field(30, ge=0, le=200)
    """How many earlier messages an agent gets with a request. With 0, none is read from the service."""
    max_chars: int = Field(24_000, ge=1_000, le=200_000)
    """Their size together. The opener and the newest are kept."""


class RouteSettings(Section):
    channel: Id
    """The channel or repository. Its threads inherit the route."""
    agent: Id | None = None
    """The agent that works here."""
    repo: Id | None = None
    """The one of `repos` that a request here is about, unless it names another."""
    listen: Literal["addressed", "all"] = "addressed"
    """`all` also reads messages that do not address the agent."""
    admission: AdmissionSettings | None = None
    """Rows of the account's admission table that differ here."""
    guests: Guests | None = None
    """Replaces the account's `guests` here."""
    context: ContextSettings | None = None
    """Keys of the account's `context` that differ here."""
    instructions: InstructionSettings | None = None
    """What an agent is told for work that was asked for here, after all other `instructions`."""


def overlay(under: Any, over: Any) -> Any:
    """Two sections of one type, merged key by key: what `over` sets wins."""
    changes = {}
    for name in over.model_fields_set:
        low, high = getattr(under, name), getattr(over, name)
        changes[name] = overlay(low, high) if isinstance(low, Section) and isinstance(high, Section) else high
    return under.model_copy(update=changes)


class AccountSettings(Section):
    # Without all of these, the keys at a kind's top level are only defaults for its `accounts`.
    credentials: ClassVar[tuple[str, ...]] = ()
    sender_ids: ClassVar[str] = r"\S+"  # what an entry of `allowFrom` must look like to match anybody
    binds_threads: ClassVar[bool] = False
    has_buttons: ClassVar[bool] = False
    keeps_leading_slash: ClassVar[bool] = False  # the service takes such a message for a command of its own

    enabled: bool = True
    """False keeps the account's settings, but neither reads nor writes through it."""
    allow_from: tuple[Id, ...] = ()
    """Who may start work and give commands. An empty list admits nobody."""
    allow_bots: tuple[Id, ...] = ()
    """Bots whose messages may be assessed. They are `inferred` at best."""
    unlisted_reply: str | None = Field(None, min_length=1, max_length=1_000)
    """Said to an unlisted person who addresses the agent, at most once a day. By default they get silence."""
    admission: AdmissionSettings = Field(default_factory=AdmissionSettings)
    guests: Guests | None = None
    """Whether unlisted people's messages start a turn. By default `quiet` in public places, else `wake`."""
    context: ContextSettings = Field(default_factory=ContextSettings)
    routes: tuple[RouteSettings, ...] = ()
    thread_bindings: ThreadBindingSettings = Field(default_factory=ThreadBindingSettings)
    language: Language = "en"
    """The language of Threadwork's own messages to people."""
    accounts: dict[Id, Self] = Field(default_factory=dict)
    """More accounts of this kind. Each takes the keys above as its defaults."""

    @field_validator("accounts")
    @classmethod
    def _distinct(cls, accounts: dict[str, Any]) -> dict[str, Any]:
        names: dict[str, str] = {}
        for name, account in accounts.items():
            if account.accounts:
                raise ValueError(f"the account {name!r} has `accounts` of its own; move them up beside it")
            if (other := names.setdefault(normalize_account_id(name), name)) != name:
                raise ValueError(f"{other!r} and {name!r} are the same account id; rename one")
        return accounts

    def missing_credentials(self) -> list[str]:
        return [name for name in self.credentials if not getattr(self, name)]

    def resolved(self) -> dict[str, Self]:
        """Every account of this kind by its normalised id, with the defaults applied."""
        top = self.model_copy(update={"accounts": {}})
        found = {DEFAULT_ACCOUNT_ID: top} if not self.accounts or not self.missing_credentials() else {}
        return found | {normalize_account_id(name): overlay(top, own) for name, own in self.accounts.items()}

    def routes_in(self, places: Sequence[str]) -> list[RouteSettings]:
        """The widest first, where `places` come narrowest first."""
        return [r for place in reversed(places) for r in self.routes if r.channel.lower() == place.lower()]

    def context_in(self, places: Sequence[str]) -> ContextSettings:
        found = self.context
        for route in self.routes_in(places):
            if route.context:
                found = overlay(found, route.context)
        return found

    def policy(self) -> SourcePolicy:
        def table(settings: AdmissionSettings) -> AdmissionTable:
            return AdmissionTable.model_validate(settings.model_dump())

        routes = (
            Route(
                place=route.channel,
                agent=route.agent,
                repo=route.repo,
                admission=route.admission and table(overlay(self.admission, route.admission)),
                guests=route.guests,
            )
            for route in self.routes
        )
        return SourcePolicy(
            allow_from=tuple(sorted(set(self.allow_from))),
            allow_bots=tuple(sorted(set(self.allow_bots))),
            admission=table(self.admission),
            guests=self.guests,
            routes=tuple(routes),
        )
