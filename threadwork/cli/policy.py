"""`threadwork policy`: apply, show, history, diff and try. They need only the store."""

import sys
from itertools import count as counter
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from threadwork.cli.inspect import reading_store
from threadwork.cli.options import ConfigOption
from threadwork.cli.output import JsonOption, inert, local_time, print_json, print_table
from threadwork.errors import UserError

if TYPE_CHECKING:
    from schemas.deployment import Deployment
    from schemas.policy import Policy
    from store.db import Store
    from threadwork.trial import Trial, Tried

MAX_HISTORY = 10_000
MAX_TRIED = 5_000
_REFERENCE = "A version, its start, or a file."


def register(app: typer.Typer) -> None:
    group = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
    for command in (apply, show, history, diff):
        group.command()(command)
    group.command("try")(try_)
    app.add_typer(group, name="policy", help="Apply, inspect or try a Policy.")


def apply(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Its sections replace the config's.")
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Put a Policy in force, with no restart. By default the config's."""
    from store import policies
    from threadwork.config.candidate import load_candidate
    from threadwork.config.load import load_deployment
    from threadwork.config.watch import keys_to_restart_for
    from threadwork.policy_text import additions, differences

    deployment = load_deployment(config)
    configured = deployment.settings
    settings = load_candidate(deployment, file).settings if file else configured
    policy = settings.current_policy
    if unknown := additions(configured.current_policy, policy):
        raise UserError(f"The config lacks {', '.join(unknown)}; add that there first, and restart.")
    with reading_store(config) as store:
        before = store.read_now(policies.current) or configured.current_policy
        # Otherwise the next process to start could take the config for a change, and undo this.
        store.write_now(policies.apply, configured.current_policy, "config")
        store.write_now(policies.apply, policy, "command")
    changed = before.version != policy.version
    if as_json:
        print_json(
            {"version": policy.version, "changed": changed, "differences": differences(before, policy)}
        )
    else:
        print(f"Policy {policy.version} is {'now' if changed else 'already'} in force.")
        _print_differences(before, policy)
    if added := additions(before, policy):
        _note(f"Restart the worker and the gateway to load {', '.join(added)}.")
    if left_out := list(keys_to_restart_for(configured, settings)):
        _note(f"Not part of the Policy, so not applied; change these in the config: {', '.join(left_out)}.")


def show(
    reference: Annotated[str | None, typer.Argument(metavar="[VERSION]", help=_REFERENCE)] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Print the Policy in force, or another, and how its allow-lists sync."""
    from threadwork.config.load import load_deployment
    from threadwork.policy_text import allow_list_entries, setting_line, settings_of

    deployment = load_deployment(config)
    with reading_store(config) as store:
        policy, latest = _find(deployment, store, reference), _find(deployment, store, None)
    in_force, entries = policy.version == latest.version, allow_list_entries(policy)
    if as_json:
        print_json({"version": policy.version, "inForce": in_force, "policy": policy, "allowLists": entries})
        return
    print(f"Policy {policy.version} is {'in' if in_force else 'not in'} force.")
    if in_force and policy.version != deployment.settings.current_policy.version:
        print("The config has another; `threadwork policy apply` puts that in force.")
    print()
    for key, value in settings_of(policy).items():
        print(inert(setting_line(key, value)))
    if entries:
        print()
        print_table(("ALLOW-LIST", "ENTRY", "HOW IT SYNCS"), [(e.key, e.entry, e.sync) for e in entries])


def history(
    limit: Annotated[int, typer.Option(min=1, max=MAX_HISTORY, metavar="N", help="How many at most.")] = 50,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """List which Policy was in force when, newest first."""
    from schemas.policy import Policy
    from store import policies
    from threadwork.policy_text import differences

    with reading_store(config) as store:
        rows = store.read_now(policies.changes, limit + 1)
    bodies = [Policy.model_validate_json(row.body) for row in rows]
    changes = [[it.key for it in differences(old, new)] for new, old in pairwise(bodies)]
    listed = list(zip(rows[:limit], [*changes, []], strict=False))
    if as_json:
        print_json(
            [
                {"version": row.version, "appliedAt": row.applied_at, "origin": row.origin, "changed": keys}
                for row, keys in listed
            ]
        )
    elif listed:
        table = [
            (row.version, local_time(row.applied_at), row.origin, ", ".join(keys)) for row, keys in listed
        ]
        print_table(("VERSION", "IN FORCE FROM", "BY", "CHANGED"), table)
    else:
        print("No Policy has been in force yet.")


def diff(
    first: Annotated[str | None, typer.Argument(metavar="[A]", help=_REFERENCE)] = None,
    second: Annotated[str | None, typer.Argument(metavar="[B]", help=_REFERENCE)] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Compare two Policies. With one, compare it with the one in force; with none, show the last change."""
    from store import policies
    from threadwork.config.load import load_deployment
    from threadwork.policy_text import differences

    deployment = load_deployment(config)
    with reading_store(config) as store:
        if first is None and (last := store.read_now(policies.changes, 2)):
            first = last[-1].version
        if first and second is None and Path(first).is_file():
            first, second = None, first  # a file is what would come next
        old, new = _find(deployment, store, first), _find(deployment, store, second)
    if as_json:
        print_json({"from": old.version, "to": new.version, "differences": differences(old, new)})
    else:
        print(f"From {old.version} to {new.version}{': no difference.' if old == new else ':'}")
        _print_differences(old, new)


def try_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Its sections replace the config's.")],
    since: Annotated[str, typer.Option(metavar="DURATION", help="How far back, such as 12h or 7d.")] = "7d",
    limit: Annotated[
        int, typer.Option(min=1, max=MAX_TRIED, metavar="N", help="The latest N at most.")
    ] = 100,
    count: Annotated[bool, typer.Option("--count", help="Only say how many model calls it takes.")] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show which recorded Decisions a Policy would change. It starts no work and writes nothing."""
    from schemas.base import utcnow
    from threadwork.config.candidate import load_candidate
    from threadwork.config.load import load_deployment
    from threadwork.trial import Trial
    from workflows.rules.commands import parse_duration

    if (span := parse_duration(since)) is None:
        raise UserError(f"--since {since!r} is not a duration of up to a year; write it like 90m, 12h or 7d.")
    deployment = load_deployment(config)
    candidate = load_candidate(deployment, file)
    settings = candidate.settings
    if settings.policy.assessor is None:
        policy = settings.policy.model_copy(update={"assessor": deployment.settings.policy.assessor})
        settings = settings.model_copy(update={"policy": policy})
    with reading_store(config) as store:
        trial = Trial(settings, store, candidate.mask, utcnow() - span, limit)
        summary = {"version": settings.current_policy.version, "modelCalls": trial.model_calls}
        _note(f"Trying {len(trial.cases)} recorded Trigger(s) takes {trial.model_calls} model call(s).")
        tried = [] if count else _run(trial)
    if as_json:
        print_json(summary | {"triggers": [it.model_dump() | {"changed": it.changed} for it in tried]})
    elif not count:
        _print_tried(tried)
    raise typer.Exit(1 if any(it.after is None for it in tried) else 0)


def _run(trial: "Trial") -> list["Tried"]:
    import asyncio

    total, done = trial.model_calls, counter(1)

    def called() -> None:
        number = next(done)
        in_place = sys.stderr.isatty() and number < total
        print(f"{number}/{total} model calls", end="\r" if in_place else "\n", file=sys.stderr, flush=True)

    return asyncio.run(trial.run(called))


def _print_tried(tried: list["Tried"]) -> None:
    changed, failed = [it for it in tried if it.changed], [it for it in tried if it.after is None]
    for it in changed + failed:
        print(inert(f"{it.before} -> {it.after or 'not judged'}: {it.trigger_id}"))
        print(inert(f"  {local_time(it.at)} {it.sender}: “{it.text}”\n  {it.reason}"))
    print(
        f"{len(changed)} of {len(tried)} would change."
        + f" {len(failed)} could not be judged." * bool(failed)
    )


def _find(deployment: "Deployment", store: "Store", reference: str | None) -> "Policy":
    from store import policies
    from threadwork.config.candidate import load_candidate

    if reference is None:
        return store.read_now(policies.current) or deployment.settings.current_policy
    if Path(reference).is_file():
        return load_candidate(deployment, Path(reference)).settings.current_policy
    if len(found := store.read_now(policies.starting_with, reference)) != 1:
        raise UserError(
            f"{reference!r} is neither a file nor one version; `threadwork policy history` lists them."
        )
    return found[0]


def _print_differences(before: "Policy", after: "Policy") -> None:
    from threadwork.policy_text import difference_lines

    for line in difference_lines(before, after):
        print(inert(line))


def _note(text: str) -> None:
    print(inert(text), file=sys.stderr, flush=True)
