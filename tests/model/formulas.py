"""Random formulas, and Python's own reading of them as the oracle."""

import math

import numpy as np
from hypothesis import strategies as st

from ictal.model.classifier import Classifier, Input

SCALING = (
    Input(name="amplitude", low=0.5, high=300.0, log=True, centre=3.0, spread=1.5),
    Input(name="change", low=-4.0, high=6.0, log=False, centre=0.25, spread=2.0),
    Input(name="double", low=-2.0, high=2.0, log=False, centre=0.0, spread=1.0),  # A keyword of C.
)
NAMES = tuple(entry.name for entry in SCALING)
ROWS = np.random.default_rng(0).uniform([-5, -6, -3], [400, 8, 3], size=(40, 3))

numbers = st.integers(-300, 300).map(lambda hundredths: repr(hundredths / 100))
formulas = st.recursive(
    st.sampled_from(NAMES) | numbers,
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from("+-*"), inner),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), inner, inner),
        st.builds("ramp({}, {}, {})".format, inner, numbers, st.sampled_from([-3.5, 3.5])),
    ),
    max_leaves=10,
)


def classifier_of(*trees):
    return Classifier(scaling=SCALING, bias=-0.75, trees=trees)


def ramp(value, start, end):
    return float(np.interp(value, sorted([start, end]), [0, 1] if start < end else [1, 0]))


def held(row):
    return {entry.name: min(max(value, entry.low), entry.high) for entry, value in zip(SCALING, row, strict=True)}


def python_log_odds(trees, row):
    values = held(row)
    scaled = {
        it.name: ((math.log(values[it.name]) if it.log else values[it.name]) - it.centre) / it.spread for it in SCALING
    }
    return -0.75 + sum(eval(tree, {"ramp": ramp}, scaled) for tree in trees)
