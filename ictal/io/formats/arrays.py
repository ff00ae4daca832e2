"""Arrays that MATLAB and NumPy saved, with whatever rate, labels and unit were saved beside them."""

import io
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from ictal.channels.options import SourceOptions
from ictal.channels.sites import electrode
from ictal.errors import InputError
from ictal.io.contents import Contents, Segment, Signal, check_limits
from ictal.io.formats import require_package
from ictal.io.formats.stamps import measure_rate, nominal_rate, place, refine
from ictal.io.recording import RecordingFile
from ictal.signals import Floats

MAX_LOADED_BYTES = 4 << 30
"""Of a `.mat` or `.npz`, which can only be loaded whole."""

# Variables go by the last part of their name, in lower case and without underscores.
_RATE = re.compile(r"(eeg)?(fs|sf|sr|srate|sfreq|fsample|fsamp|rate|freq|hz|sampl(e|ing)?(rate|freq|frequency))(hz)?")
_LABELS = re.compile(r"(ch|chan|channel|electrode)?(labels?|names?)|channels|electrodes|chans|clab")
_UNIT = re.compile(r"units?")
_TIMES = re.compile(r"t|times?|timestamps?")
_SAMPLES = re.compile(r"(i?eeg|raw)?(data|signals?|samples)?|x|trial|val")
_RISING_SAMPLES = 4096
"""No EEG goes so long without falling once."""

Variables = dict[str, NDArray[Any]]


def read(file: RecordingFile, options: SourceOptions) -> Contents:
    notes: list[str] = []
    if file.plain_name.suffix.lower() == ".npy":
        variables: Variables = {}
        channels, length, samples = _open_npy(file)
    else:
        variables = _with_sites_stacked(dict(_flattened("", _load(file, notes))))
        array = _choose(variables, options.stream, notes)
        channels, length = _shape(array.shape)
        rows = np.squeeze(array).reshape(1, -1) if channels == 1 else np.squeeze(array)
        rows = rows if len(rows) == channels else rows.T

        def samples(first: int, stop: int) -> Floats:
            return rows[:, first:stop].astype(np.float64)

    def saved(pattern: re.Pattern[str], kinds: str, *sizes: int) -> list[Any]:
        fitting = (value for name, value in variables.items() if pattern.fullmatch(_key(name)))
        return [value.ravel() for value in fitting if value.dtype.kind in kinds and value.size in sizes]

    rates = {float(rate[0]) for rate in saved(_RATE, "iuf", 1)}
    declared = len(rates) == 1
    rate = rates.pop() if declared else options.rate
    segments: Sequence[Segment] = [Segment(0.0, 0, length)]
    times = refine(next(iter(saved(_TIMES, "iuf", length)), np.empty(0)).astype(np.float64))
    measured = measure_rate(times) or 0.0
    for per_second in (1e3, 1e6, 1e9, rate or 1):  # EEGLAB's are milliseconds, and some count samples.
        if rate and math.isclose(rate, measured * per_second, rel_tol=0.02):
            times, measured = times / per_second, measured * per_second
    if measured >= 20:  # Only seconds make so high a rate.
        rate, segments = place(times, rate or nominal_rate(measured), notes, declared=declared)
    if rate is None:
        raise InputError("it states no one sampling rate; give it with --rate")
    # A lone `name` or `label` is more likely the patient's or the class's than a channel's.
    labels = next(iter(saved(_LABELS, "US", channels) if channels > 1 else ()), np.full(channels, "")).astype(str)
    units = np.broadcast_to(next(iter(saved(_UNIT, "US", 1, channels)), np.array("")).astype(str), channels)
    kinds = ["misc" * (channels > 1 and _only_rises(row)) for row in samples(0, min(length, _RISING_SAMPLES))]
    if rising := ", ".join(str(number) for number, kind in enumerate(kinds, 1) if kind):
        notes.append(f"channel {rising:.200} only rises, as times do, so it is no EEG; save times as `t` to show gaps")
    return Contents(
        signals=[Signal(a.strip(), unit.strip(), kind) for a, unit, kind in zip(labels, units, kinds, strict=True)],
        frame_rate=rate,
        segments=segments,
        read=samples,
        notes=notes,
    )


def _only_rises(row: Floats) -> bool:
    """Many samples may share a stamp, but a flat channel with one step in it is no clock."""
    return len(row) >= 64 and bool(np.all(row[1:] >= row[:-1])) and int(np.count_nonzero(row[1:] > row[:-1])) > 1


def _open_npy(file: RecordingFile) -> tuple[int, int, Callable[[int, int], Floats]]:
    """The count of channels, that of samples, and a function that reads some. Mapping the file would grow in memory."""
    with file.open_bytes() as stream:
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(stream)
        offset = stream.tell()
    if dtype.kind not in "iuf":
        raise InputError(f"it holds {dtype.name} values, not plain numbers; save one array of channels by samples")
    channels, length = _shape(shape)
    size, content = file.random_access()
    if size < offset + channels * length * dtype.itemsize:
        raise InputError("it ends before its array does; copy or save it again")
    by_channel = (next(n for n in (*shape, 1) if n > 1 or length == 1) == channels) != fortran_order

    def values(first: int, stop: int) -> Floats:
        return np.frombuffer(content(offset + first * dtype.itemsize, offset + stop * dtype.itemsize), dtype).astype(
            float
        )

    def samples(first: int, stop: int) -> Floats:
        if by_channel:
            return np.array([values(row * length + first, row * length + stop) for row in range(channels)])
        return values(first * channels, stop * channels).reshape(-1, channels).T

    return channels, length, samples


