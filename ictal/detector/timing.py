"""When a seizure began and ended, which is not when its alarm rose and fell.

The score says that there is a seizure, but it is seconds late at both ends. So the seizure's own pattern over
derivations and bands is taken from the hops that scored high, and the times are where that pattern comes and goes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ictal.features.bands import levels
from ictal.model.recipe import Recipe
from ictal.signals import Floats
from ictal.spans import Span

_USUAL_S = 120  # before the alarm, for the background
_PRESENT_HOPS, _FEWEST_USUAL_HOPS, _COMPARED_HOPS = 3, 3, 240
_EARLIEST_S = 30  # the longest that a seizure is taken to run before its score rises
_ONSET_STRENGTH = 0.25  # of the first seconds' pattern, for a hop to belong to the seizure
_EARLY_SCORE_WEIGHT, _EARLY_SCORE = 0.2, 4.0  # how far a score so much under the threshold speaks for that too
_END_STRENGTH, _END_WEIGHT, _END_MOST = 0.5, 2.0, 0.1
_END_SCORE, _END_LAG = 1.0, 0.6
_PAUSE_S, _PAUSE_STRENGTH = 8, 0.2  # so long with so little of the pattern parts two seizures
_SCORE_SCALE = 2.0  # log-odds


class Moment(NamedTuple):
    """One hop. What was not judged is NaN."""

    time: float
    score: float
    powers: Floats
    """`(derivations, bands)`."""


class Contrast(NamedTuple):
    """The powers as an alarm rises, and their median in up to four minutes before its onset. NaN where unknown."""

    present: Floats
    usual: Floats
    usual_total: Floats
    """Over all bands."""
    usual_hops: int


def contrast(history: Sequence[Moment], onset: float) -> Contrast:
    present = np.mean([moment.powers for moment in islice(reversed(history), _PRESENT_HOPS)], axis=0)
    before = [
        m.powers for m in islice(reversed(history), _COMPARED_HOPS) if m.time < onset and not np.isnan(m.powers).all()
    ]
    known = np.array(before if len(before) >= _FEWEST_USUAL_HOPS else [np.nan * present])
    return Contrast(present, _median_of(known), _median_of(known.sum(axis=-1)), len(before))


@dataclass(frozen=True, eq=False)
class _Course:
    """The hops around one alarm in which there was EEG."""

    times: Floats
    """Of each hop's end."""
    margins: Floats
    """The log-odds above the threshold's."""
    changes: Floats
    """`(hops, derivations · bands)`: levels less the background's."""
    recipe: Recipe

    def hops(self, seconds: float) -> int:
        return max(round(seconds / self.recipe.hop_s), 1)

    def strength(self, typical: NDArray[np.intp]) -> Floats:
        """How much each hop has of the pattern of the `typical` ones: 0 in the background, and about 1 in those."""
        along = self.changes @ self.changes[typical].mean(axis=0)
        return np.asarray(along / max(np.quantile(along[typical], 0.6), 1e-9)).clip(-0.2, 1.2)

    def sureness(self, margin: float, lag_s: float) -> Floats:
        """From -1 to 1: whether the score, `lag_s` after each hop, is within `margin` of the threshold."""
        later = np.minimum(np.arange(len(self.times)) + self.hops(lag_s), len(self.times) - 1)
        return np.asarray((self.margins[later] + margin) / _SCORE_SCALE).clip(-1, 1)

    def onset(self, rise: int, earliest: int) -> int:
        """The first hop of the seizure whose score reached the threshold at `rise`."""
        lag, earliest = self.recipe.lag_s, min(max(earliest, rise - self.hops(_EARLIEST_S)), rise)
        strength = self.strength(np.arange(max(rise - self.hops(lag), earliest), rise + 1))
        gains = strength - _ONSET_STRENGTH + _EARLY_SCORE_WEIGHT * self.sureness(_EARLY_SCORE, lag)
        return rise - int(gains[earliest : rise + 1][::-1].cumsum().argmax())

    def end(self, first: int, latest: int, strength: Floats) -> int:
        """Its last hop. Slowing and muscle outlast a seizure, so the pattern may cut it short but hardly prolong it."""
        gains = _END_WEIGHT * np.minimum(strength - _END_STRENGTH, _END_MOST)
        gains += self.sureness(_END_SCORE, _END_LAG * self.recipe.lag_s)
        return first + int(gains[first : latest + 1].cumsum().argmax())

    def first_after(self, time: float) -> int:
        return int(np.searchsorted(self.times, time + self.recipe.hop_s / 2))

    def start_of(self, hop: int) -> float:
        return max(round(float(self.times[hop]) - self.recipe.hop_s, 3), 0.0)


