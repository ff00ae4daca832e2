"""pylsl, or one clear line where liblsl is missing."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ictal.errors import InputError

try:
    import pylsl
    from pylsl.util import LostError
    from pylsl.util import TimeoutError as NoAnswerError
except (RuntimeError, OSError):
    raise InputError(
        "liblsl could not be loaded (pylsl's wheel has none for Linux on Arm or glibc before 2.35); "
        "install it, as with `conda install -c conda-forge liblsl`, and name the file in PYLSL_LIB"
    ) from None

__all__ = ["LostError", "NoAnswerError", "open_outlet", "pylsl"]

_SETTINGS = ("lsl_api.cfg", "~/lsl_api/lsl_api.cfg", "/etc/lsl_api/lsl_api.cfg")

# liblsl logs to standard error. It can be quieted only by replacing all its settings, so a lab's own are left alone.
if not os.environ.get("LSLAPICFG") and not any(os.access(Path(path).expanduser(), os.R_OK) for path in _SETTINGS):
    with suppress(NotImplementedError):
        pylsl.util.set_config_content("[log]\nlevel = -3\n")


def open_outlet(
    name: str,
    kind: str,
    source_id: str,
    rate: float,
    channels: Sequence[tuple[str, str, str]],
    *,
    text: bool = False,
    **details: str,
) -> Any:
    """An outlet whose `channels` each have a label, a type and a unit."""
    info = pylsl.StreamInfo(name, kind, len(channels), rate, "string" if text else "float32", source_id)
    listed = info.desc().append_child("channels")
    for channel in channels:
        node = listed.append_child("channel")
        for tag, value in zip(("label", "type", "unit"), channel, strict=True):
            node.append_child_value(tag, value)
    for tag, value in details.items():
        info.desc().append_child_value(tag, value)
    try:
        return pylsl.StreamOutlet(info)
    except RuntimeError:
        raise InputError(f"the LSL stream {name!r} could not be opened; check the network and lsl_api.cfg") from None
