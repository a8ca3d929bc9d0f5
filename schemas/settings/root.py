"""The whole config, and what is derived from it."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    StringConstraints,
    create_model,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel

from schemas.binding import BindingTerms
from schemas.ids import SourceId, source_id
from schemas.policy import AgentPolicy, Policy, RepoPolicy, Rule
from schemas.settings.accounts import AccountSettings, Language, ThreadBindingSettings, overlay
from schemas.settings.agents import AgentSettings
from schemas.settings.base import Hours, Id, Seconds, Section
from schemas.settings.http import HttpSettings, HttpSourceSettings
from schemas.settings.kinds import built_in_settings
from schemas.settings.limits import LimitSettings
from schemas.settings.policy import PolicySettings
from schemas.settings.repo import MAX_TEAM_REPOS, RepoName, RepoSettings, TeamRepoSettings, own_repo_name
from schemas.settings.schedule import JobSettings, ScheduleSettings
from schemas.settings.temporal import TemporalSettings
from schemas.settings.ways import InstructionSettings

MIN_RECORD_DAYS = 7

AgentId = Annotated[Id, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]


class StoreSettings(Section):
    url: SecretStr | None = None
    """Such as `postgresql://user:password@host/database`. By default a SQLite file in the state directory."""


class SessionSettings(Section):
    thread_bindings: ThreadBindingSettings = Field(default_factory=ThreadBindingSettings)
    max_spawn_depth: int = Field(1, ge=0, le=5)
    """How many levels of children an agent's spawns may have."""
    max_children: int = Field(5, ge=0, le=50)
    """How many unfinished children one Ticket may have."""
    hook_timeout_seconds: float = Field(20, gt=0, le=60)
    """How long one call of a spawn hook may take."""
    status_after_seconds: Seconds = 4
    """How long a turn runs before it gets a status message."""


class CleanupSettings(Section):
    after_hours: Hours = 168
    """How long after its end a Ticket's directory is removed and its workflow closes."""
    idle_ticket_hours: Hours = 14 * 24
    """How long an open Ticket may be idle before it ends."""
    idle_thread_hours: Hours = 24
    """How long a Thread with nothing live keeps its workflow."""
    check_seconds: Seconds = 5
    """How often a worker looks for workflows that were terminated or cancelled."""
    record_days: int = Field(90, ge=0, le=36_500)
    """How long the record of messages and closed Tickets is kept. 0 is for ever; otherwise at least 7."""

    @field_validator("record_days")
    @classmethod
    def _outlasts_windows(cls, days: int) -> int:
        if 0 < days < MIN_RECORD_DAYS:
            raise ValueError(f"rate limits count on the last {MIN_RECORD_DAYS} days; keep at least that many")
        return days


class CatchUpSettings(Section):
    max_age_hours: Hours = 24
    """Older requests are not run; they get a notice that offers to. 0 is no limit."""


class _CoreChannels(Section):
    """The kinds whose settings the core itself reads."""

    http: HttpSourceSettings = Field(default_factory=HttpSourceSettings)
    schedule: ScheduleSettings | None = None


if TYPE_CHECKING:
    ChannelsSettings = _CoreChannels
else:
    ChannelsSettings = create_model(
        "ChannelsSettings",
        __base__=_CoreChannels,
        __doc__="Sources by kind. The config loader adds a field for each plugin's kind.",
        **{kind: (section | None, None) for kind, section in built_in_settings().items()},
    )


def _default_agents() -> dict[str, AgentSettings]:
    return {"main": AgentSettings.model_validate({"executor": "command", "command": ["sh"]})}


