"""Everything that is made from runs and their marks: each file's exports and report, and a folder's tables and index.

None of it is read back, so all of it can be made again whenever a mark changes.
"""

import json
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self
from urllib.parse import quote

import msgspec

from ictal.console import command_line
from ictal.disk import rewriting
from ictal.errors import InputError
from ictal.replay.exports import write_exports
from ictal.replay.results import APART
from ictal.replay.tables import COLUMNS, TableRows, rows_of, totals, write_csv
from ictal.reports.rendering import render
from ictal.reports.run_report import write_report
from ictal.runs.clip import write_clip
from ictal.runs.clips import MARGIN_S
from ictal.runs.findings import Finding
from ictal.runs.folder import RunFolder
from ictal.runs.locks import locked
from ictal.runs.marks import detach_marks, has_uncarried_marks
from ictal.runs.night import Night, NightPart, find_nights
from ictal.runs.recent import SHORTEST_S
from ictal.runs.signal import RunSignal, night_excerpt
from ictal.times import duration_text

_MARKER = "ictal-results.json"
_NAMES = (*(f"{name}.csv" for name in COLUMNS), "index.html")

logger = logging.getLogger(__name__)


class _Marker(msgspec.Struct):
    """Says that the tables beside it are ictal's to replace."""

    runs: str = "."
    """The folder whose runs they list: this one, or its parent."""
    skipped: dict[str, tuple[str, str]] = {}
    """The name and the problem of each file that gave no recording, by its absolute path."""


def write_night(
    night: Night, parts: Sequence[NightPart] | None = None, *, reports: bool = True, searched: Sequence[Path] = ()
) -> None:
    """The exports and reports of a night's files, or of some of them. A live run has only the report.

    A marked seizure that has no clip gets one first, from the recording, which may have moved to a `searched` folder.
    """
    for part in night.parts:
        if has_uncarried_marks(part.folder):
            detach_marks(part.folder)
    marks = night.marks()
    found = night.findings(marks)
    signal_of = lru_cache(maxsize=2)(lambda part: RunSignal(part.folder, searched))
    for part in night.parts if parts is None else parts:
        if part.receipt and part.summary and not part.receipt.problem:
            write_exports(night, part, marks, found)
        if reports and part.folder.journal.exists():
            for finding in found:
                if finding.marks and finding.is_seizure and night.part_at(finding.onset) is part:
                    _save_clip(night, part, finding, signal_of)
            write_report(night, part, marks, found)


def is_outdated(night: Night) -> bool:
    """Whether a report is missing, or older than its marks: an editor changed them, or a review was killed."""
    return any(_is_outdated(part) for part in night.parts if part.folder.journal.exists())


def _is_outdated(part: NightPart) -> bool:
    folder = part.folder
    if not folder.report.exists() or has_uncarried_marks(folder):
        return True
    # ictal 0.1.0 carried marks into the report, but not into the exports.
    if (
        part.receipt
        and folder.marks.exists()
        and folder.marks.stat().st_size > len("[]\r\n")
        and not folder.detector_table.exists()
    ):
        return True
    # The folder of clips changes when marks.json is removed, too.
    changed = (path.stat().st_mtime_ns for path in (folder.marks, folder.clip_folder, folder.journal) if path.exists())
    if max(changed) > folder.report.stat().st_mtime_ns:
        return True
    # A live run that was stopped in haste has a report without its EEG, which is small.
    return (
        not part.receipt
        and folder.report.stat().st_size < 1 << 20
        and b'class="warning hurried"' in folder.report.read_bytes()
    )


