"""From a stretch of signal to the traces that a reader sees, on the page and in the report."""

import math
from dataclasses import dataclass

import numpy as np

from ictal.channels.montage import unique
from ictal.reports.filters import Filters
from ictal.reports.montages import AS_RECORDED, AVERAGE, montages
from ictal.runs.recent import Excerpt
from ictal.signals import Channel, Floats

_ECG_FILTERS = Filters(low=0.5, high=150, notches=())
"""Only the offset and the slowest drift go, so that the raw trace shows what the sidecar had to work with."""


@dataclass(frozen=True)
class Flags:
    """What the detector said of the channels."""

    alarming: frozenset[str] = frozenset()
    """Derivations of the detector's own montage."""
    left_out: tuple[tuple[str, str], ...] = ()
    """Each electrode, with the reason."""


@dataclass(frozen=True)
class Row:
    name: str
    style: str
    """A side of the head for EEG; "raw" or "ecg" for an ECG lead before and after cleaning."""
    chain: int
    flag: str = ""
    """Empty, "alarm" or "out"."""
    reason: str = ""


@dataclass(frozen=True, eq=False)
class Traces:
    rows: list[Row]
    values: Floats
    """In microvolts, `(rows, samples)`."""


@dataclass(frozen=True, eq=False)
class Paper:
    start: float
    rate: float
    montage: str
    montages: list[str]
    eeg: Traces
    ecg: Traces
    """The first lead: raw, then clean where there is that or will be. It has no rows where there is no lead."""


def lay_out(
    excerpt: Excerpt, start: float, end: float, *, flags: Flags, filters: Filters, montage: str = "", least_rate: float
) -> Paper | None:
    """The traces between two times, if the excerpt reaches them. An unknown montage gives the detector's own."""
    rate, layout = excerpt.layout.sampling_rate, excerpt.layout
    step = max(int(rate // least_rate), 1)
    first, last = (min(max(round((time - excerpt.start) * rate), 0), excerpt.samples.shape[1]) for time in (start, end))
    if first >= last:
        return None
    settling = min(first // step, math.ceil(max(filters.settling_s, _ECG_FILTERS.settling_s) * rate / step))
    span = slice(first - settling * step, last)

    channels = tuple(layout.channels[row] for row in layout.rows("eeg"))
    offered = montages(channels) if channels else {AS_RECORDED: ()}
    montage = montage if montage in offered else next(iter(offered))
    eeg = ecg = Traces([], np.empty((0, len(range(first, last, step))), np.float32))
    if channels:
        rows, values = _derive(channels, excerpt.samples[layout.rows("eeg"), span], montage, flags)
        eeg = Traces(rows, filters.apply(values, rate, step)[:, settling:])
    if leads := layout.rows("ecg"):
        raw = excerpt.samples[leads[0], span]
        clean = np.full_like(raw, np.nan) if excerpt.clean_ecg is None else excerpt.clean_ecg[0, span]
        both = [Row("ECG raw", "raw", -1, reason=layout.channels[leads[0]].label), Row("ECG clean", "ecg", -1)]
        count = 2 if excerpt.clean_ecg is not None or layout.origin != "recording" else 1
        ecg = Traces(both[:count], _ECG_FILTERS.apply(np.array([raw, clean][:count]), rate, step)[:, settling:])
    return Paper(excerpt.start + first / rate, rate / step, montage, list(offered), eeg, ecg)


def _derive(channels: tuple[Channel, ...], signals: Floats, montage: str, flags: Flags) -> tuple[list[Row], Floats]:
    offered = montages(channels)
    watched = next(iter(offered.values()))
    left_out = dict(flags.left_out)
    reasons = [left_out.get(name, "") for name in unique([channel.label for channel in channels])]
    alarming = {row for trace in watched + offered[AS_RECORDED] if trace.name in flags.alarming for row in trace.rows}

    by_name = any(trace.name in flags.alarming for trace in offered[montage])

    rows = []
    for trace in offered[montage]:
        reason = next((reasons[row] for row in trace.rows if reasons[row]), "")
        alarm = trace.name in flags.alarming if by_name else not alarming.isdisjoint(trace.rows)
        rows.append(Row(trace.name, trace.side, trace.chain, "out" if reason else "alarm" if alarm else "", reason))

    if montage == AVERAGE:
        usable = [row for row, reason in enumerate(reasons) if not reason and np.isfinite(signals[row]).any()]
        signals = signals - signals[usable].mean(axis=0) if usable else signals
    pairs = [trace.rows for trace in offered[montage]]
    with np.errstate(invalid="ignore"):
        return rows, np.array([signals[p[0]] - signals[p[1]] if len(p) == 2 else signals[p[0]] for p in pairs])
