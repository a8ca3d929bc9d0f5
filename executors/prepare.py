"""Makes a Ticket's directory ready for a turn: its checkouts, and what `prepare` makes in them."""

import asyncio
import logging
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from executors import warm_start
from executors.attachments import FOLDER as ATTACHMENTS
from executors.checkpoints.making import Checkpoints
from executors.checkpoints.restoring import catch_up, rebuild
from executors.directory import MORE_CHECKOUTS, Checkout, TicketDirectory, move_into
from executors.errors import TurnFailed
from executors.repositories import pulls
from executors.repositories.branches import Branches, Fetched
from executors.trees import Trees, finish
from executors.turn_setup import TurnSetup
from executors.warm_start import WarmStarts
from schemas.checkpoint import Checkpoint, Snapshot
from schemas.deployment import Deployment
from schemas.ids import digest
from schemas.mandate import NO_REPO
from schemas.phrase import say
from schemas.settings.repo import TeamRepoSettings, config_key, own_repo_name

log = logging.getLogger(__name__)

MAX_CHECKOUTS = 10


class Preparer:
    def __init__(
        self, deployment: Deployment, trees: Trees, branches: Branches, checkpoints: Checkpoints, warm: bool
    ) -> None:
        self._settings, self._trees, self._branches = deployment.settings, trees, branches
        self._checkpoints = checkpoints
        self._warm_starts = WarmStarts(deployment.state_dir / "prepared", trees) if warm else None

    async def make_room(self, setup: TurnSetup) -> None:
        """It comes first, since no program may be running in a folder that is emptied."""
        directory = setup.directory
        if setup.fresh and (
            any(directory.work.iterdir()) or any(directory.home.iterdir()) or directory.checkouts()
        ):
            # It is what an unfinished `prepare` or clean left, or older than the checkpoint.
            await finish(asyncio.create_task(asyncio.to_thread(directory.empty)))
        if setup.agent.home_files:
            await asyncio.to_thread(directory.copy_home_files, setup.agent.home_files, setup.key("homeFiles"))

    def to_show_ahead(self, setup: TurnSetup) -> tuple[Path, ...] | None:
        """What a sandbox that is made before the checkout must show, to be like one made after. None: unknown."""
        turn, known = setup.turn, [it.pull for it in setup.directory.checkouts()]
        if any(pull and pull.fork for pull in (turn.groundwork.pull, *known)):
            return None  # it has a mirror of its own, and may not be run at all
        if not setup.fresh:
            return ()
        repos = [self._settings.every_repo[name] for name in self._needed(setup)] if turn.first else []
        # What `prepare` makes is kept for other Tickets, so nothing else runs beside it.
        if not repos or setup.agent.prepare or any(getattr(repo, "prepare", None) for repo in repos):
            return None
        objects = self._branches.objects_of(repos[0].url)
        return (objects,) if objects.is_dir() else None

    async def prepare(self, setup: TurnSetup) -> dict[str, Fetched]:
        """Returns what fetching each checkout found, by its folder."""
        directory, agent_id = setup.directory, setup.turn.agent_id
        fetched = {
            checkout.folder: await self._branches.refresh(directory, checkout)
            for checkout in directory.checkouts()
            if checkout.stage != "begun"
        }
        saved, barred = await self._saved(setup)
        pulls.require_confined(setup, saved)
        for snapshot in saved:
            name, folder = snapshot.checkpoint.repo, snapshot.checkpoint.folder
            checkout, found = await self.check_out(setup, name, untouched=not fetched, folder=folder)
            fetched |= {checkout.folder: found} if found else {}
        earlier = directory.prepared_for()
        # 0.1.0 did not note the agent, so only a hand-over shows that it is another.
        if setup.fresh or (agent_id not in earlier if earlier else setup.turn.handed_over):
            for name in self._needed(setup):
                checkout, found = await self.check_out(setup, name, untouched=setup.fresh and not fetched)
                fetched |= {checkout.folder: found} if found else {}
            await self._prepare_for_agent(setup, earlier)
        # Only now: neither `prepare` nor its warm start is to depend on what an agent wrote.
        await rebuild(setup, self._checkpoints, saved, barred, fetched)
        await self._catch_up(directory, fetched, rebuilt=bool(saved))
        if agent_id not in earlier:
            directory.mark_prepared(agent_id)
        return fetched

    async def check_out(
        self, setup: TurnSetup, name: str, *, untouched: bool = False, folder: str | None = None
    ) -> tuple[Checkout, Fetched | None]:
        """Does what is left to do. `untouched`: no agent has run in the directory, which is empty."""
        directory, repo, fetched = setup.directory, self._settings.every_repo[name], None
        checkout = _checkout_of(directory, repo.url)
        if checkout is None or checkout.stage == "begun":
            folder = checkout.folder if checkout else _new_folder(directory, name, repo.url, folder)
            fetched = await self._branches.check_out(setup, name, folder, borrow=untouched)
            checkout = directory.change_checkout(folder)
        if checkout.stage == "checked_out":
            if isinstance(repo, TeamRepoSettings) and repo.prepare:
                await self._prepare_repo(setup, checkout, repo, fetched if untouched else None)
                await self._checkpoints.begin_here(directory, checkout)
            checkout = directory.change_checkout(checkout.folder, stage="prepared")
        return checkout, fetched

    async def _catch_up(self, directory: TicketDirectory, fetched: dict[str, Fetched], rebuilt: bool) -> None:
        for checkout in directory.checkouts():
            found = fetched.get(checkout.folder)
            theirs = found and (found.tips or {}).get(checkout.branch)
            if found and theirs and (rebuilt or theirs != (checkout.told or {}).get(checkout.branch)):
                found.notes.extend(
                    await catch_up(self._checkpoints, directory, found.clone, checkout, theirs)
                )

    async def _saved(self, setup: TurnSetup) -> tuple[list[Snapshot], list[Checkpoint]]:
        """The checkpoints of a directory that is gone or was cleaned up, and those that the config now bars."""
        saved, barred = [], []
        for snapshot in await setup.host.checkpoints() if setup.fresh and not setup.turn.first else ():
            checkpoint = snapshot.checkpoint
            repo = self._settings.every_repo.get(checkpoint.repo)
            if repo and await setup.host.may_rebuild(checkpoint):
                # It may have moved. If it is now another repository, it lacks the commit that the work rests on.
                saved.append(snapshot._replace(checkpoint=checkpoint.model_copy(update={"url": repo.url})))
            else:
                barred.append(checkpoint)
        return saved, barred

    def _needed(self, setup: TurnSetup) -> list[str]:
        """The Mandate's repository. Where that is an agent's own, a later agent brings its own too."""
        chosen, repos = setup.turn.mandate.repo, self._settings.every_repo
        if chosen == NO_REPO:
            return []
        if chosen in self._settings.repos:
            return [chosen]
        if chosen and chosen not in repos and setup.fresh:
            raise TurnFailed(f"The config no longer has `{config_key(chosen)}`. Put it back, or start anew.")
        return [name for name in dict.fromkeys((chosen, own_repo_name(setup.turn.agent_id))) if name in repos]

    async def _prepare_for_agent(self, setup: TurnSetup, earlier: list[str]) -> None:
        """The `prepare` of an agent that has a `repo` was written for that one, and runs in no other."""
        agent, agents, folder = setup.agent, self._settings.agents, "."
        if agent.repo:
            if (checkout := _checkout_of(setup.directory, agent.repo.url)) is None:
                return
            folder = checkout.folder
        done = [(agents[name].repo, agents[name].prepare) for name in earlier if name in agents]
        if agent.prepare and (agent.repo, agent.prepare) not in done:
            await self._run(setup, agent.prepare, folder, setup.key("prepare"))
            for checkout in setup.directory.checkouts():
                if checkout.folder == folder:
                    await self._checkpoints.begin_here(setup.directory, checkout)

    async def _prepare_repo(
        self, setup: TurnSetup, checkout: Checkout, repo: TeamRepoSettings, untouched: Fetched | None
    ) -> None:
        assert repo.prepare
        directory, setting = setup.directory, f"{config_key(checkout.name)}.prepare"
        if untouched is None or self._warm_starts is None:
            return await self._run(setup, repo.prepare, checkout.folder, setting)
        key = await warm_start.key_of(setup, repo, untouched.clone.mirror, checkout.start)
        if await self._warm_starts.restore(setup, key):
            return None
        before = await asyncio.to_thread(frozenset, warm_start.contents(directory))
        await self._run(setup, repo.prepare, checkout.folder, setting)
        # A revived Ticket starts from its own branch, which an agent wrote. Notes mean that parts are missing.
        if untouched.notes or checkout.branch in (untouched.tips or {}):
            return None
        if await untouched.clone.run(("status", "--porcelain", "--untracked-files=no")):
            return log.warning("warm_start.not_kept: `%s` changes files that git tracks", setting)
        return await self._warm_starts.save(directory, key, before)

    async def _run(self, setup: TurnSetup, script: str, folder: str, setting: str) -> None:
        setup.host.progress(say("stage_preparing"))
        seconds = setup.agent.prepare_timeout_seconds
        # `-e`: a failed line must not be hidden by the next. All output goes to stderr, whose end is kept.
        argv = ("/bin/sh", "-ec", f"exec >&2; cd {shlex.quote(f'./{folder}')}; {script}")
        tree = await self._trees.start(setup.launch_to_prepare(argv))
        try:
            tree.stdin.close()
            in_time = await tree.wait(seconds)
        finally:
            await tree.kill()
        if not in_time:
            raise TurnFailed(
                f"Preparing the directory took more than {seconds:g} seconds. Correct `{setting}`, "
                f"or raise `{setup.key('prepareTimeoutSeconds')}`.{tree.last_words()}"
            )
        if not tree.succeeded:
            raise TurnFailed(
                f"The directory could not be prepared: `{setting}` {tree.how_it_ended()}. "
                f"It runs again on the next try.{tree.last_words()}"
            )


