"""Replays every saved history as a later release would, whose every model has more fields. Run it as a module."""

import asyncio

from pydantic import create_model

from schemas import base

# One that payloads leave out, and one that they hold.
ADDED = {"added_nothing": (str | None, None), "added_text": (str, "a default")}


def widen():
    """Before any model is defined, so that each inherits the fields."""
    base.State = create_model("State", __base__=base.State, **ADDED)
    base.Value = create_model("Value", __base__=(base.State, base.Value), __config__=base.Value.model_config)


async def main():
    widen()
    from tests.replay.saved import every_history, replay
    from tests.upgrades.models import stored_models

    assert all(ADDED.keys() <= model.model_fields.keys() for model in stored_models())
    histories = every_history()
    await replay(histories)
    print(f"Replayed {len(histories)} histories.")


if __name__ == "__main__":
    asyncio.run(main())
