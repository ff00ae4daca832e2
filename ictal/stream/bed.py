"""What outlives a run of a bed, in a folder that only the user can read."""

import hashlib
import logging
import os
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import psutil
from platformdirs import user_state_path

from ictal.disk import rewriting
from ictal.errors import InputError

logger = logging.getLogger(__name__)

Value = TypeVar("Value")


def state_folder() -> Path:
    """`ICTAL_STATE`, or the system's folder for a program's state. It is made if need be."""
    folder = Path(os.environ.get("ICTAL_STATE") or user_state_path("ictal", appauthor=False) / "state")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


def digest(text: str) -> str:
    """A short stand-in for any text, fit for a file's name or an address."""
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


class BedMemory:
    """Small values that the next run of the same bed finds again. A disk that fails costs them, and nothing else.

    With no `name`, or while another process watches a bed of that name, it keeps nothing.
    """

    def __init__(self, name: str | None = None) -> None:
        try:
            self._folder = state_folder() / f"bed-{digest(name)}" if name else None
        except OSError:
            logger.warning("Nothing of this bed can be kept for its next run", exc_info=True)
            self._folder = None
        me = psutil.Process()
        owner = self.load("owner", tuple[int, float])
        if owner and owner[0] != me.pid and _is_running(*owner):
            logger.info("Process %d watches a bed of the same name", owner[0])
            self._folder = None
        self.save("owner", (me.pid, me.create_time()))

    def load(self, what: str, kind: type[Value]) -> Value | None:
        if not self._folder:
            return None
        try:
            return msgspec.json.decode((self._folder / f"{what}.json").read_bytes(), type=kind)
        except FileNotFoundError:
            return None
        except (OSError, msgspec.DecodeError):
            logger.warning("The bed's %s could not be read", what, exc_info=True)
            return None

    def save(self, what: str, value: Any) -> None:
        if not self._folder:
            return
        try:
            with rewriting(self._folder / f"{what}.json") as draft:
                draft.write_bytes(msgspec.json.encode(value, enc_hook=float))
        except (OSError, InputError):
            logger.warning("The bed's %s could not be saved", what, exc_info=True)


def _is_running(pid: int, created: float) -> bool:
    try:
        process = psutil.Process(pid)
        # A process's start moves a little when the system's clock is set.
        return bool(abs(process.create_time() - created) < 2 and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False
