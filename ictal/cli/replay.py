"""`ictal replay`."""

import math
from typing import Annotated

from cyclopts import Parameter

from ictal.cli.reading import DEFAULT_OPTIONS, Reading
from ictal.cli.speed import Speed
from ictal.session.options import DEFAULT_WATCH, WatchOptions


def replay(
    *paths: Annotated[str, Parameter(name="PATH", required=True)],
    speed: Speed = math.inf,
    cluster: str | None = None,
    options: WatchOptions = DEFAULT_WATCH,
    reading: Reading = DEFAULT_OPTIONS,
) -> int:
    """Run recordings through the detector.

    Several run at once, on all cores. With --out, each also gets an SzCORE events.tsv and annotations for MNE and
    EDFbrowser, and a second run goes on where the first one stopped.

    Parameters
    ----------
    paths
        Recordings, folders of them, or zips of Bonn files.
    speed
        Seconds of signal for each second: 1 is real time, and max is as fast as possible.
    cluster
        The address of a Dask scheduler to send the work to. Its workers need the same paths.
    """
    from ictal.session.batch import replay_all

    return 0 if replay_all(paths, options, reading, speed, cluster) else 1