def _course(history: Sequence[Moment], raised: float, threshold: float, recipe: Recipe) -> _Course | None:
    """None if nothing shows what the background is like."""
    since = raised - recipe.lag_s - _USUAL_S
    moments = list(takewhile(lambda moment: moment.time >= since, reversed(history)))[::-1]
    times, scores, powers = map(np.array, zip(*moments, strict=True))
    kept = ~np.isnan(powers).all(axis=(1, 2))
    times, scores, found = times[kept], np.nan_to_num(scores[kept]).clip(1e-9, 1 - 1e-9), levels(powers[kept])
    margins = np.log(scores / (1 - scores) * (1 - threshold) / threshold)
    usual = times < raised - 2 * recipe.lag_s
    if usual.sum() < _FEWEST_USUAL_HOPS:
        usual |= (times > raised) & (margins < -_EARLY_SCORE)
    if usual.sum() < _FEWEST_USUAL_HOPS:
        return None
    changes = np.nan_to_num(found - _median_of(found[usual]))
    return _Course(times, margins, changes.reshape(len(times), -1), recipe)


def _median_of(found: Floats) -> Floats:
    """The median over the first axis, passing over NaN; NaN where there is nothing else."""
    middle = np.maximum(np.count_nonzero(~np.isnan(found), axis=0) - 1, 0) // 2
    return np.asarray(np.take_along_axis(np.sort(found, axis=0), middle[None], axis=0)[0])


def onset(history: Sequence[Moment], threshold: float, recipe: Recipe, after: float) -> float:
    """The first estimate, for an alarm that rises with the last moment. The seizure before ended at `after`."""
    raised = history[-1].time
    if course := _course(history, raised, threshold, recipe):
        return course.start_of(course.onset(len(course.times) - 1, course.first_after(after)))
    return round(max(raised - 2 * recipe.lag_s, history[0].time - recipe.hop_s, 0.0), 3)


def seizures(
    history: Sequence[Moment], raised: float, threshold: float, recipe: Recipe, after: float, *, cut_off: bool
) -> list[Span]:
    """The final estimates, for the alarm that was `raised` then. Empty if the history cannot give any.

    With `cut_off`, the signal ended while the score held the alarm up, so a pattern that remains runs to the end.
    """
    course = _course(history, raised, threshold, recipe) if history and history[0].time <= raised else None
    if not course or not (high := np.flatnonzero((course.margins >= 0) & (course.times >= raised))).size:
        return []
    lag = course.hops(recipe.lag_s)
    strength = course.strength(np.unique(np.maximum([high - lag // 2, high - lag], 0)))
    found, earliest, settled = [], course.first_after(after), 0
    for first, last in _stretches(strength, course.hops(_PAUSE_S)):
        own = high[(high >= max(first, settled)) & (high <= last + lag)]
        if own.size:
            begun = course.onset(min(own[0], last), earliest)
            ended = course.end(min(own[0], last), last, strength)
            if cut_off and last >= len(strength) - _PRESENT_HOPS:
                ended = len(strength) - 1
            found.append((course.start_of(begun), round(float(course.times[ended]), 3)))
            earliest, settled = last + 1, last + 1 + lag  # Until then, a high score is still this seizure's.
    return found


def _stretches(strength: Floats, pause: int) -> list[tuple[int, int]]:
    """The first and last hop of each stretch that shows the pattern without a `pause`. A lone hop is none."""
    shows = np.convolve(strength > _PAUSE_STRENGTH, np.ones(3), "same") >= 2
    runs = np.split(hops := np.flatnonzero(shows), np.flatnonzero(np.diff(hops) > pause) + 1)
    return [(int(run[0]), int(run[-1])) for run in runs if run.size]
