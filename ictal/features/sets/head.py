"""`head-1`, the inputs of `scalp`: a derivation's last seconds, its baseline, its neighbours and the whole head.

docs/scalp.md explains the names. No input stands for the time since the start, or for the source's rate.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ictal.channels.sites import position, sites_in
from ictal.compiled import kernel, rehearses, subroutine, subroutine_with
from ictal.features import seconds
from ictal.features.emd.features import extract_features, feature_names
from ictal.features.input_set import InputSet, Windows, WindowSettings
from ictal.signals import Floats

Integers = NDArray[np.int64]

_TEN = feature_names("envelope")
_RENEWAL_HOPS = 16
"""The EMD is most of the work, and its window changes slowly. So the derivations take turns, each this often."""
_MEASURES, _LEVELS = len(seconds.NAMES), len(seconds.LEVELS)


class _FirstStage:
    """The first stage: the measures of the last seconds, then the ten features as they were last renewed."""

    def __init__(self, settings: WindowSettings, derivations: Sequence[str]) -> None:
        self._sifts = settings.sifts
        self._held = np.zeros((len(derivations), len(_TEN)), np.float32)
        self._was_usable = np.zeros(len(derivations), bool)

    def __call__(self, windows: Windows) -> NDArray[np.float32]:
        usable = windows.usable
        hops, rows = usable.shape
        recent = np.ascontiguousarray(windows.samples[..., -seconds.SAMPLES :]).reshape(-1, seconds.SAMPLES)
        lately = seconds.measure(recent).reshape(hops, rows, -1)

        turn = (windows.numbers[:, None] + np.arange(rows)) % _RENEWAL_HOPS == 0
        due = usable & (turn | ~np.vstack([self._was_usable, usable[:-1]]))
        whole = windows.samples[due]
        halved = (whole[:, :-2:2] + whole[:, 2::2] + 2 * whole[:, 1:-1:2]) / 4
        ten = np.empty((hops + 1, rows, len(_TEN)), np.float32)
        ten[0], ten[1:][due] = self._held, extract_features(halved, seconds.RATE_HZ / 2, "envelope", sifts=self._sifts)
        renewed = np.maximum.accumulate(due * np.arange(1, hops + 1)[:, None])
        measures = np.concatenate([lately, ten[renewed, np.arange(rows)]], axis=-1)
        self._held, self._was_usable = measures[-1, :, _MEASURES:].copy(), usable[-1].copy()
        measures[~usable] = np.nan
        return measures


# Each second, a derivation has these views of every measure. The last four are the baseline's, and only of levels.
_ZERO, _NOW, _3S, _8S, _16S, _LEAST, _BEFORE, _JITTER, _LOW, _MEDIAN, _HIGH, _RECORD = range(12)
_QUANTILES = (0.15, 0.5, 0.9, 0.985)
_PAST_HOPS = 16
_LAG_HOPS = 45
"""A second joins the baseline this much later, so that a seizure that builds slowly is not compared with itself.
In the first two minutes the wait is shorter: at 10 s, the first 3 have joined, and at 60 s the first 35."""
_MEMORY = 120
"""The baseline holds this many values, one from every other second: four minutes."""

_SPANS = {
    "now": (_NOW, _ZERO),
    "3s": (_3S, _ZERO),
    "8s": (_8S, _ZERO),
    "16s": (_16S, _ZERO),
    "least": (_LEAST, _ZERO),
    "jitter": (_JITTER, _ZERO),
    "step": (_3S, _BEFORE),
    "rise_now": (_NOW, _MEDIAN),
    "rise_3s": (_3S, _MEDIAN),
    "rise_8s": (_8S, _MEDIAN),
    "rise_16s": (_16S, _MEDIAN),
    "rise_least": (_LEAST, _MEDIAN),
    "over_low": (_8S, _LOW),
    "beyond_3s": (_3S, _HIGH),
    "beyond_8s": (_8S, _HIGH),
    "record": (_3S, _RECORD),
    "range": (_HIGH, _LOW),
}
"""An input is one view less another..."""
_GROUPS = {"top": ("3hz", "21hz", True), "beta": ("16hz", "21hz", True)}
_GROUPS |= {"delta": ("2hz", "3hz", False), "mid": ("3hz", "9hz", False), "fast": ("12hz", "21hz", False)}
"""...of one measure, or of the bands from one to another: their largest if the flag is set, or else their mean."""

_OWN = {
    "top": "least step rise_now rise_3s rise_8s rise_16s rise_least over_low beyond_3s beyond_8s record",
    "mid": "8s step rise_now rise_3s rise_16s rise_least beyond_3s",
    "fast": "8s step rise_now rise_3s beyond_3s",
    "2hz": "rise_3s",
    "5hz": "rise_3s rise_8s",
    "7hz": "rise_3s rise_8s",
    "12hz": "rise_3s",
    "16hz": "rise_3s",
    "35hz": "rise_3s",
    "size": "3s jitter",
    "slope": "3s jitter rise_now rise_3s beyond_3s range",
    "sustained_size": "3s rise_3s beyond_3s",
    "sustained_slope": "3s rise_now rise_3s beyond_3s record",
    "burstiness": "now 3s 8s 16s rise_8s",
    "size_burstiness": "now 8s",
    "unevenness": "now 3s 8s",
    "slope_kurtosis": "3s 8s rise_8s",
    "kurtosis": "3s 8s",
    "asymmetry": "8s",
    "periodicity": "3s 8s 16s",
    "beat": "8s",
    "fast_periodicity": "now 3s 8s 16s",
    "fast_beat": "now 8s",
    "spike_wave": "8s least",
    "peakedness": "3s",
    "peak": "8s jitter",
}
_CONTRASTS = {
    # Muscle rises most in the top band, and the brain's fast activity below it.
    "beta_over_muscle_3s": ("beta_rise_3s", "35hz_rise_3s"),
    "top_over_muscle_3s": ("top_rise_3s", "35hz_rise_3s"),
    "fast_over_delta_3s": ("fast_rise_3s", "delta_rise_3s"),
    "brief_size_rise": ("brief_size_now", "sustained_size_usual"),
    "brief_slope_rise": ("brief_slope_now", "sustained_slope_usual"),
}
_SPANS["usual"] = (_MEDIAN, _ZERO)

_HEAD, _FOCUS, _NEAR, _SIDE, _MOST = range(5)
_TOGETHER = {
    "head": "beta_over_muscle_3s top_over_muscle_3s fast_over_delta_3s top_step fast_step mid_8s mid_rise_3s "
    "mid_rise_16s rise_3s_2hz sustained_size_rise_3s sustained_slope_rise_3s size_jitter burstiness_3s burstiness_8s "
    "slope_kurtosis_3s kurtosis_8s periodicity_3s fast_periodicity_3s top_rise_now fast_rise_now brief_slope_rise "
    "slope_jitter unevenness_now",
    "focus": "top_rise_3s mid_rise_3s rise_3s_35hz fast_periodicity_3s burstiness_3s burstiness_8s brief_slope_rise "
    "slope_jitter unevenness_now size_burstiness_now top_beyond_3s",
    "near": "top_rise_8s fast_rise_3s fast_periodicity_3s burstiness_3s top_beyond_3s spike_wave_least",
    "side": "top_rise_3s mid_rise_3s fast_rise_3s",
    "most": "top_rise_3s top_beyond_3s",
}
"""The mean over the head; the mean weighted toward what rose most; the neighbours' mean; the excess over the other
side; and the value that three quarters of the head reach."""


def _name(measure: str, span: str) -> str:
    return f"{span}_{measure}" if measure[0].isdigit() else f"{measure}_{span}"  # A name starts with a letter.


def _term(measure: str, span: str) -> tuple[int, ...]:
    first, last, largest = _GROUPS.get(measure, (measure, measure, False))
    return *_SPANS[span], seconds.NAMES.index(first), seconds.NAMES.index(last) + 1, largest


_TERMS = {f"{m}_{span}": _term(m, span) for m in (*seconds.NAMES, *_GROUPS) for span in _SPANS}
_NO_TERM: tuple[int, ...] = (_ZERO, _ZERO, 0, 1, 0)
_RECIPES = {_name(m, span): (_term(m, span), _NO_TERM) for m, spans in _OWN.items() for span in spans.split()}
_RECIPES |= {name: (_TERMS[first], _TERMS[second]) for name, (first, second) in _CONTRASTS.items()}
_POOLED = [(kind, name) for kind, names in _TOGETHER.items() for name in names.split()]
NAMES = (*_RECIPES, *(f"{kind}_{name}" for kind, name in _POOLED), "alone", *_TEN)
SPIKE_WAVE = [column for column, name in enumerate(NAMES) if "spike_wave" in name]
"""The inputs that tell spike-and-wave by its shape, with no baseline."""

_OWN_TABLE = np.array(list(_RECIPES.values()), np.int64)
_POOLED_TABLE = np.array([(list(_TOGETHER).index(kind), NAMES.index(name)) for kind, name in _POOLED], np.int64)
_FOCUS_COLUMN = NAMES.index("top_rise_3s")


class _Memory(NamedTuple):
    """What is remembered of each derivation. The first axis of every array is the derivation."""

    past: Floats
    """The last measures, in a ring by hop. NaN where there were none."""
    waiting: Floats
    """Levels on their way to the baseline, in a ring by the count of usable hops."""
    joined: Floats
    """The baseline's values, in a ring."""
    ordered: Floats
    """The same, sorted for each level."""
    counts: Integers
    """Usable hops; those that have left `waiting`; those that have joined."""
    views: Floats


