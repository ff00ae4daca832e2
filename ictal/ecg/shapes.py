"""The shapes that one lead's QRS complexes take."""

from collections import deque
from statistics import median
from typing import NamedTuple

import numpy as np

from ictal.ecg.peaks import Peak
from ictal.signals import Floats

ALIKE = 0.9
"""The correlation at which two peaks plainly have one shape."""
EXACT = 0.97
"""That at which they have, whatever else speaks against it."""
SMALLEST, LARGEST = 0.55, 1.8
"""Breathing and noise leave a beat within these multiples of its shape."""


class Shape:
    """The running mean of the QRS complexes of one kind."""

    def __init__(self, peak: Peak, play: int) -> None:
        self.proven = False
        """Whether it has been seen plainly to be the heart's."""
        self.count = 0
        self._wave, self._play = peak.wave[play:-play].copy(), play
        self._energy = float(self._wave @ self._wave)
        self._likenesses: deque[float] = deque(maxlen=9)
        self._misfits: deque[float] = deque(maxlen=15)

    def match(self, peak: Peak) -> "ShapeMatch":
        products = np.correlate(peak.wave, self._wave)
        top = int(products.argmax())
        part, product = peak.wave[top : top + len(self._wave)], float(products[top])
        likeness = product / (self._energy * float(part @ part)) ** 0.5 if product > 0 else 0.0
        return ShapeMatch(self, likeness, product / self._energy, top - self._play, products)

    def learn(self, peak: Peak, match: "ShapeMatch") -> None:
        self.count += 1
        gain = min(match.vertex()[1], 1 / match.likeness)  # at a low rate, a beat falls well between two samples
        size, likeness = gain * match.size, gain * match.likeness
        self._likenesses.append(likeness)
        self._wave = 0.9 * self._wave + 0.1 * peak.wave[match.shift + self._play :][: len(self._wave)]
        self._energy = float(self._wave @ self._wave)
        self._misfits.append((size / likeness) ** 2 - 2 * size + 1)  # as a share of the energy
        # Five as alike as clean beats, or fifteen nearly so: hours of an electrode's jolts seldom give that by chance.
        if not self.proven and len(misfits := list(self._misfits)) >= 5:
            self.proven = max(misfits[-5:]) < 0.03 or (len(misfits) == 15 and median(misfits) < 0.06)

    def fits_well(self) -> bool:
        """Whether its latest peaks had its shape, as beats do even under heavy noise, and jolts do not."""
        return median(self._likenesses) > 0.88


class ShapeMatch(NamedTuple):
    shape: Shape
    likeness: float
    """The correlation of the peak with the shape."""
    size: float
    """The peak as a multiple of the shape."""
    shift: int
    """From the peak to the shape's middle, in samples."""
    products: Floats
    """Their product at each shift."""

    def vertex(self) -> tuple[float, float]:
        """The shift at which a parabola through the best three products peaks, and its height over the best's."""
        top = self.shift + len(self.products) // 2
        if not 0 < top < len(self.products) - 1:
            return self.shift, 1.0
        left, middle, right = self.products[top - 1 : top + 2].tolist()
        offset = 0.5 * (right - left) / (2 * middle - left - right)
        return self.shift + offset, 1 + 0.25 * (right - left) * offset / middle


class KnownShapes:
    """Up to five shapes, each learnt from three peaks that were alike."""

    def __init__(self, play: int) -> None:
        self._play = play
        self._shapes: list[Shape] = []  # the most recently seen first
        self._strangers: deque[Peak] = deque(maxlen=12)

    def is_usual(self, shape: Shape) -> bool:
        """Whether it is a main shape of the lead, or the latest. A rare one may be a P wave or an electrode's jolt."""
        return shape is self._shapes[0] or shape.count >= min(100, 0.2 * max(other.count for other in self._shapes))

    def match(self, peak: Peak) -> ShapeMatch | None:
        best = None
        for shape in self._shapes:
            match = shape.match(peak)
            if SMALLEST < match.size < LARGEST and match.likeness > ALIKE:
                return match
            if best is None or (match.size > SMALLEST, match.likeness) > (best.size > SMALLEST, best.likeness):
                best = match
        return best

    def learn(self, peak: Peak, match: ShapeMatch) -> None:
        match.shape.learn(peak, match)
        if not self._shapes or match.shape is not self._shapes[0]:
            self._shapes = [match.shape, *(shape for shape in self._shapes if shape is not match.shape)][:5]

    def twins(self, peak: Peak, likeness: float, since: float) -> list[tuple[Peak, ShapeMatch]]:
        """A peak of no known shape, after its twins from `since` on, if it has two. They match a new shape."""
        shape = Shape(peak, self._play)
        self._strangers.append(peak)
        matches = [(other, shape.match(other)) for other in self._strangers if other.time > since]
        twins = [(other, match) for other, match in matches if match.likeness > likeness and 0.7 < match.size < 1.4]
        if len(twins) < 3 or peak.height < 0.5 * median(other.height for other, _ in matches):
            return []
        self._strangers.clear()
        return twins