def _save_clip(night: Night, part: NightPart, finding: Finding, signal_of: Callable[[NightPart], RunSignal]) -> None:
    onset, end = max(finding.onset, 0), min(finding.end, finding.onset + SHORTEST_S, night.duration)
    if any(clip.start <= onset - part.start and end - part.start <= clip.end + 0.1 for clip in signal_of(part).clips()):
        return
    try:
        excerpt = signal_of(part).sources and night_excerpt(
            night, onset - MARGIN_S, end + MARGIN_S, lambda own, *span: signal_of(own).excerpt(*span)
        )
    except InputError:  # The report says that there is no clip.
        logger.debug("cannot read the signal of a marked seizure", exc_info=True)
        return
    if excerpt:
        span = finding.onset - part.start, finding.end - part.start
        excerpt, path = replace(excerpt, start=excerpt.start - part.start), part.folder.clip_path("missed", *span)
        write_clip(path, excerpt, kind="missed", onset=span[0], offset=span[1], clock=part.about.started)


@dataclass(frozen=True)
class Index:
    """The tables and index.html of all the runs below `root`. They are kept in `home`."""

    root: Path
    home: Path

    @classmethod
    def at(cls, root: Path, *, apart: bool = False) -> Self:
        """A folder's index. It goes into a folder of its own if `apart`, or if it would replace somebody's file."""
        root = Path(os.path.abspath(root))  # noqa: PTH100 - so that its parents are its parents
        homes = [root, root / APART]
        if known := next((home for home in homes if cls(root, home)._is_ours()), None):
            return cls(root, known)
        for home in homes[apart:]:
            if (home / _MARKER).exists() or not any((home / name).exists() for name in _NAMES):
                return cls(root, home)
        raise InputError(f"{homes[-1]} has tables that ictal did not write; move them, or give another --out")

    @classmethod
    def above(cls, folders: Iterable[RunFolder]) -> list[Self]:
        """Every index that lists any of these runs."""
        paths = (Path(os.path.abspath(folder.path)) for folder in folders)  # noqa: PTH100
        roots = dict.fromkeys(root for path in paths for root in (path, *path.parents))
        return [index for root in roots for home in (root, root / APART) if (index := cls(root, home))._is_ours()]

    @property
    def page(self) -> Path:
        return self.home / "index.html"

    def rows(self) -> TableRows:
        skipped = (self._marker() or _Marker()).skipped
        return rows_of(find_nights([self.root], unfinished=True), skipped.values(), self.home)

    def write(self, skipped: Mapping[str, str] | None = None, found: Iterable[Path] = ()) -> TableRows:
        """Make the tables and the page anew.

        A replay gives the problem of each path that it `skipped`, and the recordings that it `found`. What an earlier
        replay skipped stays listed until it is found or removed.
        """
        with locked(self.home / ".tables.lock"):
            marker = self._marker() or _Marker()
            marker.runs = "." if self.home == self.root else ".."
            if skipped is not None:
                read = {str(path) for file in found for path in (file, *file.parents)}
                kept = {at: row for at, row in marker.skipped.items() if at not in read and os.path.lexists(at)}
                marker.skipped = kept | {str(Path(name).absolute()): (name, why) for name, why in skipped.items()}
            with rewriting(self.home / _MARKER) as draft:
                draft.write_text(json.dumps(msgspec.to_builtins(marker), indent=2) + "\n", "ascii")
            rows = self.rows()
            for name, columns in COLUMNS.items():
                write_csv(self.home / f"{name}.csv", columns, getattr(rows, name))
            with rewriting(self.page) as draft:
                draft.write_bytes(self._html(rows))
        return rows

    def _html(self, rows: TableRows) -> bytes:
        return render(
            "index.html",
            title=self.root.name,
            rows=rows,
            total=totals(rows.recordings),
            people=[row for row in rows.people if row["person"]],
            problems=[row for row in rows.recordings if row["status"] != "ok"],
            review=command_line("ictal", "review", self.root),
            link=lambda path: "./" + quote(os.fsencode(path)),
            duration_text=duration_text,
        )

    def _is_ours(self) -> bool:
        marker = self._marker()
        return marker is not None and marker.runs == ("." if self.home == self.root else "..")

    def _marker(self) -> _Marker | None:
        try:
            return msgspec.convert(json.loads((self.home / _MARKER).read_bytes()), _Marker)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError):
            logger.debug("cannot read the marker in %s", self.home, exc_info=True)
            return None
