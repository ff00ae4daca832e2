"""See `ictal.disk`."""

from ictal.disk import PRIVATE_FOLDER, DiskError, GrowingFile, require_writable, rewriting, writing

__all__ = ["PRIVATE_FOLDER", "DiskError", "GrowingFile", "require_writable", "rewriting", "writing"]
