"""Carrying marks into the exports, tables and reports, without holding the reader up."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from threading import Condition

from ictal.errors import InputError
from ictal.reports.outputs import Index, write_night
from ictal.runs.folder import RunFolder
from ictal.runs.locks import locked
from ictal.runs.night import Night
from ictal.threads import start

_PAUSE_S = 0.7
"""Nothing is written until the reader has paused for this long."""
_RETRY_S = 3.0

logger = logging.getLogger(__name__)


class _BusyError(Exception):
    """A replay is writing the folder."""


class Renewer:
    """Works on a thread of its own. Whatever cannot be written is tried again, and named in `problem` meanwhile."""

    def __init__(self, indexes: Sequence[Index], searched: Sequence[Path] = ()) -> None:
        self.problem = ""
        self._indexes, self._searched = indexes, searched
        self._changed = Condition()
        self._folders: dict[RunFolder, None] = {}
        self._tables_due, self._busy, self._closing = True, False, False
        self._running = start(self._run)

    @property
    def pending(self) -> bool:
        with self._changed:
            return bool(self._folders) or self._tables_due or self._busy

    def renew(self, folders: Iterable[RunFolder]) -> None:
        with self._changed:
            self._folders |= dict.fromkeys(folders)
            self._tables_due = True
            self._changed.notify()

    def close(self) -> None:
        """Write all that is due. Raises InputError if something could not be."""
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._running.result()
        if self.problem:
            raise InputError(self.problem)

    def _run(self) -> None:
        pause = _PAUSE_S
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._tables_due or self._closing)
                while not self._closing and self._changed.wait(pause):
                    pause = _PAUSE_S
                folders, due, closing = list(self._folders), self._tables_due, self._closing
                self._folders, self._tables_due, self._busy = {}, False, True
            failed, self.problem = self._write(folders) if due else ([], "")
            with self._changed:
                self._busy = False
                if closing:
                    return
                self._folders |= dict.fromkeys(failed)
                self._tables_due |= bool(failed or self.problem)
                pause = _RETRY_S if failed or self.problem else _PAUSE_S

    def _write(self, folders: list[RunFolder]) -> tuple[list[RunFolder], str]:
        """The tables go first, since reports take far longer, and again last if a report is new to their index."""
        nights: dict[RunFolder, list[RunFolder]] = {}
        for folder in folders:
            nights.setdefault(Night.of(folder).parts[0].folder, []).append(folder)
        failed, problems = [], self._write_tables()
        unlisted = any(not folder.report.exists() for folder in folders)
        for reports in (False, True):
            for own in nights.values():
                try:
                    self._write_night(own, reports=reports)
                except _BusyError:  # The replay reads the marks as it ends, but may just have.
                    failed += own
                except Exception as error:
                    logger.debug("cannot renew %s", own[0].path, exc_info=True)
                    failed += own
                    problems.append(_words(error))
        problems += self._write_tables() if unlisted else []
        return failed, f"No mark is lost, but the tables and reports are behind: {problems[0]}" if problems else ""

    def _write_night(self, folders: list[RunFolder], *, reports: bool) -> None:
        def give_up() -> None:
            raise _BusyError

        with locked(Night.of(folders[0]).parts[0].folder.lock, give_up):
            night = Night.of(folders[0])
            parts = [part for part in night.parts if part.folder in folders]
            write_night(night, parts, reports=reports, searched=self._searched)

    def _write_tables(self) -> list[str]:
        problems = []
        for index in self._indexes:
            try:
                index.write()
            except Exception as error:
                logger.debug("cannot renew the tables in %s", index.home, exc_info=True)
                problems.append(_words(error))
        return problems


def _words(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"ictal failed ({error!r}); please report this"
