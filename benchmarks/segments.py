"""The usual splits of Bonn and Delhi: HCM-GP beside scikit-learn's classifiers, on the same inputs and folds.

python -m benchmarks.segments [bonn] [delhi]

Each set gets the inputs and settings that `ictal train` gives it, and correlated files stay in one fold.
"""

import sys

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from benchmarks.common import data_folder, print_table
from ictal import HCMGPClassifier
from ictal.channels.options import SourceOptions
from ictal.evaluation.data import load_data
from ictal.io.annotations.options import DEFAULT_ANNOTATIONS
from ictal.training.gp.settings import Settings
from ictal.training.segments import EXTENDED, groups_of, measure, read_segments, recipe_for

REPEATS = 5
SETS = {
    "bonn": ("bonn", None, "envelope-1", Settings()),
    "delhi": ("segments/delhi.zip", 200, "extended-1", EXTENDED),
}
SPLITS = {
    "bonn": ["Z+O+N+F / S", "Z / S", "F / S", "N+F / S", "Z / F / S", "Z+O / N+F / S", "Z / O / N / F / S"],
    "delhi": [
        "interictal+preictal / ictal",
        "interictal / ictal",
        "preictal / ictal",
        "interictal / preictal",
        "interictal / preictal / ictal",
    ],
}


def segments_at(path, rate=None):
    return read_segments(load_data(path, SourceOptions(rate), DEFAULT_ANNOTATIONS, lambda _: None).recordings)


def on_logs(estimator):
    """A peer, given the standardised logarithms that suit it."""
    return make_pipeline(FunctionTransformer(lambda X: np.log(X + 1e-6)), StandardScaler(), estimator)


def seeded(estimator, seed):
    estimator = clone(estimator)
    return estimator.set_params(**{name: seed for name in estimator.get_params() if name.endswith("random_state")})


PEERS = {
    "logistic regression": on_logs(LogisticRegression(max_iter=1000)),
    "SVM": on_logs(SVC(C=10)),
    "nearest neighbours": on_logs(KNeighborsClassifier()),
    "extra trees": ExtraTreesClassifier(),
}


def accuracies(estimator, X, y, groups):
    """In per cent, for each repeat of 10-fold cross-validation."""
    folds = (StratifiedGroupKFold(10, shuffle=True, random_state=seed) for seed in range(REPEATS))
    predicted = [cross_val_predict(seeded(estimator, n), X, y, groups=groups, cv=cv) for n, cv in enumerate(folds)]
    return 100 * (np.array(predicted) == y).mean(axis=1)


def rows(name):
    path, rate, inputs, settings = SETS[name]
    segments = segments_at(data_folder() / path, rate)
    recipe = recipe_for(segments, inputs, "compiled", bonn=name == "bonn")
    X = np.array([measured.inputs[0, 0] for measured in measure(segments, recipe)], float)
    groups, _ = groups_of(segments, recipe)
    for split in SPLITS[name]:
        class_of = {folder: number for number, part in enumerate(split.split(" / ")) for folder in part.split("+")}
        y = np.array([class_of.get(segment.labelled.dataset, -1) for segment in segments])
        data = X[y >= 0], y[y >= 0], groups[y >= 0]
        ours = accuracies(HCMGPClassifier(**vars(settings)), *data)
        best, peer = max((accuracies(estimator, *data).mean(), peer) for peer, estimator in PEERS.items())
        yield split, f"{ours.mean():.1f} ({ours.min():.1f} to {ours.max():.1f})", f"{best:.1f}, {peer}"


if __name__ == "__main__":
    for name in sys.argv[1:] or SETS:
        print_table([f"{name.title()}: classes", "HCM-GP, % (repeats' range)", "scikit-learn's best, %"], rows(name))