def describe(directory: TicketDirectory, checkout: Checkout, fetched: Fetched | None) -> str:
    """What the agent is told of one checkout."""
    where = (
        f"{checkout.title} is checked out in {directory.work / checkout.folder}, on your branch "
        f"`{checkout.branch}`, whose base is `origin/{checkout.base}`."
    )
    return "\n".join([where, *(f"- {note}" for note in (fetched.notes if fetched else ()))])


@contextmanager
def telling(setup: TurnSetup, fetched: dict[str, Fetched]) -> Iterator[None]:
    """News counts as told only once the agent has had its prompt, so a turn that fails to start loses none."""
    directory = setup.directory
    before = {it.folder: it for it in directory.checkouts() if it.folder in fetched}
    setup.checkouts.extend(
        describe(directory, checkout, fetched[folder]) for folder, checkout in before.items()
    )
    try:
        yield
    finally:
        for checkout in directory.checkouts() if before and setup.given.is_set() else ():
            if checkout.folder in before and (tips := fetched[checkout.folder].tips) is not None:
                if checkout.pushed and checkout.pushed != before[checkout.folder].pushed:
                    tips = tips | {checkout.branch: checkout.pushed}  # its own push is no news
                directory.change_checkout(checkout.folder, told=tips)


def _checkout_of(directory: TicketDirectory, url: str) -> Checkout | None:
    return next((checkout for checkout in directory.checkouts() if checkout.url == url), None)


def _new_folder(directory: TicketDirectory, name: str, url: str, wanted: str | None) -> str:
    checkouts = directory.checkouts()
    if len(checkouts) >= MAX_CHECKOUTS:
        raise TurnFailed(f"A Ticket can have {MAX_CHECKOUTS} checkouts. Start another for {name}.")
    if (
        wanted in (None, ".")
        and not checkouts
        and all(path.name == ATTACHMENTS for path in directory.work.iterdir())
    ):
        return "."
    # Keeps it out of the commits of the checkout around it.
    ignore = directory.root / f"ignore-{digest(url)}"
    ignore.write_text("*\n")
    move_into(directory.work, f"{MORE_CHECKOUTS}/.gitignore", ignore)
    return f"{MORE_CHECKOUTS}/{name}"