class Settings(Section):
    model_config = ConfigDict(ignored_types=(cached_property,))

    temporal: TemporalSettings = Field(default_factory=TemporalSettings)
    http: HttpSettings = Field(default_factory=HttpSettings)
    store: StoreSettings = Field(default_factory=StoreSettings)
    policy: PolicySettings = Field(default_factory=PolicySettings)
    agents: dict[AgentId, AgentSettings] = Field(
        default_factory=_default_agents, min_length=1, max_length=100
    )
    """The first is the default."""
    instructions: InstructionSettings | None = None
    """What every `acp` and `builtin` agent is told. The agent's, the repository's and the route's follow."""
    skills: tuple[Id, ...] = ()
    """Folders on the worker, from the config's: each is a skill, with a `SKILL.md`, or holds skills."""
    repos: dict[RepoName, TeamRepoSettings] = Field(default_factory=dict, max_length=MAX_TEAM_REPOS)
    """The team's repositories, by a short name. Any agent can work in any of them."""
    session: SessionSettings = Field(default_factory=SessionSettings)
    limits: LimitSettings = Field(default_factory=LimitSettings)
    cleanup: CleanupSettings = Field(default_factory=CleanupSettings)
    catch_up: CatchUpSettings = Field(default_factory=CatchUpSettings)
    channels: ChannelsSettings = Field(default_factory=ChannelsSettings)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for source, account in self.accounts.items():
            if missing := account.missing_credentials():
                key = f"{self.key_of(source)}.{to_camel(missing[0])}"
                raise ValueError(f"{key} is missing; set it, or set `enabled: false` there")
        for name, job in self.jobs.items():
            if (source := job.answer_on.source_id) not in self.accounts:
                key = f"channels.schedule.jobs.{name}.answerOn"
                raise ValueError(f"{key} names an account that is off; configure {self.key_of(source)}")
        ours = {int(self.temporal.address.rpartition(":")[2]), self.http.port}
        for name, agent in self.agents.items():
            if taken := ours.intersection(agent.host_ports):
                raise ValueError(
                    f"agents.{name}.hostPorts has {min(taken)}, the port of Temporal or the gateway, "
                    "through which an agent could forge requests; remove it"
                )
        for key, name in self._agent_references():
            if name not in self.agents:
                raise ValueError(f"{key} names the agent {name!r}; the agents are {', '.join(self.agents)}")
        for key, name in self._repo_references():
            if name not in self.repos:
                raise ValueError(f"{key} names {name!r}; `repos` has {', '.join(self.repos) or 'nothing'}")
        if len({name.lower() for name in self.repos}) < len(self.repos):
            raise ValueError("two names in `repos` differ only in case; rename one")
        if len({repo.url for repo in self.repos.values()}) < len(self.repos):
            raise ValueError("two entries of `repos` have the same `url`; remove one")
        return self

    def _repo_references(self) -> Iterator[tuple[str, str]]:
        for name, agent in self.agents.items():
            yield from ((f"agents.{name}.repos", repo) for repo in agent.repos or ())
        for source, part in self.current_policy.sources.items():
            yield from ((f"{self.key_of(source)}.routes", route.repo) for route in part.routes if route.repo)

    def _agent_references(self) -> Iterator[tuple[str, str]]:
        yield from (("policy.rules", rule.agent) for rule in self.policy.rules if rule.agent)
        yield from (
            (f"channels.schedule.jobs.{name}", job.agent) for name, job in self.jobs.items() if job.agent
        )
        for name, agent in self.agents.items():
            yield from ((f"agents.{name}.allowAgents", other) for other in agent.allow_agents if other != "*")
        for source, part in self.current_policy.sources.items():
            yield from (
                (f"{self.key_of(source)}.routes", route.agent) for route in part.routes if route.agent
            )

    @staticmethod
    def key_of(source: SourceId) -> str:
        """Where an account's keys go in the config."""
        kind, account = source.split(":")
        return f"channels.{kind}" if account == "default" else f"channels.{kind}.accounts.{account}"

    @cached_property
    def accounts(self) -> dict[SourceId, AccountSettings]:
        """The accounts that are on, each with its inherited keys."""
        return {
            source_id(kind, name): account
            for kind, section in self.channels
            if section is not None
            for name, account in section.resolved().items()
            if account.enabled
        }

    @property
    def every_repo(self) -> dict[str, RepoSettings]:
        """`repos`, and each agent's own `repo`."""
        own = {own_repo_name(name): agent.repo for name, agent in self.agents.items() if agent.repo}
        return {**self.repos, **own}

    @property
    def jobs(self) -> dict[str, JobSettings]:
        """The scheduled jobs that are on."""
        schedule = self.channels.schedule
        return schedule.jobs if schedule and schedule.enabled else {}

    @cached_property
    def current_policy(self) -> Policy:
        """The Policy that this config describes. The one in force is the store's."""
        return Policy(
            accept_mode=self.policy.accept_mode,
            rules=tuple(Rule.model_validate(rule.model_dump()) for rule in self.policy.rules),
            agents=tuple(
                AgentPolicy(
                    id=name, allow_from=agent.allow_from, allow_agents=agent.allow_agents, repos=agent.repos
                )
                for name, agent in self.agents.items()
            ),
            repos=tuple(RepoPolicy(id=name, allow_from=repo.allow_from) for name, repo in self.repos.items()),
            sources={source: account.policy() for source, account in self.accounts.items()},
        )

    def binding_terms(self, source: SourceId) -> BindingTerms | None:
        """None where the Source has no threads to bind."""
        account = self.accounts.get(source)
        if account is None or not account.binds_threads:
            return None
        merged = overlay(self.session.thread_bindings, account.thread_bindings)
        return BindingTerms.model_validate(merged.model_dump())

    def language(self, source: SourceId) -> Language:
        return self.accounts[source].language if source in self.accounts else "en"

    @cached_property
    def secrets(self) -> frozenset[str]:
        return frozenset(_secrets_in(self))


def _secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel):
        yield from _secrets_in(tuple(part for _, part in value))
    elif isinstance(value, dict | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _secrets_in(item)
