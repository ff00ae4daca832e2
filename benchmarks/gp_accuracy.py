"""Accuracy on Bonn (seizure against the rest, `envelope` features) in ten repeats of 10-fold cross-validation."""

from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.svm import SVC

from benchmarks.common import data_folder, print_table
from benchmarks.segments import on_logs, seeded, segments_at
from ictal import HCMGPClassifier, extract_features
from ictal.signals import BONN_RATE_HZ
from ictal.training.gp.settings import PAPER
from ictal.training.segments import correlated_groups

SEEDS = range(10)
"""The defaults were chosen with seeds from 1000 on."""


class Bonn(NamedTuple):
    signals: np.ndarray
    labels: np.ndarray


def bonn():
    segments = segments_at(data_folder() / "bonn")
    return Bonn(np.array([it.samples[0] for it in segments]), np.array([it.is_seizure for it in segments]))


def cross_validate(estimator, X, y, groups=None):
    """Whether each file was classed rightly, in each repeat."""
    right = np.empty((len(SEEDS), len(y)), bool)
    for seed in SEEDS:
        splitter = (StratifiedKFold if groups is None else StratifiedGroupKFold)(10, shuffle=True, random_state=seed)
        for fold, (train, test) in enumerate(splitter.split(X, y, groups)):
            right[seed, test] = seeded(estimator, 10 * seed + fold).fit(X[train], y[train]).predict(X[test]) == y[test]
    return right


def main():
    segments = bonn()
    X, y = extract_features(segments.signals, BONN_RATE_HZ, "envelope"), segments.labels
    groups = correlated_groups(segments.signals, 0.8)
    estimators = {
        "ictal, defaults": HCMGPClassifier(),
        "ictal, 16 trees": HCMGPClassifier(n_trees=16),
        "ictal, one tree (the `paper` settings)": HCMGPClassifier(**vars(PAPER)),
        "Logistic regression": on_logs(LogisticRegression()),
        "SVM, RBF kernel, C = 10": on_logs(SVC(C=10)),
    }
    rows = []
    for name, estimator in estimators.items():
        right = 100.0 * cross_validate(estimator, X, y)
        repeats = right.mean(axis=1)
        grouped = 100 * cross_validate(estimator, X, y, groups).mean()
        figures = [f"{figure:.1f}" for figure in (right[:, y].mean(), right[:, ~y].mean(), grouped)]
        rows.append([name, f"{right.mean():.2f} ({repeats.min():.1f} to {repeats.max():.1f})", *figures])
    header = ["Accuracy, % (repeats' range)", "Sensitivity", "Specificity", "Accuracy, correlated files in one fold"]
    print_table(["Classifier", *header], rows)


if __name__ == "__main__":
    main()
