"""What people are told of a Ticket's changes."""

from collections.abc import Iterator, Sequence

from schemas.base import headline
from schemas.checkpoint import (
    MAX_CHECKPOINT_BYTES,
    MAX_PATCH_BYTES,
    Changes,
    Checkpoint,
    FileChange,
    Tally,
    Unsaved,
)
from schemas.phrase import Phrase, say

MAX_NAMED_FILES = 15  # of each checkout
MAX_NAMED_GAPS = 3
MAX_NAMED_TURNS = 20
MAX_PATH_CHARS = 100


def tally_line(tally: Tally) -> Phrase:
    return say("tally_one" if tally.files == 1 else "tally", **_counts(tally))


def closing_lines(made: Sequence[Checkpoint | Unsaved]) -> tuple[Phrase, ...]:
    """For the answer of the turn that made these. The tally comes last."""
    lines: list[Phrase] = []
    for it in made:
        lines += (
            [say("checkpoint_failed", repo=it.title, text=it.problem)]
            if isinstance(it, Unsaved)
            else gaps(it)
        )
    tally = Tally.of(it.changed for it in made if isinstance(it, Checkpoint))
    return (*lines[:MAX_NAMED_GAPS], *([tally_line(tally)] if tally.files else []))


def gaps(saved: Checkpoint, problem: str | None = None) -> Iterator[Phrase]:
    """What the checkout has that this checkpoint lacks."""
    limit = MAX_CHECKPOINT_BYTES >> 20
    if problem:
        yield say("checkpoint_failed", repo=saved.title, text=problem)
    if saved.squashed:
        yield say("checkpoint_squashed", limit=limit)
    if count := saved.left_out_count:
        yield say("checkpoint_left_out", count=f"{count:,}", limit=limit, text=_some(saved.left_out, count))
    if saved.with_secrets:
        yield say("checkpoint_secrets", text=_some(saved.with_secrets, len(saved.with_secrets)))


def _some(paths: Sequence[str], count: int) -> str:
    names = [headline(path, MAX_PATH_CHARS) for path in paths[:MAX_NAMED_GAPS]]
    return ", ".join(names) + ", …" * (count > len(names))


def summary(changes: Changes, max_named: int = MAX_NAMED_FILES) -> Iterator[Phrase]:
    """Its first line says it all in brief."""
    if changes.tally.files:
        yield tally_line(changes.tally)
    elif changes.turn:
        yield say("diff_none_in_turn", turn=changes.turn)
    else:
        yield say("diff_none" if changes.checkouts else "diff_no_checkpoint")
    for checkout in changes.checkouts:
        saved = checkout.checkpoint
        if checkout.files:
            yield say("diff_checkout", repo=saved.title, text=saved.branch, turn=checkout.turn)
            largest = sorted(checkout.files, key=lambda file: -file.added - file.removed)[:max_named]
            yield from map(_file_line, sorted(largest, key=lambda file: file.path))
            if largest and (more := checkout.tally.files - len(largest)):
                yield say("diff_more", count=f"{more:,}")
            if checkout.pull_request:
                yield say("diff_pull_request", link=checkout.pull_request)
            yield say("diff_take_over", command=checkout.command)
        yield from gaps(saved, checkout.problem)
    if changes.not_in_patch:
        yield say("diff_cut", count=f"{changes.not_in_patch:,}", limit=MAX_PATCH_BYTES >> 20)
    if not max_named and changes.turns:
        yield say("diff_turns", turns=", ".join(map(str, list(changes.turns)[-MAX_NAMED_TURNS:])))


def _file_line(file: FileChange) -> Phrase:
    path = " → ".join(headline(it, MAX_PATH_CHARS) for it in (file.old_path, file.path) if it)
    key = "diff_file_binary" if file.binary else "diff_file"
    return say(key, text=path, **_counts(Tally(added=file.added, removed=file.removed)))


def _counts(tally: Tally) -> dict[str, str]:
    return {name: f"{count:,}" for name, count in tally}
