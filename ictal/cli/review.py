"""`ictal review`"""

import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ictal.console import say
from ictal.session.options import DEFAULT_ADDRESS, DEFAULT_OUT, Address
from ictal.threads import start


def review(
    *folders: Annotated[Path, Parameter(name="FOLDER")],
    recordings: Annotated[tuple[Path, ...], Parameter(show_default=False)] = (),
    address: Address = DEFAULT_ADDRESS,
) -> None:
    """Go through every alarm in one queue, correct the seizures, and add those that were missed.

    The page shows the whole of each recording. Marks are saved at once, and reach the tables, annotations and reports.
    Ctrl-C ends it, and the next review goes on where this one stopped.

    Parameters
    ----------
    folders
        Runs, or folders with runs at any depth, such as the --out of a replay. The default is ictal-runs.
    recordings
        A folder in which to look for recordings that have moved since they were replayed. May be repeated.
    """
    from ictal.monitor.review.site import ReviewSite
    from ictal.monitor.server import Server

    with closing(ReviewSite(folders or [DEFAULT_OUT], recordings)) as site:
        with closing(Server(site, **vars(address))) as server, suppress(KeyboardInterrupt):
            say(f"The page is at {server.url} until Ctrl-C")
            if sys.stderr.isatty():
                start(server.open_page)
            _wait_for_ctrl_c()
        say(site.progress())
    for index in site.indexes:
        say(f"The tables and reports are at {index.page}")


def _wait_for_ctrl_c() -> None:
    while True:
        time.sleep(60)
