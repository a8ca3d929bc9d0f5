"""What has moved on the remote since the agent was last told."""

from executors.directory import Checkout
from executors.repositories.mirror import Mirror, Tips
from schemas.ids import BRANCH_PREFIX

MAX_NAMED_BRANCHES = 10


async def moves(mirror: Mirror, checkout: Checkout, tips: Tips) -> list[str]:
    if checkout.told is None:
        return [f"`origin/*` has been fetched, and `origin/{checkout.base}` may have moved."]
    told = checkout.told
    moved = {name for name in told.keys() | tips.keys() if told.get(name) != tips.get(name)}
    own = [name for name in (checkout.base, checkout.branch) if name in moved]
    lines = [f"`origin/{name}` {await _move(mirror, told.get(name), tips.get(name))}." for name in own]
    if others := sorted(name for name in moved - set(own) if not name.startswith(BRANCH_PREFIX)):
        more = len(others) - MAX_NAMED_BRANCHES
        named = ", ".join(f"`origin/{name}`" for name in others[:MAX_NAMED_BRANCHES])
        lines.append(f"Also moved, made or deleted: {named}{f' and {more} more' * (more > 0)}.")
    return lines


async def _move(mirror: Mirror, old: str | None, new: str | None) -> str:
    if new is None:
        return "was deleted"
    if old is None:
        return f"is new, at {new[:12]}"
    dropped, added = (await mirror.local("rev-list", "--left-right", "--count", f"{old}...{new}")).split()
    how = f"has {added} new commit{'s' * (added != '1')}" if dropped == "0" else "was rewritten"
    return f"{how}: {old[:12]}..{new[:12]}"
