"""A model that calls any large rhythm a seizure, so that tests of the plumbing do not depend on a trained one."""

import math

from ictal.model.classifier import Classifier, Input
from ictal.model.file import input_names
from ictal.model.recipe import AlarmRule, Model, Recipe
from ictal.replay.simulator import Simulation

_RECIPE = Recipe(band=(0.5, 40))
LOUD = Model(
    name="loud",
    recipe=_RECIPE,
    classifier=Classifier(
        scaling=tuple(
            Input(name=name, low=0.01, high=1e4, log=True, centre=math.log(14), spread=0.1)
            for name in input_names(_RECIPE)
        ),
        bias=0.0,
        trees=("amplitude3",),
    ),
    alarm=AlarmRule(release=1, quiet_s=5),
)


def patient(**changes):
    """Two electrodes over a seizure from 70 to 110 s."""
    settings = {"sampling_rate": 128, "channels": 2, "duration": 220, "seizures": ((70, 110),), "ecg": False}
    return Simulation(**settings | changes)


def kinds(events):
    return [f"{event.event}:{event.kind}" if hasattr(event, "kind") else event.event for event in events]
