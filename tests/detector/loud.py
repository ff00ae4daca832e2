"""A model that calls any large rhythm a seizure, so that tests of the plumbing do not depend on a trained one."""

import math
from functools import cache

from ictal.model.classifier import Classifier, Input
from ictal.model.recipe import AlarmRule, Model, Recipe
from ictal.replay.simulator import Simulation
from ictal.signals import Chunk

_RECIPE = Recipe(band=(0.5, 40))
LOUD = Model(
    name="loud",
    recipe=_RECIPE,
    classifier=Classifier(
        scaling=tuple(
            Input(name=name, low=0.01, high=1e4, log=True, centre=math.log(14), spread=0.1)
            for name in _RECIPE.input_set.names
        ),
        bias=0.0,
        trees=("amplitude3",),
    ),
    alarm=AlarmRule(release=1, quiet_s=5),
)


class Patient(Simulation):
    """Is simulated only once for all tests."""

    def chunks(self, seconds=4.0):
        samples, size = _samples(self), max(1, round(seconds * self.sampling_rate))
        for first in range(0, samples.shape[1], size):
            yield Chunk(samples[:, first : first + size].copy(), first / self.sampling_rate)


@cache
def _samples(patient):
    return Simulation(**vars(patient)).samples()


def patient(**changes):
    """Two electrodes over a seizure from 70 to 110 s."""
    settings = {"sampling_rate": 128, "channels": 2, "duration": 220, "seizures": ((70, 110),), "ecg": False}
    return Patient(**settings | changes)


def kinds(events):
    return [f"{event.event}:{event.kind}" if hasattr(event, "kind") else event.event for event in events]