@subroutine
def _look_back(past: Floats, hop: int, views: Floats) -> None:
    """Fill the views of the last seconds, passing over those without measures."""
    newer = past[hop % _PAST_HOPS]
    total, least, jitter, before = views[_16S], views[_LEAST], views[_JITTER], views[_BEFORE]
    for i in range(_MEASURES):
        views[_NOW, i] = total[i] = least[i] = newer[i]
        jitter[i] = before[i] = 0
    count, earlier = 1, 0
    for age in range(1, _PAST_HOPS):
        if age == 3 or age == 8:
            mean, share = views[_3S if age == 3 else _8S], np.float32(1 / count)
            for i in range(_MEASURES):
                mean[i] = share * total[i]
        if age == 8:
            for i in range(_MEASURES):
                jitter[i] *= np.float32(1 / max(count - 1, 1))
        older = past[(hop - age) % _PAST_HOPS]
        if np.isnan(older[0]):
            continue
        count += 1
        for i in range(_MEASURES):
            total[i] += older[i]
        for i in range(_MEASURES if age < 5 else 0):
            least[i] = min(least[i], older[i])
        for i in range(_MEASURES if age < 8 else 0):
            jitter[i] += abs(newer[i] - older[i])
        for i in range(_MEASURES if 6 <= age < 14 else 0):
            before[i] += older[i]
        newer, earlier = older, earlier + (6 <= age < 14)
    for i in range(_MEASURES):
        total[i] *= np.float32(1 / count)
        before[i] = before[i] * np.float32(1 / earlier) if earlier else newer[i]