def _load(file: RecordingFile, notes: list[str]) -> Mapping[str, Any]:
    _check_size(file.size())
    if file.head(10) == b"MATLAB 7.3":
        require_package("pymatreader", "MATLAB files of version 7.3", extra="hdf5")
        from pymatreader import read_mat

        path, _keep = file.on_disk()
        return dict(read_mat(path))
    with io.BytesIO(file.head(MAX_LOADED_BYTES if file.packed else file.size())) as content:
        if file.plain_name.suffix.lower() == ".mat":
            from scipy.io import loadmat

            return dict(loadmat(content, simplify_cells=True))
        with np.load(content) as archive:
            _check_size(sum(entry.file_size for entry in archive.zip.infolist()))
            if pickled := [name for name in archive.files if _is_pickled(archive, name)]:
                notes.append(f"not read, as pickled objects could run code: {', '.join(pickled):.200}")
            return {name: archive[name] for name in archive.files if name not in pickled}


def _is_pickled(archive: Any, name: str) -> bool:
    """Loading such an entry could run code."""
    with archive.zip.open(f"{name}.npy") as entry:
        return b"'|O'" in entry.read(128)


def _check_size(size: int) -> None:
    if size > MAX_LOADED_BYTES:
        raise InputError(f"it is over the limit of {MAX_LOADED_BYTES >> 30} GiB for its kind; save it as .npy or EDF")


def _flattened(name: str, value: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each array by its name, which for a field of a struct is as MATLAB spells it: `EEG.data`."""
    if isinstance(value, Mapping):
        for field, inner in value.items():
            if not field.startswith("__"):
                yield from _flattened(f"{name}.{field}".lstrip("."), inner)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        cells = value if isinstance(value, list) else list(value.ravel())
        if all(isinstance(cell, str | float | int) for cell in cells):
            yield name, np.array(cells)
        elif all(isinstance(cell, Mapping) and "labels" in cell for cell in cells):  # EEGLAB's chanlocs
            yield f"{name}.labels", np.array([str(cell["labels"]) for cell in cells])
        else:
            for number, cell in enumerate(cells, 1):
                yield from _flattened(f"{name}{{{number}}}", cell)
    else:
        yield name, np.asarray(value)


def _key(name: str) -> str:
    return re.sub(r"_|\{\d+\}", "", name.rpartition(".")[2].lower())


def _may_be_samples(name: str, value: NDArray[Any]) -> bool:
    if value.dtype.kind not in "iuf" or max(value.shape, default=0) < 64 or _TIMES.fullmatch(_key(name)):
        return False
    return value.ndim > 1 or not np.all(value[1:] > value[:-1])  # What only rises is an axis, under any name.


def _with_sites_stacked(variables: Variables) -> Variables:
    """Where each channel is a variable that is named for its electrode, with those as one array and its labels."""
    arrays = {name: value for name, value in variables.items() if _may_be_samples(name, value)}
    labels = [name.rpartition(".")[2] for name in arrays]
    shapes = {value.shape for value in arrays.values()}
    if len(shapes) != 1 or len(shapes.pop()) != 1 or sum(bool(electrode(label)) for label in labels) < 2:
        return variables
    others = {name: value for name, value in variables.items() if name not in arrays}
    return others | {"data": np.array(list(arrays.values())), "labels": np.array(labels)}


def _choose(variables: Variables, wanted: str | None, notes: list[str]) -> NDArray[Any]:
    """The array of that name or number, or else the one that plainly holds the samples."""
    arrays = {name: value for name, value in variables.items() if _may_be_samples(name, value)}
    if not arrays:
        raise InputError("it holds no array of samples; give a recording, or move it away")
    if wanted is not None and len(arrays) > 1:
        chosen = [name for number, name in enumerate(arrays, 1) if wanted in (name, str(number))]
    else:
        chosen = [name for name in arrays if _SAMPLES.fullmatch(_key(name))] or list(arrays)
    if len(chosen) == 1:
        length = max(arrays[chosen[0]].shape)
        if others := [name for name, value in arrays.items() if name not in chosen and 2 * max(value.shape) >= length]:
            notes.append(f"the samples are {chosen[0]}, and not {', '.join(others):.200}; --stream overrides this")
        return arrays[chosen[0]]
    listing = "; ".join(f"{n}: {name!r} {value.shape}" for n, (name, value) in enumerate(arrays.items(), 1))
    cause = "no one array is plainly the EEG" if wanted is None else f"no array is named {wanted!r}"
    raise InputError(f"{cause}; give --stream a name or a number from these: {listing:.600}")


def _shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """Channels and samples. Time is the longer side."""
    *others, channels, length = sorted((1, 1, *shape))
    if others and max(others) > 1:
        raise InputError(f"its array has the shape {shape}, as epochs have; save one of channels by samples")
    check_limits(channels=channels)
    return channels, length
