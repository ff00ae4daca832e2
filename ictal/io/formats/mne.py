"""The formats that MNE reads for us, and any `Raw` that it has opened."""

import logging
import math
import re
import struct
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, TextIO, cast

import mne
import numpy as np
from mne.io.constants import FIFF

from ictal.channels.options import SourceOptions
from ictal.channels.sites import electrode
from ictal.io.contents import Annotation, Contents, Segment, Signal, check_limits, known_kind
from ictal.io.formats import require_package
from ictal.io.formats.pauses import Pause, pauses_between, with_gaps
from ictal.io.recording import RecordingFile
from ictal.signals import Floats

_BLACKROCK = (".ns2", ".ns3", ".ns4", ".ns5", ".ns6")
_CHANNEL_CLAIM = re.compile(rb"(?im)^\s*(?:NumberOfChannels|WaveformCount)\s*=\s*(\d+)")
_SEAM = re.compile(r"(?i)(bad |edge )?boundary|-99|new segment/.*")
"""How EEGLAB, MNE and BrainVision mark where two stretches were joined."""
_FILLED = ("BAD_ACQ_SKIP", "BAD_disconnection")
"""How MNE marks time for which it has only made-up samples."""
_NEDF_BLOCK = 5
_IN_UTC = (".fif", ".gz", ".nedf", ".mefd", *_BLACKROCK)

logger = logging.getLogger(__name__)
_redirecting = threading.Lock()


def read(file: RecordingFile, options: SourceOptions) -> Contents:
    suffix = file.plain_name.suffix.lower()
    if suffix in (".vhdr", ".ahdr", ".lay"):  # MNE allocates for as many channels as these text headers claim.
        check_limits(max(map(int, _CHANNEL_CLAIM.findall(file.head(1 << 20))), default=1))
    path, unpacked = file.on_disk()
    with _silenced():
        raw = _open(path, suffix)
        find_pauses = _PAUSES.get(suffix)
        pauses = find_pauses(path, raw) if find_pauses else None
    contents = contents_of(raw, pauses)
    # MNE fails on a read that crosses from one Nihon Kohden block into the next.
    edges = [sample for sample, _ in pauses or ()] if suffix == ".eeg" else []

    # It also fails on one that begins or ends within a block of NEDF or of an old Neuroscan file.
    block = _neuroscan_block(path) if suffix == ".cnt" else _NEDF_BLOCK if suffix == ".nedf" else 1

    def samples(first: int, stop: int, _keep: object = unpacked) -> Floats:
        start = first - first % block
        cuts = [start, *(edge for edge in edges if first < edge < stop), min(stop + -stop % block, raw.n_times)]
        return np.hstack([contents.read(begin, end) for begin, end in pairwise(cuts)])[:, first - start : stop - start]

    # MNE calls every clock UTC. Most are the recorder's own, and Neuroscan's it has shifted by this computer's zone.
    started = _started(raw)
    if started and suffix == ".cnt":
        started = started.astimezone().replace(tzinfo=None)
    elif started and suffix not in _IN_UTC:
        started = started.replace(tzinfo=None)
    return replace(contents, read=samples, started=started)


def _open(path: Path, suffix: str) -> mne.io.BaseRaw:
    if suffix == ".eeg":
        raw = mne.io.read_raw_nihon(path, verbose="error")
        # MNE takes a label with a Z in it for a spare input, and so loses FZ, CZ and PZ.
        return raw.set_channel_types({label: "eeg" for label in raw.ch_names if electrode(label)}, verbose="error")
    if suffix == ".data":
        return mne.io.read_raw_nicolet(path, "eeg", verbose="error")
    if suffix == ".mefd":
        require_package("pymef", "MEF3 recordings", extra="mef")
    if suffix == ".cnt":
        return _open_neuroscan(path)
    if suffix == ".set" and _bytes_at(path, 0, 10) == b"MATLAB 7.3":
        require_package("pymatreader", "EEGLAB files in MATLAB's version 7.3", extra="hdf5")
    readers: dict[str, Callable[..., mne.io.BaseRaw]] = {
        ".raw": mne.io.read_raw_egi,
        **dict.fromkeys(_BLACKROCK, mne.io.read_raw_nsx),
    }
    return readers.get(suffix, mne.io.read_raw)(path, verbose="error")


def _bytes_at(path: Path, offset: int, length: int) -> bytes:
    with path.open("rb") as stream:
        stream.seek(offset)
        return stream.read(length)


