"""See `ictal.disk`."""

from ictal.disk import replacing

__all__ = ["replacing"]
