import json
import pickle
from contextlib import suppress

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ictal.model.classifier import Classifier
from ictal.model.trees import format_tree
from tests.model.formulas import NAMES, ROWS, classifier_of, formulas, python_log_odds

TREES = ("0.5 * min(amplitude, change - double)", "ramp(change * amplitude, 1.0, -0.5)")


@given(st.lists(formulas, min_size=1, max_size=3))
def test_trees_mean_what_they_mean_in_python(trees):
    expected = [python_log_odds(trees, row) for row in ROWS]
    assert classifier_of(*trees).log_odds(ROWS) == pytest.approx(expected, rel=1e-9, abs=1e-9)


@given(formulas)
def test_a_tree_written_out_gives_the_very_same_scores(text):
    original = classifier_of(text)
    rewritten = classifier_of(format_tree(original.parsed_trees[0], NAMES))
    assert np.array_equal(rewritten.log_odds(ROWS), original.log_odds(ROWS))


@given(st.lists(st.sampled_from([*NAMES, "min(", "ramp(", *"()+-*/,.1e'\0\n", "1e999", "é", "lambda"])).map("".join))
def test_any_text_is_refused_or_gives_finite_scores(text):
    classifier = None
    with suppress(ValueError):
        classifier = classifier_of(text)
    assert classifier is None or np.isfinite(classifier.log_odds(ROWS)).all()


def test_a_score_does_not_depend_on_the_batch():
    classifier, rows = classifier_of(*TREES), np.random.default_rng(1).normal(2, 3, size=(1300, 3))
    whole = classifier.probability(rows)
    for size in (1, 18, 513):
        parts = [classifier.probability(rows[first : first + size]) for first in range(0, len(rows), size)]
        assert np.array_equal(np.concatenate(parts), whole)
    assert classifier.probability(rows[:0]).shape == (0,)


def test_inputs_beyond_the_training_range_count_as_its_ends_and_nan_stays_nan():
    scores = classifier_of(*TREES).probability([[0, np.inf, -1e30], [0.5, 6, -2], [1, np.nan, 0]])
    assert scores[0] == scores[1]
    assert np.isnan(scores[2])


def test_drivers_are_the_inputs_that_raise_the_score_strongest_first():
    drivers = classifier_of("amplitude + 3 * change - double").drivers([np.exp(4.5), 2.25, 1.0])
    assert [(driver.input, round(driver.effect, 9)) for driver in drivers] == [("change", 3), ("amplitude", 1)]
    assert drivers[0].value == 2.25


def test_it_survives_json_and_pickle():
    classifier = classifier_of(*TREES)
    assert msgspec.json.decode(msgspec.json.encode(classifier), type=Classifier) == classifier
    assert np.array_equal(pickle.loads(pickle.dumps(classifier)).log_odds(ROWS), classifier.log_odds(ROWS))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"trees": ["change / 2"]}, "unknown operator"),
        ({"trees": ["sin(change)"]}, "unknown operator"),
        ({"trees": ["__import__('os').getcwd()"]}, "unknown operator"),
        ({"trees": ["change", "pulse"]}, "tree 2 .* 'pulse' is not one of the inputs"),
        ({"trees": ["ramp(change, 1, 1)"]}, "starts where it ends"),
        ({"trees": ["1e999"]}, "beyond"),
        ({"trees": ["*".join(["1e9"] * 40)]}, "overflow"),
        ({"trees": ["min(change"]}, "not a formula"),
        ({"trees": ["+".join("1" * 150)]}, "levels deep"),
        ({"trees": ["(" * 5000 + "1" + ")" * 5000]}, "deep"),
        ({"trees": ["-" * 11_000 + "1"]}, "deep|unknown operator"),
        ({"trees": ["+".join("1" * 10_000)]}, "characters"),
        ({"trees": ["1"] * 10_000}, "1 to 5000 trees"),
        ({"trees": []}, "1 to 5000 trees"),
        ({"scaling": [{"name": "a", "low": 0, "high": 1, "log": True, "centre": 0, "spread": 1}]}, "impossible"),
        ({"scaling": [{"name": "a b", "low": 0, "high": 1, "log": False, "centre": 0, "spread": 1}]}, "input name"),
    ],
)
def test_a_damaged_or_absurd_classifier_is_refused(change, cause):
    text = json.dumps(msgspec.to_builtins(classifier_of(*TREES)) | change)
    with pytest.raises(msgspec.ValidationError, match=cause):
        msgspec.json.decode(text, type=Classifier)