def _open_neuroscan(path: Path) -> mne.io.BaseRaw:
    """The layout is at https://paulbourke.net/dataformats/eeg/. It does not say whether a sample has 16 bits or 32."""
    # With any other `header`, MNE takes a fifth letter in a label for the mark of a bad channel.
    read_cnt = partial(mne.io.read_raw_cnt, path, header="new", verbose="error")
    try:
        return read_cnt()
    except RuntimeError:  # MNE tells the width from the header's count of samples, which is often wrong.
        logger.debug("MNE cannot tell the width of the samples in %s", path, exc_info=True)
    channels = int.from_bytes(_bytes_at(path, 370, 2), "little")
    content = _bytes_at(path, 900 + 75 * channels, 1 << 20)
    low, high = np.abs(np.frombuffer(content, "<i2", len(content) // 4 * 2).reshape(-1, 2).astype(int)).sum(axis=0)
    is_wide = 16 * high < low  # The upper half of a wide sample is little more than its sign.
    return read_cnt(data_format="int32" if is_wide else "int16", recompute_n_samples=path.stat().st_size < 2e9)


def _neuroscan_block(path: Path) -> int:
    """The bytes that each channel has in a row, which as a count of samples is a whole number of blocks."""
    return max(int.from_bytes(_bytes_at(path, 894, 4), "little", signed=True), 1)


def contents_of(raw: mne.io.BaseRaw, pauses: Sequence[Pause] | None = None) -> Contents:
    """Without `pauses`, times are the `Raw`'s own."""
    rate, length = float(raw.info["sfreq"]), int(raw.n_times)
    signals = [
        Signal(
            channel["ch_name"],
            "V" if channel["unit"] == FIFF.FIFF_UNIT_V else "",
            known_kind(kind),
            unusable="it is marked as bad" if channel["ch_name"] in raw.info["bads"] else "",
        )
        for channel, kind in zip(raw.info["chs"], raw.get_channel_types(), strict=True)
    ]
    marks = [
        Annotation(float(mark["onset"] - raw.first_time), float(mark["duration"]), str(mark["description"]))
        for mark in raw.annotations
    ]
    if pauses is None:
        pauses = [Pause(_sample_after(onset, rate), math.nan) for onset, _, text in marks if _SEAM.fullmatch(text)]
    filled = [(round(onset * rate), round((onset + span) * rate)) for onset, span, text in marks if text in _FILLED]
    started = _started(raw)

    def samples(first: int, stop: int) -> Floats:
        with _silenced():
            return np.asarray(raw.get_data(start=first, stop=stop))

    contents = Contents(
        signals=signals,
        frame_rate=rate,
        segments=[Segment(0.0, 0, length)],
        read=samples,
        annotations=lambda: marks,
        started=started and started.replace(tzinfo=None),
    )
    return with_gaps(contents, pauses, filled)


def _started(raw: mne.io.BaseRaw) -> datetime | None:
    """In the recorder's zone, where MNE has kept that. It has then turned the recorder's clock into UTC."""
    started: datetime | None = raw.info["meas_date"]
    if started and (offset := raw.info.get("utc_offset")):
        with suppress(ValueError):
            started = started.astimezone(datetime.strptime(offset, "%z").tzinfo)
    return started and started + timedelta(seconds=raw.first_time)


def _sample_after(onset: float, rate: float) -> int:
    """A seam is marked on the first sample after it, or half a sample before that."""
    return math.ceil(onset * rate - 0.25)


def _seconds(digits: str, form: str) -> float:
    with suppress(ValueError):
        return (datetime.strptime(digits, form) - datetime(2000, 1, 1)).total_seconds()
    return math.nan


def _brainvision_pauses(path: Path, raw: mne.io.BaseRaw) -> list[Pause] | None:
    """Each `New Segment` marker has its date."""
    named = re.search(r"(?im)^MarkerFile=(?:.*[/\\])?(.*?)\s*$", path.read_text("utf-8", "replace"))
    candidates = [path.with_name(named[1])] if named and named[1] else []
    if not (markers := next(filter(Path.is_file, [*candidates, path.with_suffix(".vmrk")]), None)):
        return None
    found = re.findall(r"(?m)^Mk\d+=New Segment,[^,]*,(\d+),[^,\n]*,[^,\n]*,?(\d*)", markers.read_text("latin-1"))
    starts = [(int(position) - 1, _seconds(date, "%Y%m%d%H%M%S%f")) for position, date in found]
    return pauses_between([(0, math.nan), *starts], raw.info["sfreq"], tolerance=0.05)


def _eeglab_pauses(path: Path, raw: mne.io.BaseRaw) -> list[Pause]:
    """A `boundary` event lasts as long as what was cut out. In the `Raw`, MNE has shortened it to fit the rest."""
    rate = raw.info["sfreq"]
    marks = mne.read_annotations(path) if any(map(_SEAM.fullmatch, raw.annotations.description)) else ()
    return [
        Pause(
            _sample_after(mark["onset"], rate), float(mark["duration"]) if mark["duration"] > 1.5 / rate else math.nan
        )
        for mark in marks
        if _SEAM.fullmatch(mark["description"])
    ]


def _persyst_pauses(path: Path, raw: mne.io.BaseRaw) -> list[Pause]:
    """`[SampleTimes]` gives the seconds since midnight of some samples."""
    section = re.search(r"(?is)\[SampleTimes\]([^\[]*)", path.read_text("latin-1"))
    pairs = re.findall(r"(?m)^\s*(\d+)\s*=\s*(\d+\.?\d*)", section[1]) if section else []
    starts: list[tuple[int, float]] = []
    for sample, seconds in ((int(sample), float(seconds)) for sample, seconds in pairs):
        due = starts[-1][1] + (sample - starts[-1][0]) / raw.info["sfreq"] if starts else 0.0
        starts.append((sample, seconds + 86400 * max(math.ceil((due - seconds - 3601) / 86400), 0)))  # past midnight
    exact = any(seconds % 1 for _, seconds in starts)
    return pauses_between(starts, raw.info["sfreq"], tolerance=0.25 if exact else 1.0)


def _nihon_kohden_pauses(path: Path, raw: mne.io.BaseRaw) -> list[Pause]:
    """Each block of samples begins with its date, to the second. Blocks with none are taken to follow each other."""
    starts, sample = [], 0
    with path.open("rb") as stream:

        def fields(offset: int, form: str) -> tuple[Any, ...]:
            stream.seek(offset)
            return struct.unpack(form, stream.read(struct.calcsize(form)))

        (control,) = fields(0x92, "<I")
        for block in range(fields(control + 17, "B")[0]):
            date, rate, tenths = fields(fields(control + 18 + 20 * block, "<I")[0] + 0x14, "<6sHI")
            starts.append((sample, _seconds(date.hex(), "%y%m%d%H%M%S")))
            sample += tenths * (rate & 0x3FFF) // 10
    if all(math.isnan(seconds) for _, seconds in starts):
        return [Pause(sample, 0.0) for sample, _ in starts]
    return pauses_between(starts, raw.info["sfreq"], tolerance=1.0)


def _neuroscan_pauses(path: Path, raw: mne.io.BaseRaw) -> list[Pause]:
    """An event whose accept code is 14, as EEGLAB's `pop_loadcnt` reads it. MNE drops that code. No length is kept."""
    channels = int.from_bytes(_bytes_at(path, 370, 2), "little")
    first, table = 900 + 75 * channels, int.from_bytes(_bytes_at(path, 886, 4), "little")
    if len(head := _bytes_at(path, table, 9)) < 9 or head[0] not in (1, 2, 3):
        return []
    size, frame = 8 if head[0] == 1 else 19, channels * (4 if table - first >= 4 * channels * raw.n_times else 2)
    events = _bytes_at(path, table + 9, min(int.from_bytes(head[1:5], "little"), path.stat().st_size))
    fields = (struct.unpack_from("<3xBI", events, at) for at in range(0, len(events) - size + 1, size))
    places = (place for code, place in fields if code >> 4 == 14)
    return [Pause(place if head[0] == 3 else (place - first) // frame, math.nan) for place in places]


_PAUSES: dict[str, Callable[[Path, mne.io.BaseRaw], list[Pause] | None]] = {
    ".vhdr": _brainvision_pauses,
    ".ahdr": _brainvision_pauses,
    ".set": _eeglab_pauses,
    ".lay": _persyst_pauses,
    ".cnt": _neuroscan_pauses,
    ".eeg": _nihon_kohden_pauses,
}


class _Muted:
    """Standard output, less what the thread that made this prints."""

    def __init__(self) -> None:
        self._stdout, self._thread = sys.stdout, threading.get_ident()

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self._thread else self._stdout.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stdout, name)


@contextmanager
def _silenced() -> Iterator[None]:
    """Some readers print as they go, which would break `--json`. It may be a date of birth, so it is not logged."""
    with _redirecting, redirect_stdout(cast(TextIO, _Muted())), mne.use_log_level("error"):
        logging.root.addHandler(placeholder := logging.NullHandler())  # Else Curry's sets up logging for everyone.
        try:
            yield
        finally:
            logging.root.removeHandler(placeholder)