@subroutine
def _exchange(ordered: Floats, size: int, old: float, new: float) -> None:
    """Put `new` into the first `size` of `ordered`, in place of `old`."""
    leaves = enters = np.int32(0)
    for i in range(_MEMORY):
        leaves += np.int32(ordered[i] < old)
        enters += np.int32(ordered[i] < new)
    at, to = np.uintp(min(int(leaves), size - 1)), np.uintp(min(int(enters - (enters > leaves)), size - 1))
    one = np.uintp(1)
    while at < to:
        ordered[at] = ordered[at + one]
        at += one
    while at > to:
        ordered[at] = ordered[at - one]
        at -= one
    ordered[to] = new


@subroutine
def _follow_baseline(memory: _Memory, row: int, frozen: bool) -> None:
    counts, views = memory.counts[row], memory.views[row]
    seen, waiting = counts[0], memory.waiting[row]
    for i in range(_LEVELS):
        waiting[seen % len(waiting), i] = views[_3S, i]
    counts[0] += 1
    if counts[1] > max(seen // 4, 2 * (seen - 9) // 3, seen - _LAG_HOPS):
        return
    levels = waiting[counts[1] % len(waiting)]
    counts[1] += 1
    if counts[2] and (frozen or counts[1] % 2 == 0):
        return
    slot = memory.joined[row, counts[2] % _MEMORY]
    counts[2] += 1
    size = min(counts[2], _MEMORY)
    for i in range(_LEVELS):
        _exchange(memory.ordered[row, i], size, slot[i], levels[i])
        slot[i] = levels[i]
    for q in range(len(_QUANTILES)):
        rank = int((size - 1) * _QUANTILES[q] + 0.5)
        for i in range(_LEVELS):
            views[_LOW + q, i] = memory.ordered[row, i, rank]


@subroutine
def _value(views: Floats, table: Integers, column: int, side: int) -> float:
    view, less = np.uintp(table[column, side, 0]), np.uintp(table[column, side, 1])
    first, stop = np.uintp(table[column, side, 2]), np.uintp(table[column, side, 3])
    largest = total = views[view, first] - views[less, first]
    if stop - first == 1:
        return float(total)
    for i in range(first + np.uintp(1), stop):
        difference = views[view, i] - views[less, i]
        largest, total = max(largest, difference), total + difference
    return float(largest if table[column, side, 4] else total / np.float32(stop - first))


@subroutine_with(fastmath={"reassoc", "contract"})
def _weighted_mean(values: Floats, weights: Floats, usable: Floats) -> float:
    total = weight = np.float32(0)
    for i in range(len(values)):
        total += weights[i] * values[i]
        weight += weights[i] * usable[i]
    return float(total / weight)


@subroutine
def _lower_quartile(values: Floats, usable: Floats, count: int) -> float:
    quartile = -np.inf
    for i in range(len(values)):
        below = 0
        for j in range(len(values)):
            below += (values[j] < values[i]) & (usable[j] > 0)
        if usable[i] and below <= count // 4:
            quartile = max(quartile, values[i])
    return quartile


@subroutine
def _pool(inputs: Floats, table: Integers, first: int, weights: Floats, scratch: Floats) -> None:
    """Fill the columns of one hop, from `first` on, that judge derivations together. The last is `alone`."""
    usable, focus, values, count = scratch[0], scratch[1], scratch[2], 0
    for row in range(len(inputs)):
        rise = inputs[row, _FOCUS_COLUMN]
        usable[row] = not np.isnan(rise)
        focus[row] = np.exp(np.float32(3) * min(max(rise, np.float32(-5)), np.float32(5))) if usable[row] else 0
        count += int(usable[row])
    for number in range(len(table) if count else 0):
        kind, source, shared = table[number, 0], table[number, 1], 0.0
        for row in range(len(inputs)):
            values[row] = inputs[row, source] if usable[row] else 0
        if kind == _MOST:
            shared = _lower_quartile(values, usable, count)
        elif kind <= _FOCUS:
            shared = _weighted_mean(values, focus if kind == _FOCUS else usable, usable)
        for row in range(len(inputs)):
            if _NEAR <= kind <= _SIDE:
                shared = _weighted_mean(values, weights[kind - _NEAR, row], usable)
            if usable[row]:
                inputs[row, first + number] = values[row] - shared if kind == _SIDE else shared
    for row in range(len(inputs)):
        inputs[row, first + len(table)] = np.float32(count == 1) if usable[row] else np.float32(np.nan)


@kernel(allocates=False)
def _advance(
    measures: Floats,
    frozen: NDArray[np.bool_],
    hop: int,
    memory: _Memory,
    own: Integers,
    pooled: Integers,
    weights: Floats,
    scratch: Floats,
    inputs: Floats,
) -> None:
    for at in range(len(measures)):
        for row in range(measures.shape[1]):
            now, out, views = measures[at, row], inputs[at, row], memory.views[row]
            for i in range(_MEASURES):
                memory.past[row, (hop + at) % _PAST_HOPS, i] = now[i]
            if np.isnan(now[0]):
                for i in range(len(out)):
                    out[i] = np.nan
                continue
            _look_back(memory.past[row], hop + at, views)
            _follow_baseline(memory, row, frozen[at])
            for i in range(len(own)):
                out[i] = _value(views, own, i, 0) - (_value(views, own, i, 1) if own[i, 1, 0] else 0.0)
            for i in range(len(_TEN)):
                out[len(out) - len(_TEN) + i] = now[_MEASURES + i]
        _pool(inputs[at], pooled, len(own), weights, scratch)


def places(derivations: Sequence[str]) -> Floats:
    """How far each derivation's middle lies to the right and front, in steps of the 10-10 grid. NaN if unknown."""
    found = [[position(site) for site in sites_in(name)] or [(np.nan, np.nan)] for name in derivations]
    return np.array([np.mean(ends, axis=0) for ends in found])


@lru_cache(64)  # Training meets each montage in many excerpts.
def _weights(derivations: tuple[str, ...]) -> Floats:
    """How much each derivation counts as a neighbour of each other, and as its counterpart on the other side.

    Where a place is unknown, the neighbours are the adjacent channels, and the other side is the whole head.
    """
    here, order = places(derivations), np.arange(len(derivations))
    apart, across = (np.linalg.norm(there[:, None] - here, axis=-1) for there in (here, here * (-1, 1)))
    near = np.where(np.isnan(apart), abs(order[:, None] - order) == 1, np.exp(-0.5 * (apart / 1.7) ** 2))
    np.fill_diagonal(near, 1e-3)  # A derivation without neighbours stands for them itself.
    opposite = np.where(np.isnan(across), 1 / len(here), np.exp(-0.5 * across**2)) + 1e-6
    return np.array([near, opposite], np.float32).round(6)


class _Context:
    """The second stage, which remembers each derivation's last minutes."""

    def __init__(self, derivations: Sequence[str]) -> None:
        rows = len(derivations)
        self._weights, self._hop = _weights(tuple(derivations)), 0
        self._memory = _Memory(
            past=np.full((rows, _PAST_HOPS, _MEASURES), np.nan, np.float32),
            waiting=np.zeros((rows, _LAG_HOPS + 1, _LEVELS), np.float32),
            joined=np.full((rows, _MEMORY, _LEVELS), np.inf, np.float32),
            ordered=np.full((rows, _LEVELS, _MEMORY), np.inf, np.float32),
            counts=np.zeros((rows, 3), np.int64),
            views=np.zeros((rows, _RECORD + 1, _MEASURES), np.float32),
        )

    def push(self, measures: Floats, frozen: NDArray[np.bool_]) -> Floats:
        hops, rows, _ = measures.shape
        inputs, scratch = np.empty((hops, rows, len(NAMES)), np.float32), np.empty((3, rows), np.float32)
        given = np.require(measures, np.float32, ["C", "W"]), np.require(frozen, bool, ["C", "W"])
        _advance(*given, self._hop, self._memory, _OWN_TABLE, _POOLED_TABLE, self._weights, scratch, inputs)
        self._hop += hops
        return inputs


@rehearses(_advance)
def _rehearse() -> None:
    _Context(["C3"]).push(np.zeros((1, 1, _MEASURES + len(_TEN))), np.zeros(1, bool))


_SIZES = "top_least mid_8s fast_8s size_3s slope_3s sustained_size_3s sustained_slope_3s head_mid_8s"
_LOGGED_SIZES = np.isin(NAMES, _SIZES.split())
_PLAIN_SIZES = np.array([name.startswith("amplitude") for name in NAMES])


def amplified(inputs: Floats, log_gains: Floats) -> Floats:
    """Rows of inputs, as they would be at another gain. Only a few inputs depend on it."""
    shifts, result = log_gains.astype(np.float32)[..., None], inputs.copy()
    result[..., _LOGGED_SIZES] += shifts
    result[..., _PLAIN_SIZES] *= np.exp(shifts)
    return result


def _change(inputs: Floats) -> Floats:
    change: Floats = np.maximum(inputs[..., NAMES.index("top_rise_8s")], inputs[..., _FOCUS_COLUMN] - 0.2) - 0.1
    return change


SETS = (
    InputSet(
        name="head-1",
        names=NAMES,
        measure=_FirstStage,
        context=_Context,
        requires={"sampling_rate": seconds.RATE_HZ, "hop": seconds.RATE_HZ, "window": 3021, "emd": "compiled"},
        shortest_s=2.5,
        recovery_hops=5,  # by then the last seconds are sound
        lag_s=4.0,
        baseline_lag_hops=_LAG_HOPS,
        of_setup=("alone",),
        change=_change,
        size=lambda inputs: inputs[..., NAMES.index("mid_8s")],
    ),
)
