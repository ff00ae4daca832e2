"""`ictal ward`"""

import glob
import math
from contextlib import suppress
from pathlib import Path

from ictal.errors import UsageError
from ictal.session.options import DEFAULT_ADDRESS, Address


def ward(*beds: Path, duration: float | None = None, json: bool = False, address: Address = DEFAULT_ADDRESS) -> None:
    """Keep an `ictal live` going for each bed, and show them all on one page. Ctrl-C ends it.

    Parameters
    ----------
    beds
        Each bed's settings file, as `ictal live` takes it.
    duration
        Stop after this many seconds.
    json
        Print each event as one line of JSON, with its bed's label.
    """
    from ictal.cli.live import settings_in
    from ictal.session.ward import run_ward

    if not beds:
        raise UsageError("no bed is named; give a settings file for each, as in `ictal ward bed1.toml bed2.toml`")
    if duration is not None and not duration > 0:
        raise UsageError(f"--duration {duration:g} is no length of time; give seconds above 0")
    # Windows' shells leave *.toml to the program.
    matches = ([bed] if bed.exists() else sorted(map(Path, glob.glob(str(bed)))) or [bed] for bed in beds)  # noqa: PTH207
    settings = {path: settings_in(path) for paths in matches for path in paths}
    with suppress(KeyboardInterrupt):
        run_ward(settings, address, duration=duration or math.inf, as_json=json)
