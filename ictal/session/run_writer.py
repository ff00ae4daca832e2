"""Everything that a run leaves in its folder, from the first event to the report."""

from contextlib import suppress

from ictal.reports.run_report import write_run_report
from ictal.runs.clips import Clips
from ictal.runs.folder import About, RunFolder
from ictal.runs.journal import Journal
from ictal.runs.recorder import Recorder
from ictal.sink import Sink


class RunWriter:
    """`sinks` go ahead of all others. With `realtime`, the report is kept up to date, for a run that may be killed."""

    def __init__(self, folder: RunFolder, about: About, *, realtime: bool = False, record: bool = False) -> None:
        self.folder = folder
        self.clips = Clips(folder, realtime=realtime, on_saved=self._refresh_report if realtime else None)
        self.sinks: list[Sink] = [Journal(folder, about), self.clips, *([Recorder(folder)] if record else [])]

    def write_report(self, *, eeg: bool = True) -> bool:
        """Returns False for a run that never began, whose empty folder is removed."""
        if not self.folder.journal.exists():
            with suppress(OSError):
                self.folder.path.rmdir()
            return False
        write_run_report(self.folder, eeg=eeg)
        return True

    def _refresh_report(self) -> None:
        with suppress(Exception):  # Whatever is wrong will be told when the last one is written.
            self.write_report()
