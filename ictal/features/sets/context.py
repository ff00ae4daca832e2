"""`context-1`: the ten features, the last seconds, and how far those are from the usual.

No input depends on the time since the start, on the source's rate or on other channels.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ictal.compiled import kernel
from ictal.features import rhythm
from ictal.features.baseline import LAG_HOPS, Baseline
from ictal.features.emd.features import envelope_with_recent, feature_names
from ictal.features.input_set import InputSet, Windows, WindowSettings
from ictal.signals import Floats
from ictal.threads import map_in_threads

_TEN = feature_names("envelope")
MEASURES = (*_TEN, *(f"recent_{name}" for name in _TEN), *rhythm.NAMES)
"""What is measured of each window by itself."""

_FIRST_OF_RHYTHM = len(MEASURES) - len(rhythm.NAMES)
_SHORT, _LEAST, _LONG = 3, 5, 8  # hops
_BANDS, _LEVELS = len(rhythm.BANDS), len(rhythm.LEVELS)
_EXCESSES = ("now", "3s", "8s", "least", "beyond_3s", "beyond_8s", "scaled")
_SUMMARIES = ("excess_top", "excess_mid", "excess_centre", "excess_tilt")

_SIZES = rhythm.LEVELS[_BANDS:]
_QUICK = ("periodicity", "beat", "fast_periodicity", "fast_beat")
_STEADY = ("size", "slope", "beat", "centroid", "peak")
_COLUMNS = {names: [rhythm.NAMES.index(name) for name in names] for names in (_QUICK, _STEADY)}

_BLOCK = 128  # windows for one thread at a time, which stay in its cache

Group = tuple[str, Sequence[str], Floats]


@kernel()
def _trends(series: Floats, result: Floats) -> None:
    """The short and the long mean, the least and the mean step of each measure, passing over hops that have none.

    `series` starts with the `_LONG` hops before those of `result`.
    """
    for hop in range(result.shape[1]):
        for row in range(series.shape[1]):
            newer = series[hop + _LONG, row]
            short, long, least, step = (
                result[0, hop, row],
                result[1, hop, row],
                result[2, hop, row],
                result[3, hop, row],
            )
            for i in range(newer.size):
                short[i], long[i], least[i], step[i] = newer[i], newer[i], newer[i], 0.0
            count = 1
            for age in range(1, _LONG):
                older = series[hop + _LONG - age, row]
                if not np.isnan(older[0]):
                    count += 1
                    for i in range(older.size):
                        long[i] += (older[i] - long[i]) / count
                        step[i] += (abs(newer[i] - older[i]) - step[i]) / (count - 1)
                        short[i] = long[i] if age < _SHORT else short[i]
                        least[i] = min(least[i], older[i]) if age < _LEAST else least[i]
                    newer = older


@kernel()
def _summarise(excess: Floats, centres: Floats, result: Floats) -> None:
    """Of each row of bands: the highest above 2 Hz, the mean of 2 to 8 Hz, the centre, and the top over 1 Hz."""
    for row in range(len(excess)):
        bands = excess[row]
        top, total, weighted = bands[1], 0.0, 0.0
        for i in range(_BANDS):
            top = max(top, bands[i]) if i else top
            weight = max(bands[i] + 0.3, 0.01) ** 2
            total, weighted = total + weight, weighted + weight * centres[i]
        result[row, 0], result[row, 1] = top, (bands[1] + bands[2] + bands[3] + bands[4]) / 4
        result[row, 2], result[row, 3] = weighted / total, top - bands[0]


def _groups(measures: Floats, trends: Floats, usual: Floats) -> Iterator[Group]:
    """Each group of inputs: the pattern of its names, what fills the pattern, and the values."""
    whole, recent, now = measures[..., :10], measures[..., 10:_FIRST_OF_RHYTHM], measures[..., _FIRST_OF_RHYTHM:]
    levels = trends[:3, ..., :_LEVELS]
    (short, long, _), (low, median, high) = levels, usual
    yield "{}", MEASURES[:_FIRST_OF_RHYTHM], measures[..., :_FIRST_OF_RHYTHM]
    yield "change_{}", _TEN, np.log((recent + 0.1) / (whole + 0.1))
    yield "level_{}", rhythm.LEVELS, short

    rises = np.concatenate([now[None, ..., :_LEVELS], levels]) - median
    beyond = levels[:2] - high
    yield "rise_{}", rhythm.LEVELS, long - median
    yield "rise_now_{}", _SIZES, rises[0, ..., _BANDS:]
    yield "beyond_{}", _SIZES, beyond[0, ..., _BANDS:]
    yield "range_{}", _SIZES, (high - low)[..., _BANDS:]
    excess = np.concatenate([rises, beyond, rises[1:2] / (high - low + 0.3)])
    summaries = np.empty((*excess.shape[:-1], len(_SUMMARIES)), np.float32)
    if excess.size:  # The names alone are asked for on import, which must not wait for a compiler.
        _summarise(excess.reshape(-1, _LEVELS), rhythm.BAND_CENTRES, summaries.reshape(-1, len(_SUMMARIES)))
    for kind, summary in zip(_EXCESSES, summaries, strict=True):
        kept = len(_SUMMARIES) if kind in ("3s", "8s") else 2
        yield "{}_" + kind, _SUMMARIES[:kept], summary[..., :kept]

    yield "{}_now", _QUICK, now[..., _COLUMNS[_QUICK]]
    yield "{}_8s", rhythm.SHAPES, trends[1, ..., _LEVELS:]
    yield "jitter_{}", _STEADY, trends[3][..., _COLUMNS[_STEADY]]


def context_names() -> tuple[str, ...]:
    """The names of the columns that `Context.push` returns."""
    shapes = (0, 0, len(MEASURES)), (4, 0, 0, len(rhythm.NAMES)), (3, 0, 0, _LEVELS)
    nothing = (np.empty(shape, np.float32) for shape in shapes)
    return tuple(pattern.format(name) for pattern, names, _ in _groups(*nothing) for name in names)


class _Measures:
    def __init__(self, settings: WindowSettings, derivations: Sequence[str]) -> None:
        self._settings = settings

    def __call__(self, windows: Windows) -> NDArray[np.float32]:
        settings, rate = self._settings, self._settings.sampling_rate
        measures = np.full((*windows.usable.shape, len(MEASURES)), np.nan, np.float32)
        all_hops, all_rows = np.nonzero(windows.usable & (windows.filled >= rhythm.SAMPLES)[:, None])

        def measure_block(first: int) -> None:
            hops, rows = all_hops[first : first + _BLOCK], all_rows[first : first + _BLOCK]
            recent = windows.samples[hops, rows, -rhythm.SAMPLES :]
            measures[hops, rows, _FIRST_OF_RHYTHM:] = rhythm.measure(recent, rate)
            whole = windows.filled[hops] >= settings.window
            measures[hops[whole], rows[whole], :_FIRST_OF_RHYTHM] = envelope_with_recent(
                windows.samples[hops[whole], rows[whole]], rate, rhythm.SAMPLES, settings.sifts
            )

        map_in_threads(measure_block, range(0, len(all_hops), _BLOCK))
        return measures


class RecentPast:
    """Remembers each derivation's last minutes."""

    def __init__(self, derivations: Sequence[str]) -> None:
        self._past: Floats = np.full((_LONG, len(derivations), len(rhythm.NAMES)), np.nan, np.float32)
        self._baseline = Baseline(len(derivations), _LEVELS)

    def push(self, measures: Floats, frozen: NDArray[np.bool_]) -> Floats:
        """From `(hops, derivations, MEASURES)` to inputs. The baseline learns nothing in hops that are `frozen`."""
        series = np.concatenate([self._past, measures[..., _FIRST_OF_RHYTHM:]])
        self._past = series[-_LONG:].copy()
        trends = np.empty((4, len(measures), *series.shape[1:]), np.float32)
        _trends(series, trends)
        usual = self._baseline.push(trends[0, ..., :_LEVELS], frozen)
        return np.concatenate([values for _, _, values in _groups(measures, trends, usual)], axis=-1)


_NAMES = context_names()
SETS = (
    InputSet(
        name="context-1",
        names=_NAMES,
        measure=_Measures,
        context=RecentPast,
        requires={"sampling_rate": 173.61 / 2, "emd": "compiled"},
        recovery_hops=5,  # by then the last seconds are sound
        lag_s=5.0,
        baseline_lag_hops=LAG_HOPS,
        change=lambda inputs: inputs[..., _NAMES.index("excess_top_8s")],
        size=lambda inputs: inputs[..., _NAMES.index("level_5hz")],
    ),
)
