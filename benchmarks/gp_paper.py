"""Tables 3 and 4 and the ROC curve of Bhardwaj, Tiwari, Krishna and Varma (2015), ours beside theirs.

python -m benchmarks.gp_paper [ROC.svg]
"""

import sys
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import confusion_matrix, roc_auc_score, roc_curve
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

from benchmarks.common import hardware, print_table
from benchmarks.gp_accuracy import SEEDS, bonn
from ictal import HCMGPClassifier, extract_features
from ictal.signals import BONN_RATE_HZ
from ictal.training.gp.settings import PAPER

NAMES = {"standard": "ST-GP", "ccm": "CCM-GP", "hcm": "HCM-GP"}
TEST_SHARES = {"50-50": 0.5, "60-40": 0.4, "70-30": 0.3, "10-fold": None}
BUDGETS = (3_000, 10_000, 30_000, 100_000)

# As printed. Table 3 reads TN, FP, FN, TP; table 4 has the ranges of sensitivity, specificity, accuracy and time.
PRINTED = {
    ("standard", "50-50"): ("188 12 8 32", "93.5–94.5", "83.45–84.45", "91.5–93", "7.6–8.21"),
    ("standard", "60-40"): ("148 12 3 37", "92–94.5", "92–94", "92–94.5", "8.09–9.10"),
    ("standard", "70-30"): ("114 6 3 27", "93.65–95.85", "81–83", "91.5–94.5", "8.56–9.95"),
    ("standard", "10-fold"): ("38 2 2 8", "94–95.5", "80–82", "92–94.5", "9.42–10.45"),
    ("ccm", "50-50"): ("196 4 4 46", "95.5–98.65", "90–93", "95.5–97.5", "5.50–6.26"),
    ("ccm", "60-40"): ("156 4 3 37", "97–98.4", "91.6–93.5", "96–97.5", "6.1–6.45"),
    ("ccm", "70-30"): ("118 2 3 27", "97.85–99.5", "89.5–92", "96.65–97.75", "6.95–7.45"),
    ("ccm", "10-fold"): ("39 1 1 9", "97–98.5", "90.5–92.5", "96–97.5", "7.65–8.13"),
    ("hcm", "50-50"): ("198 2 1 49", "98.5–99.5", "98.6–99.35", "98.85–99.5", "2.35–2.59"),
    ("hcm", "60-40"): ("158 2 1 39", "98.875–99.45", "98.5–98.85", "98.75–99.65", "3.12–3.48"),
    ("hcm", "70-30"): ("119 1 1 29", "99.10–99.75", "98.24–99.05", "98.65–99.68", "3.30–3.59"),
    ("hcm", "10-fold"): ("39 1 0 10", "98.85–99.25", "99.5–100", "99.5–100", "4.10–5.10"),
}


class Trial(NamedTuple):
    """One seed of one split. The test rows of ten folds are pooled; the other figures are means for a fit."""

    truth: np.ndarray
    log_odds: np.ndarray
    fits: int
    seconds: float
    evaluations: float
    training_loss: float

    def counts(self):
        return confusion_matrix(self.truth, self.log_odds > 0).ravel() / self.fits

    def percentages(self):
        tn, fp, fn, tp = self.counts()
        return 100 * np.array([tp / (tp + fn), tn / (tn + fp), (tp + tn) / (tn + fp + fn + tp)])


def trial(X, y, settings, split, seed):
    if share := TEST_SHARES[split]:
        splitter = StratifiedShuffleSplit(1, test_size=share, random_state=seed)
    else:
        splitter = StratifiedKFold(10, shuffle=True, random_state=seed)
    truth, log_odds, costs = [], [], []
    for fold, (train, test) in enumerate(splitter.split(X, y)):
        start = time.process_time()
        fitted = HCMGPClassifier(**vars(settings), random_state=10 * seed + fold).fit(X[train], y[train])
        costs.append((time.process_time() - start, fitted.n_evaluations_, fitted.history_[-1]))
        truth.append(y[test])
        log_odds.append(fitted.decision_function(X[test]))
    return Trial(np.concatenate(truth), np.concatenate(log_odds), len(costs), *np.mean(costs, axis=0))


def table_3(trials):
    for (method, split), seeds in trials.items():
        counts = np.mean([one.counts() for one in seeds], axis=0)
        yield NAMES[method], split, " ".join(f"{count:.1f}" for count in counts), PRINTED[method, split][0]


def table_4(trials):
    for (method, split), seeds in trials.items():
        figures = np.transpose([one.percentages() for one in seeds])
        ours = [f"{figure.mean():.1f} ({figure.min():.1f}–{figure.max():.1f})" for figure in figures]
        ours.append(f"{np.mean([one.seconds for one in seeds]):.3f}")
        pairs = zip(ours, PRINTED[method, split][1:], strict=True)
        evaluations = float(np.mean([one.evaluations for one in seeds]))
        yield NAMES[method], split, *(cell for pair in pairs for cell in pair), evaluations


def equal_budgets(X, y):
    for budget in BUDGETS:
        cells = []
        for method in NAMES:
            settings = replace(PAPER, method=method, generations=budget, max_evaluations=budget)
            seeds = [trial(X, y, settings, "10-fold", seed) for seed in SEEDS[:5]]
            accuracy = [one.percentages()[2] for one in seeds]
            loss = np.mean([one.training_loss for one in seeds])
            cells.append(f"{np.mean(accuracy):.1f} ± {np.std(accuracy, ddof=1):.1f} ({loss:.3f})")
        yield f"{budget:,}", *cells


def draw_roc(trials, path):
    figure = Figure(figsize=(5, 4), layout="constrained")
    axes = figure.subplots()
    grid = np.linspace(0, 1, 201)
    for method, name in NAMES.items():
        seeds = trials[method, "50-50"]
        curve = np.mean([np.interp(grid, *roc_curve(one.truth, one.log_odds)[:2]) for one in seeds], axis=0)
        area = np.mean([roc_auc_score(one.truth, one.log_odds) for one in seeds])
        axes.plot([0, *grid], [0, *curve], label=f"{name}, area {area:.3f}")
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", title=f"50-50 split, mean of {len(SEEDS)} seeds")
    axes.legend(loc="lower right")
    figure.savefig(path)


def main():
    segments = bonn()
    X, y = extract_features(segments.signals, BONN_RATE_HZ, "bandwidth"), segments.labels
    HCMGPClassifier(n_trees=1).fit(X, y)
    trials = {
        (method, split): [trial(X, y, replace(PAPER, method=method), split, seed) for seed in SEEDS]
        for method, split in PRINTED
    }
    print(hardware(), end="\n\n")
    print_table(["Method", "Split", "TN FP FN TP", "Paper"], table_3(trials))
    measures = [cell for name in ("Sensitivity", "Specificity", "Accuracy", "CPU s") for cell in (name, "Paper")]
    print_table(["Method", "Split", *measures, "Evaluations"], table_4(trials))
    print_table(["Evaluations", *NAMES.values()], equal_budgets(X, y))
    path = sys.argv[1] if len(sys.argv) > 1 else "roc.svg"
    draw_roc(trials, path)
    print(f"The ROC curve is in {path}.")


if __name__ == "__main__":
    main()
