"""What training and evaluation take from a reviewed run: signal, with the time that somebody judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ictal.channels.options import SourceOptions
from ictal.io.recording import RecordingFile
from ictal.runs.clip import Clip
from ictal.runs.findings import seizure_free
from ictal.runs.folder import RunFolder
from ictal.runs.night import Night
from ictal.runs.signal import RunSignal
from ictal.signals import Channel
from ictal.spans import Span, clipped, overlap, shifted, total, union, without

_ENOUGH_S = 10.0
"""Of two files that each hold this much of a seizure, the one with its onset is taken."""
_LEAD_IN_S = 60.0


@dataclass(frozen=True)
class Reviewed:
    """A recording or a clip. Times are seconds into it, and nothing is known of the time outside `reviewed`."""

    file: RecordingFile
    options: SourceOptions
    seizures: tuple[Span, ...]
    reviewed: tuple[Span, ...]
    channels: tuple[Channel, ...] = ()
    """A clip's, as the run watched them, since its file cannot say all of that."""


@dataclass(frozen=True, eq=False)
class _Stretch:
    """A file with signal, and where it lies in the run."""

    file: RecordingFile
    options: SourceOptions
    span: Span
    channels: tuple[Channel, ...] = ()
    made_for: float = 0.0
    """The onset of the alarm or mark that a clip was saved for."""


def reviewed_signal(folder: RunFolder, on_note: Callable[[str], object] = lambda _: None) -> list[Reviewed]:
    """A run's recording if that is at hand and unchanged, and else its clips. `on_note` hears what is left out.

    Each seizure is in one file only, and so is each second that is free of seizures, however the clips overlap.
    """
    night = Night.of(folder)
    part, marks = night.part_of(folder), night.marks()
    found = night.findings(marks)
    spans = [part.span for part in night.parts]
    confirmed = [finding.span for finding in found if finding.review in ("real", "missed")]
    seizures = [span for span in confirmed if spans[_home(span, spans)] == part.span]
    seizures = shifted(clipped(seizures, part.span), -part.start)
    free = shifted(clipped(seizure_free(found, marks), night.own_span(part)), -part.start)
    if not (seizures or free):
        return []

    signal = RunSignal(folder)
    if signal.sources and not signal.problem:
        stretches = [_Stretch(source.file, source.options, source.span) for source in signal.sources]
    else:
        stretches = [_of_clip(clip) for clip in folder.clips()]
        if part.receipt:
            on_note(f"{folder.path}: its clips are used, since the recording is missing or has changed")
    reviewed = _shared_out(stretches, seizures, free) if stretches else []
    if (lost := total([*seizures, *free]) - sum(total(piece.reviewed) for piece in reviewed)) > 1:
        on_note(f"{folder.path}: {lost:.0f} s of the marked time are left out, as no one file has their signal")
    return reviewed


def _of_clip(clip: Clip) -> _Stretch:
    """A clip is read with the roles and the unit that the run had settled."""
    # As ranges, since a plain number may be some other channel's label.
    eeg = tuple(f"{n}-{n}" for n, channel in enumerate(clip.channels, 1) if channel.role == "eeg")
    file = RecordingFile(str(clip.path), Path(clip.path).absolute())
    return _Stretch(file, SourceOptions(eeg=eeg, unit="uV"), (clip.start, clip.end), clip.channels, clip.onset)


def _shared_out(stretches: list[_Stretch], seizures: list[Span], free: list[Span]) -> list[Reviewed]:
    spans, onsets = [stretch.span for stretch in stretches], [stretch.made_for for stretch in stretches]
    own_seizures: list[list[Span]] = [[] for _ in spans]
    own_free: list[list[Span]] = [[] for _ in spans]
    for seizure in seizures:
        home = _home(seizure, spans, onsets)
        own_seizures[home] += clipped([seizure], spans[home])
    while free:
        span = free.pop()
        home = _home(span, spans, onsets)
        if held := clipped([span], spans[home]):
            own_free[home] += held
            free += without([span], held)
    reviewed = []
    for stretch, marked, judged in zip(stretches, own_seizures, own_free, strict=True):
        if marked or judged:
            own = [tuple(shifted(union(spans), -stretch.span[0])) for spans in (marked, marked + judged)]
            reviewed.append(Reviewed(stretch.file, stretch.options, own[0], own[1], stretch.channels))
    return reviewed


def _home(span: Span, files: Sequence[Span], made_for: Sequence[float] = ()) -> int:
    """The file that shows a stretch best: enough of it, from its onset, and after a minute to compare with."""

    def merit(index: int) -> tuple[float, ...]:
        held, lead_in = overlap(span, [files[index]]), span[0] - files[index][0]
        nearness = -abs(made_for[index] - span[0]) if made_for else 0
        return min(held, _ENOUGH_S), lead_in >= 0, held, min(lead_in, _LEAD_IN_S), nearness

    return max(range(len(files)), key=merit)
