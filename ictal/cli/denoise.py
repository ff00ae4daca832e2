"""`ictal denoise`."""

from dataclasses import replace
from pathlib import Path

from ictal.atomic import replacing
from ictal.cli.reading import DEFAULT_OPTIONS, Reading
from ictal.console import printable, say
from ictal.errors import InputError, UsageError
from ictal.io.finding import find_recordings, open_recording, parts_of
from ictal.progress import progress_bars


def denoise(file: str, /, *, out: Path, reading: Reading = DEFAULT_OPTIONS) -> None:
    """Clean the ECG channels of a recording, and write it with its other channels as EDF+.

    Parameters
    ----------
    file
        A recording in any format that replay reads.
    out
        The EDF file to write.
    """
    from ictal.replay.denoised import denoised_edf

    recording = open_recording(file, replace(reading, main="ecg"))
    if out.exists() and any(out.samefile(part) for part in parts_of(find_recordings([file])[0])):
        raise InputError(f"{out}: that is the recording itself, which is never overwritten; give --out another name")
    if out.suffix.lower() != ".edf":
        raise UsageError(f"{out}: the result is an EDF file; give --out a name that ends in .edf")
    labels = [channel.label for channel in recording.layout.channels]
    leads = [labels[row] for row in recording.layout.rows("ecg")]
    if not leads:
        raise InputError(f"{file}: no channel is ECG; name the leads with --ecg, from: {', '.join(labels)}")
    for note in recording.notes:
        say(f"{file}: {note}")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out) as draft, draft.open("wb") as written, progress_bars() as progress:
            edf = denoised_edf(recording, reading.unit, lambda done, total: progress("Cleaning", done, total))
            written.write(edf.to_bytes())
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}; choose a place that can be written") from None
    print(printable(f"Cleaned {', '.join(leads)} and wrote {out}"))
