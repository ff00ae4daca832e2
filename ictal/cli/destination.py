"""Finding out before long work, not after it, that its result could not be saved."""

import os
from pathlib import Path

from ictal.errors import InputError


def require_writable(folder: Path) -> None:
    """Refuse a folder that cannot be written, or cannot be made. It makes nothing."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{nearest}: not a folder that can be written; give another --out")
