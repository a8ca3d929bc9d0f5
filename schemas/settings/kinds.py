"""The settings of the Source kinds that come with Threadwork, as its pyproject.toml registers them."""

from importlib.metadata import distribution

from schemas.settings.accounts import AccountSettings

SETTINGS_GROUP = "threadwork.settings"


def built_in_settings() -> dict[str, type[AccountSettings]]:
    """They have entry points of their own, so that reading a config imports no client library."""
    points = distribution("threadwork").entry_points.select(group=SETTINGS_GROUP)
    if not points:
        raise ImportError("This checkout is newer than its installation; run `pip install -e .` in it again.")
    return {point.name: point.load() for point in points}
