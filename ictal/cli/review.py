"""`ictal review`"""

import sys
import time
from contextlib import closing, suppress
from pathlib import Path

from ictal.console import say
from ictal.errors import InputError
from ictal.session.options import DEFAULT_ADDRESS, DEFAULT_OUT, Address
from ictal.threads import start


def review(run: Path = DEFAULT_OUT, /, *, address: Address = DEFAULT_ADDRESS) -> None:
    """Open the page on a run that is over, to see its EEG and mark its alarms. Ctrl-C ends it, and renews the report.

    Parameters
    ----------
    run
        A run's folder, or a folder of runs, of which the latest is opened.
    """
    from ictal.monitor.past import Archive, PastState
    from ictal.monitor.server import Server
    from ictal.reports.run_report import write_run_report
    from ictal.runs.folder import RunFolder

    runs = [RunFolder(path) for path in (run, *run.glob("*")) if RunFolder.holds_run(path)]
    if not runs:
        raise InputError(f"{run} holds no run; give a folder that `live` or --out has made")
    folder = max(runs, key=lambda folder: folder.trace.stat().st_mtime)
    say(f"Opening {folder.path}")
    archive = Archive(folder)
    with closing(Server(PastState(folder), archive, **vars(address))) as server, suppress(KeyboardInterrupt):
        say(f"The page is at {server.url} until Ctrl-C")
        if sys.stderr.isatty():
            start(server.open_page)
        write_run_report(folder)
        archive.read_recordings(say)
        _wait_for_ctrl_c()
    say(f"The report is {write_run_report(folder)}")


def _wait_for_ctrl_c() -> None:
    while True:
        time.sleep(60)
