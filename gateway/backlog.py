"""For plugins that were written before the kit."""

from gateway.kit.events import TOP_LEVEL
from gateway.kit.stops import with_stops_joined

__all__ = ["TOP_LEVEL", "with_stops_joined"]
