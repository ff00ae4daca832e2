"""`ictal replay`."""

import math
from typing import Annotated

from cyclopts import Parameter

from ictal.cli.reading import DEFAULT_OPTIONS, PeopleTable, Reading
from ictal.cli.speed import Speed
from ictal.session.options import DEFAULT_WATCH, WatchOptions


def replay(
    *paths: Annotated[str, Parameter(name="PATH", required=True)],
    speed: Speed = math.inf,
    cluster: str | None = None,
    people: PeopleTable = None,
    options: WatchOptions = DEFAULT_WATCH,
    reading: Reading = DEFAULT_OPTIONS,
) -> int:
    """Run recordings through the detector.

    Several run at once, on all cores, and one person's consecutive files are one night. --out keeps tables of the
    seizures, recordings and people, each recording's report and annotations, and all that `ictal review` needs. A
    second run goes on where the first one stopped.

    Parameters
    ----------
    paths
        Recordings, or folders or zips of them.
    speed
        Seconds of signal for each second: 1 is real time, and max is as fast as possible.
    cluster
        The address of a Dask scheduler to send the work to. Its workers need the same paths.
    """
    from ictal.session.batch import replay_batch

    return 0 if replay_batch(paths, options, reading, people=people, speed=speed, cluster=cluster).ok else 1
