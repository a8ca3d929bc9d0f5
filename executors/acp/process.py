"""One running ACP agent, which holds one agent session."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, cast

import acp
from acp import schema
from acp.client.connection import ClientSideConnection
from pydantic import ValidationError

from executors.acp.dialects import Dialect, dialect_of
from executors.acp.listener import AGENT_ERROR, CHECK_MODEL, Hearing, Listener
from executors.acp.models import ModelChoice
from executors.acp.overflow import SessionFull
from executors.acp.servers import McpServer, http_server, teams_servers
from executors.acp.steering import Steerer, is_offered
from executors.directory import TicketDirectory
from executors.errors import TurnFailed
from executors.tools.access import SERVER_NAME, ToolAccess
from executors.trees import Launch, Tree
from executors.turn_setup import TurnSetup
from schemas.report import Usage
from schemas.turn import TurnResult

START_TIMEOUT_SECONDS = 180
EXIT_GRACE_SECONDS = 2

_AUTH_REQUIRED = acp.RequestError.auth_required().code
# With no place for its warnings, Codex puts them in its answer.
_CAPABILITIES = schema.ClientCapabilities(
    session=schema.ClientSessionCapabilities(notices=schema.NoticeCapabilities())
)


class AgentCrashed(TurnFailed):
    """Its process went away."""


class AgentProcess:
    def __init__(
        self, tree: Tree, launch: Launch, access: ToolAccess, revoke: Callable[[ToolAccess], None]
    ) -> None:
        self.tree, self.launch, self.access = tree, launch, access
        self._revoke = revoke
        tree.limit_lines()
        self.has_tools = self._steerable = False
        self.session_id = ""
        self.dialect = Dialect()
        self._listener = Listener(lambda session_id: self._agent.cancel(session_id))
        # We announce no file or terminal capability, so the rest of `Client` is never called.
        self._agent: ClientSideConnection = acp.connect_to_agent(
            cast(acp.Client, self._listener),
            tree.stdin,
            tree.stdout,
            use_unstable_protocol=True,  # or each `auth/status_update` is logged as an error
        )
        self._login_hint = ""
        self._meta: dict[str, Any] = {}
        self._servers: list[McpServer] = []
        self._models = ModelChoice(self._agent)

    async def open_session(self, setup: TurnSetup, earlier: str | None) -> None:
        """Continue the `earlier` agent session if the agent can, and otherwise start one."""
        async with self._explained(setup, START_TIMEOUT_SECONDS):
            hello = await self._agent.initialize(acp.PROTOCOL_VERSION, _CAPABILITIES)
            self.dialect = dialect_of(hello.agent_info)
            rules = setup.agent.permission_rules
            self._meta = self.dialect.session_meta(rules)
            self._login_hint = "; ".join(way.description or way.name for way in hello.auth_methods or ())
            self._steerable = is_offered(hello)
            offers = hello.agent_capabilities or schema.AgentCapabilities()
            self.has_tools = bool(offers.mcp_capabilities and offers.mcp_capabilities.http)
            self._servers = list(teams_servers(setup.agent, self.tree, self.has_tools))
            await self._log_in()
            if earlier and await self._continue(earlier, offers):
                self.session_id = earlier
            else:
                session = await self._agent.new_session(**self._setting())
                self.session_id = session.session_id
                self._models.offered(session.config_options)
            await self._models.choose(setup, self.session_id, setup.model)
            if mode := setup.agent.session_mode or self.dialect.modes.get(rules.stance):
                await self._set_mode(setup, mode)

    async def use_model(self, setup: TurnSetup, model: str | None) -> None:
        async with self._explained(setup, START_TIMEOUT_SECONDS):
            await self._models.choose(setup, self.session_id, model)

    async def prompt(self, setup: TurnSetup, text: str, briefed: bool) -> TurnResult:
        hearing = Hearing(setup, self.session_id, briefed, list(self.access.tools), self.dialect)
        self._listener.hearing = hearing
        try:
            steering = setup.host.steering if self._steerable else None
            steerer = Steerer(steering, hearing, self.dialect, self._agent.ext_method)
            async with steerer.during_prompt(), self._explained(setup):
                block = schema.TextContentBlock(type="text", text=text)
                response = await self._agent.prompt(self.session_id, [block])
                steerer.ran_to_its_end = response.stop_reason == "end_turn"
        finally:
            self._listener.hearing = None
            cost = _turn_cost(setup.directory, self.session_id, hearing.session_cost_usd)
            if cost is not None:  # tokens come only with the response, which a failed or stopped turn lacks
                setup.host.spent(Usage(cost_usd=cost))
        if hearing.found_no_room(response.stop_reason):
            raise SessionFull(hearing.said)
        usage = _usage(response.usage, cost, self.dialect)
        return TurnResult(report=hearing.report(response.stop_reason), usage=usage)

    async def retire(self) -> None:
        """Give it a moment to save its session. `kill` must follow."""
        self.tree.stdin.close()
        await self.tree.wait(EXIT_GRACE_SECONDS)

    async def kill(self) -> None:
        self._revoke(self.access)
        await self.tree.kill()
        with suppress(ConnectionError):
            await self._agent.close()

    async def _log_in(self) -> None:
        """In each new process, since an agent may have saved a key that has been replaced since."""
        if login := self.dialect.login(self.tree.environment):
            await self._agent.authenticate(login.way, **login.meta)

    async def _set_mode(self, setup: TurnSetup, mode: str) -> None:
        try:
            await self._agent.set_session_mode(session_id=self.session_id, mode_id=mode)
        except acp.RequestError as error:
            raise TurnFailed(
                f"The agent refused the mode `{mode}` ({error}). Correct `{setup.key('sessionMode')}`, or remove it."
            ) from None

    def _setting(self) -> dict[str, Any]:
        """The same for a new session and a continued one, since an agent does not keep its MCP servers."""
        ours = http_server(SERVER_NAME, self.access.url, {"Authorization": f"Bearer {self.access.token}"})
        servers = [ours, *self._servers] if self.has_tools else self._servers
        return {"cwd": str(self.launch.directory.work), "mcp_servers": servers, **self._meta}

    async def _continue(self, session_id: str, offers: schema.AgentCapabilities) -> bool:
        session: schema.ResumeSessionResponse | schema.LoadSessionResponse
        try:
            if offers.session_capabilities and offers.session_capabilities.resume:
                session = await self._agent.resume_session(session_id=session_id, **self._setting())
            elif offers.load_session:
                session = await self._agent.load_session(session_id=session_id, **self._setting())
            else:
                return False
        except acp.RequestError as error:
            if error.code == _AUTH_REQUIRED:
                raise
            return False
        self._models.offered(session.config_options)
        return True

    @asynccontextmanager
    async def _explained(self, setup: TurnSetup, seconds: float | None = None) -> AsyncIterator[None]:
        """Turns each way in which a call can go wrong into its cause and its fix."""
        check = f"Check that `{setup.key('command')}` starts an Agent Client Protocol agent."
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            raise TurnFailed(
                f"The agent did not start within {seconds} seconds. {check}{self.tree.last_words()}"
            ) from None
        except ValidationError:
            raise TurnFailed(f"The agent's answer does not follow the protocol. {check}") from None
        except ConnectionError:
            await self.tree.wait(EXIT_GRACE_SECONDS)
            await self.tree.kill()
            fix = "Try again to continue where it left off." if self.session_id else check
            raise AgentCrashed(
                f"The agent {self.tree.how_it_ended()}. {fix}{self.tree.last_words()}"
            ) from None
        except acp.RequestError as error:
            if error.code == _AUTH_REQUIRED:
                setup.given.clear()  # some agents, such as Claude Code, say so only when they are prompted
                hint = f" ({self._login_hint})" if self._login_hint else ""
                raise TurnFailed(
                    f"The agent needs a login{hint}. Each Ticket has its own home directory, so put the "
                    f"agent's key in `{setup.key('env')}`, or its login file in `{setup.key('homeFiles')}`."
                ) from None
            details = f" {json.dumps(error.data, ensure_ascii=False)}" if error.data else ""
            if (hearing := self._listener.hearing) and hearing.refused_as_too_long(f"{error}{details}"):
                raise SessionFull(f"{error}{details}") from None
            fix = CHECK_MODEL if self.session_id else check
            raise TurnFailed(f"{AGENT_ERROR} {fix}\n\n{error}{details}") from None


def _turn_cost(directory: TicketDirectory, session_id: str, total: float | None) -> float | None:
    """Agents report a session's running total, which some begin again in each new process."""
    if total is None:
        return None
    before = 0.0
    with suppress(FileNotFoundError, ValueError):
        before = json.loads(directory.cost.read_text()).get(session_id, 0.0)
    directory.cost.write_text(json.dumps({session_id: total}))
    return total - before if total >= before else total


def _usage(tokens: schema.Usage | None, cost_usd: float | None, dialect: Dialect) -> Usage | None:
    if tokens is None:
        return None if cost_usd is None else Usage(cost_usd=cost_usd)
    cached = (tokens.cached_read_tokens or 0) + (tokens.cached_write_tokens or 0)
    thoughts = tokens.thought_tokens or 0
    return Usage(
        input_tokens=(tokens.input_tokens or 0) + (0 if dialect.counts_cache_in_input else cached),
        output_tokens=(tokens.output_tokens or 0) + (0 if dialect.counts_thoughts_in_output else thoughts),
        cost_usd=cost_usd,
    )
