"""Everything that a run leaves in its folder, from the first event to the report."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from ictal.reports.run_report import write_run_report
from ictal.runs.clips import Clips, FullSpeedClips
from ictal.runs.folder import About, RunFolder
from ictal.runs.journal import Journal
from ictal.runs.recorder import Recorder
from ictal.sink import Sink

logger = logging.getLogger(__name__)


class RunWriter:
    """`sinks` go ahead of all others. With `realtime`, the report is kept up to date, for a run that may be killed.

    A night of several files brings its own `journal`, and in `later` the start and the folder of each but the first.
    """

    def __init__(
        self,
        folder: RunFolder,
        about: About,
        *,
        realtime: bool = False,
        record: bool = False,
        journal: Sink | None = None,
        later: Sequence[tuple[float, RunFolder]] = (),
    ) -> None:
        self.folder = folder
        self._folders = [folder, *(folder for _, folder in later)]
        if realtime:
            self.clips = Clips(folder, on_saved=self._refresh_report, later=later)
        else:
            self.clips = FullSpeedClips(folder, realtime=False, later=later)
        self.sinks: list[Sink] = [
            journal or Journal(folder, about),
            self.clips,
            *([Recorder(folder)] if record else []),
        ]

    def write_report(self, *, eeg: bool = True) -> bool:
        """Returns False for a run that never began, whose empty folder is removed."""
        if not self.folder.journal.exists():
            with suppress(OSError):
                self.folder.path.rmdir()
            return False
        for folder in self._folders:
            if folder.journal.exists():
                write_run_report(folder, eeg=eeg)
        return True

    def _refresh_report(self) -> None:
        try:
            self.write_report()
        except Exception:  # Whatever is wrong will be reported when the last one is written.
            logger.debug("cannot renew the report", exc_info=True)
