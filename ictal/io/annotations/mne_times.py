"""The times in the files that MNE's `Annotations.save` writes. They count from `meas_date`, which a crop leaves behind.

A `.txt` has seconds from its `orig_time`, and a `.csv` has dates; both are in what MNE calls UTC. Without an
`orig_time`, the `.txt` lacks that line and the `.csv` counts from 1 January 1970.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

from ictal.errors import InputError
from ictal.io.annotations.timing import SLACK_S
from ictal.io.contents import Annotation, Contents
from ictal.io.recording import RecordingFile


@dataclass(frozen=True)
class MneClock:
    """When a recording began, as MNE has it."""

    started: datetime | None
    """The first sample's moment, without a zone."""
    first_time: float = 0.0
    """The seconds from `meas_date` to the first sample."""

    @classmethod
    def of(cls, file: RecordingFile, stored: Contents) -> Self:
        started, first_time, name = stored.started, 0.0, file.plain_name.name.lower()
        if name.endswith((".fif", ".fif.gz", ".mff")):  # Only these have a first time, or a zone that ictal drops.
            import mne

            path, _unpacked = file.on_disk()
            raw = mne.io.read_raw(path, verbose="error")
            first_time = float(raw.first_time)
            started = raw.info["meas_date"] and raw.info["meas_date"] + timedelta(seconds=first_time)
        if started and (started.tzinfo or (file.reader == "mne" and name.endswith(".cnt"))):
            started = started.astimezone(UTC).replace(tzinfo=None)
        if started and file.reader == "edf":  # MNE takes the header's whole second for the first sample's time.
            started = started.replace(microsecond=0)
        return cls(started, first_time)

    def shift_from(self, orig_time: datetime, seizures: Sequence[Annotation], length: float) -> float:
        """The seconds to add to onsets that count from `orig_time`."""
        if self.started is None:
            return 0.0
        shift = (orig_time - self.started).total_seconds()
        if any(mark.onset + shift >= length or mark.onset + mark.duration + shift < 0 for mark in seizures):
            raise InputError(
                f"counted from its orig_time, {orig_time}, a seizure lies outside the recording, which began at "
                f"{self.started}; correct that line, or delete it to count from the first sample"
            )
        return shift

    def shift_undated(self, marks: Sequence[Annotation], stored: Contents) -> float:
        """Likewise without one. An undated `Raw` gives onsets with its first time, and takes them without."""
        if not self.first_time or (self.started and self.started.year != 1970):
            return 0.0
        shifts, held = [0.0, -self.first_time], {(round(mark.onset, 2), mark.text) for mark in stored.annotations()}
        fitting = [s for s in shifts if all(-SLACK_S <= mark.onset + s < stored.duration for mark in marks)]
        # A FIF holds its onsets in single precision.
        same = [s for s in fitting if any(_is_among(mark.onset + s, mark.text, held) for mark in marks)]
        if len(same) == 1 or len(fitting) < 2 or self.first_time < SLACK_S:
            return next(iter(same + fitting), 0.0)
        raise InputError(
            f"it has no orig_time, and the recording was cropped by {self.first_time:g} s, so its onsets may count "
            "from the crop or from before it; save the annotations in the recording itself, and move this table away"
        )


def require_same_origin(seizures: Sequence[Annotation], stored: Contents) -> None:
    """MNE exports a cropped recording with the date of its old start. Only the annotations inside it show the crop."""
    held = stored.annotations() if seizures else ()

    def leads(mark: Annotation) -> set[float]:
        # BrainVision puts a type before the text, and a moment lasts one sample there.
        named = (own for own in held if mark.text in (own.text, own.text.partition("/")[2]))
        alike = (own for own in named if abs(own.duration - mark.duration) < 0.02)
        return {round(mark.onset - own.onset, 1) for own in alike}

    common = set.intersection(*map(leads, seizures)) if held else set()
    if common and min(map(abs, common)) > SLACK_S and max(common) > 0:
        raise InputError(
            f"the recording holds the same seizures {min(lead for lead in common if lead > 0):g} s earlier, as when it "
            "was cropped and exported; if so, move this table away, and else save it with plain onset and end"
        )


def _is_among(onset: float, text: str, held: set[tuple[float, str]]) -> bool:
    return any((round(onset + step, 2), text) in held for step in (-0.01, 0, 0.01))
