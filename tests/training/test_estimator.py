import ctypes
import math
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine, make_circles
from sklearn.metrics import log_loss, recall_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from ictal import HCMGPClassifier, InputError, extract_features

KINDS = {
    "joint": {},
    "lone": {"n_trees": 1, "generations": 100},
    "boosted": {"n_trees": 30, "learning_rate": 0.3},
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def examples(rows, seed=0, shift=0.0):
    """Labels drawn from known probabilities, with an interaction, over one raw magnitude and three signed inputs."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, 4))
    p = 1 / (1 + np.exp(-(3 * np.minimum(z[:, 0], z[:, 1]) + 2 * z[:, 2] + shift)))
    return np.column_stack([1e-5 * np.exp(2 * z[:, 0]), z[:, 1:]]), rng.random(rows) < p, p


@parametrize_with_checks([HCMGPClassifier(n_trees=18, generations=3)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@each_kind
@pytest.mark.parametrize("method", ["standard", "ccm", "hcm"])
def test_every_method_learns_a_curved_boundary_with_small_trees(method, kind):
    X, y = make_circles(600, noise=0.1, factor=0.4, random_state=0)
    fitted = HCMGPClassifier(method, **kind, max_size=15, random_state=0).fit(X[:300], y[:300])
    assert fitted.score(X[300:], y[300:]) > 0.9
    assert fitted.history_[-1] < fitted.history_[0]
    assert max(tree.count("x") - tree.count("max") for tree in fitted.classifier_.trees) <= 8


@each_kind
def test_probabilities_come_close_to_the_true_ones(kind):
    fitted = HCMGPClassifier(**kind, class_weight=None, random_state=0).fit(*examples(3000)[:2])
    X, y, truth = examples(5000, seed=1)
    assert log_loss(y, fitted.predict_proba(X)) < 1.12 * log_loss(y, truth)


@each_kind
def test_a_seed_gives_the_same_trees_on_any_number_of_cores_and_in_any_row_order(kind):
    X, y, _ = examples(200)
    first = HCMGPClassifier(**kind, random_state=3).fit(X, y).classifier_
    assert HCMGPClassifier(**kind, random_state=3, n_jobs=3).fit(X[::-1], y[::-1]).classifier_ == first
    assert HCMGPClassifier(**kind, random_state=4).fit(X, y).classifier_ != first


@each_kind
def test_a_rare_class_is_found_by_default(kind):
    fitted = HCMGPClassifier(**kind, random_state=0).fit(*examples(4000, shift=-5)[:2])
    X, y, _ = examples(10_000, seed=1, shift=-5)
    assert y.mean() < 0.04
    assert recall_score(y, fitted.predict(X)) > 0.7
    assert recall_score(~y, ~fitted.predict(X)) > 0.85


@each_kind
def test_sample_weights_decide_between_conflicting_labels(kind):
    X, y, _ = examples(300)
    weight = np.repeat([1, 20], 300)
    fitted = HCMGPClassifier(**kind, random_state=0).fit(np.vstack([X, X]), np.r_[y, ~y], weight)
    assert fitted.score(X, ~y) > 0.75


def test_the_budget_of_evaluations_ends_a_search_within_a_generation():
    fitted = HCMGPClassifier("standard", 1, generations=10_000, max_evaluations=1000).fit(*examples(100)[:2])
    assert 1000 <= fitted.n_evaluations_ < 1040
    assert fitted.n_evaluations_ == 40 + 38 * len(fitted.history_)


def test_a_base_keeps_its_trees_and_scaling_and_learns_from_one_class():
    X, y, _ = examples(3000)
    base = HCMGPClassifier(**KINDS["boosted"], random_state=0).fit(X, y).classifier_
    false_alarms = X[y & (X[:, 3] > 1)]
    adapting = HCMGPClassifier(n_trees=10, learning_rate=0.3, base=base, random_state=0)
    adapted = adapting.fit(false_alarms, np.zeros(len(false_alarms))).classifier_
    assert (adapted.scaling, adapted.trees[:30], len(adapted.trees)) == (base.scaling, base.trees, 40)
    assert adapted.probability(false_alarms).mean() < base.probability(false_alarms).mean() / 2
    flipped = np.where(X[:, 3] > 1, False, y)
    adapted = adapting.fit(X, flipped).classifier_
    assert roc_auc_score(flipped, adapted.log_odds(X)) > roc_auc_score(flipped, base.log_odds(X)) + 0.02


@each_kind
def test_constant_inputs_and_missing_imfs_do_no_harm(kind):
    X, y, _ = examples(400)
    X[:3, 0], X[:, 3] = 0, 7.0
    fitted = HCMGPClassifier(**kind, random_state=0).fit(X, y)
    assert [entry.log for entry in fitted.classifier_.scaling] == [True, False, False, False]
    assert fitted.score(X, y) > 0.8
    blind = HCMGPClassifier(**kind, random_state=0).fit(X[:, 3:], y)
    assert blind.predict_proba([[7.0], [-1e9]]) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("settings", "y", "value", "weight", "cause"),
    [
        ({}, [1, 1, 1, 1], 0, None, "only one class"),
        ({}, [0, 0, 1, 1], 0, [1, 1, 0, 0], "only one class"),
        ({}, [0, 0, 0, 1], 0, None, "too few examples"),
        ({}, [0, 0, 1, 1], np.nan, None, "x1 is nan in row 2"),
        ({}, [0, 0, 1, 1], -np.inf, None, "x1 is -inf in row 2"),
        ({}, [0, 0, 1, 1], 0, [1, 1, -1, 1], "negative"),
        ({}, [0, 1, 2, 2], 0, None, "too few examples: class 0 has 1"),
        ({"method": "hybrid"}, [0, 0, 1, 1], 0, None, "standard, ccm, hcm"),
        ({"n_trees": 0}, [0, 0, 1, 1], 0, None, "n_trees is 0"),
        ({"class_weight": "even"}, [0, 0, 1, 1], 0, None, "class_weight"),
    ],
)
def test_bad_input_names_its_cause(settings, y, value, weight, cause):
    with pytest.raises(InputError, match=cause):
        HCMGPClassifier(**settings).fit([[0, 1], [1, 2], [2, value], [3, 4]], y, weight)


@pytest.fixture(scope="module")
def wines():
    """Three classes by name, and columns such as od280/od315_of_diluted_wines."""
    X, y = load_wine(return_X_y=True, as_frame=True)
    y = y.map({0: "barolo", 1: 'grignolino "*/"', 2: "barbera\n"})
    return HCMGPClassifier(random_state=0).fit(X[::2], y[::2]), X[1::2], y[1::2]


def test_three_classes_are_told_apart_with_probabilities_that_agree(wines):
    fitted, X, y = wines
    probabilities = fitted.predict_proba(X)
    assert fitted.score(X, y) > 0.93 and log_loss(y, probabilities) < 0.2
    assert (fitted.classes_[probabilities.argmax(axis=1)] == fitted.predict(X)).all()
    assert len(fitted.classifiers_) == 3 and not hasattr(fitted, "classifier_")


def test_a_rare_class_among_three_is_found_by_default():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 6000, p=[0.49, 0.49, 0.02])
    X = np.eye(3)[y] * 2 + rng.normal(size=(6000, 3))
    predicted = HCMGPClassifier(n_trees=16, random_state=0).fit(X[:2000], y[:2000]).predict(X[2000:])
    assert recall_score(y[2000:], predicted, average=None).min() > 0.72


def test_a_formula_keeps_the_columns_names_as_far_as_it_can_hold_them():
    columns = ["line_length", "α power (µV²)", "a b", "a-b", "max", "class", "2nd", "振幅", "Durée"]
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, len(columns))), columns=columns)
    fitted = HCMGPClassifier(n_trees=8, random_state=0).fit(X, X["line_length"] > X["max"])
    names = ("line_length", "alpha_power_uV2", "a_b", "a_b_3", "max_4", "class_5", "x2nd", "x7", "Duree")
    assert fitted.classifier_.inputs == names
    row, variables = X.iloc[:1], {"exp": math.exp}
    variables |= dict(zip(names, row.to_numpy()[0], strict=True))
    exec(fitted.export(), variables)
    assert variables["log_odds"] == pytest.approx(fitted.decision_function(row)[0], rel=0.01)


def test_exported_python_gives_the_probabilities_of_two_classes_or_more(wines):
    fitted, X, y = wines
    module = {}
    exec(fitted.export("python"), module)
    assert np.allclose([module["probabilities"](row) for row in X.to_numpy()], fitted.predict_proba(X))
    assert [module["predict"](row) for row in X.to_numpy()] == fitted.predict(X).tolist()
    two = HCMGPClassifier(n_trees=4, random_state=0).fit(X, y == "barolo")
    exec(two.export("python"), module)
    assert np.allclose([module["score"](row) for row in X.to_numpy()], two.predict_proba(X)[:, 1])


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_exported_c_gives_the_probabilities_of_three_classes(wines, tmp_path):
    fitted, X, _ = wines
    (tmp_path / "wine.c").write_text(fitted.export("c"))
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "wine.c", "-o", "wine.so", "-lm"], cwd=tmp_path, check=True)
    predict = ctypes.CDLL(str(tmp_path / "wine.so")).ictal_predict
    predict.argtypes = [np.ctypeslib.ndpointer(np.float64)] * 2
    rows, probabilities = np.ascontiguousarray(X, float), np.empty((len(X), 3))
    assert fitted.classes_[list(map(predict, rows, probabilities))].tolist() == fitted.predict(X).tolist()
    assert np.allclose(probabilities, fitted.predict_proba(X))
    assert predict(rows[0] * np.nan, probabilities[0]) == -1


def test_a_picture_is_of_one_class(wines):
    assert wines[0].export("svg", label="barolo").startswith("<svg")
    assert wines[0].export().count("against the others") == 3
    with pytest.raises(InputError, match="give a label"):
        wines[0].export("png")


def test_bonn_is_classed_better_than_by_a_line(data):
    files = sorted(data.glob("bonn/*/*"))
    X = extract_features([np.loadtxt(file) for file in files], 173.61, "envelope")
    y = [file.parent.name == "S" for file in files]
    folds = StratifiedKFold(10, shuffle=True, random_state=1000)
    assert cross_val_score(HCMGPClassifier(random_state=0), X, y, cv=folds).mean() > 0.985
