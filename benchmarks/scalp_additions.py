"""What each addition to the ten features buys, and LightGBM on the same inputs.

python -m benchmarks.scalp_additions

Five folds by person. To compare like with like, each row's threshold is the lowest that keeps its held-out false
alarms within a rate, so these figures flatter a little; `ictal train` gives the honest ones.
"""

from dataclasses import dataclass, replace

import joblib
import lightgbm
import numpy as np
from scipy.special import expit

from benchmarks.common import data_folder, print_table
from benchmarks.scalp_common import SPLICED
from ictal.evaluation.corpus import load_corpus
from ictal.evaluation.scoring import score_curve, score_traces
from ictal.model.file import input_names
from ictal.model.recipe import SCALP_RECIPE
from ictal.progress import quietly
from ictal.training.continuous.calibration import RULES, try_rules
from ictal.training.continuous.fitting import SEARCH, Evolver, balanced_weights
from ictal.training.continuous.trainer import fit_held_out
from ictal.training.continuous.validation import assign_folds
from ictal.training.gp.fitting import Fit, fit_classifier

NAMES = input_names(SCALP_RECIPE)
EVOLVE = Evolver(NAMES, "hcm", seed=0)
RULE = RULES[1]
RATES = (3, 10)
TEN = ("frequency", "amplitude")
LAST_SECONDS = (*TEN, "recent_", "change_", "level_")
BASELINE = (*LAST_SECONDS, "rise_", "beyond_", "range_", "excess_")


def seeing_only(prefixes):
    kept = [name.startswith(prefixes) for name in NAMES]
    return lambda examples, final: EVOLVE(replace(examples, inputs=examples.inputs * kept), final)


def without_simulations(examples, final):
    return EVOLVE(examples[~examples.simulated], final)


def one_tree(examples, final):
    settings = replace(SEARCH, n_trees=1, learning_rate=None, population_size=100, generations=40, max_size=41)
    weights = balanced_weights(examples)
    return fit_classifier(
        examples.inputs, examples.seizure, NAMES, settings, seed=0, sample_weight=weights, class_weight=None
    )


@dataclass
class Boosted:
    booster: lightgbm.Booster

    def log_odds(self, rows):
        return np.where(np.isnan(rows).any(axis=1), np.nan, self.booster.predict(rows, raw_score=True, num_threads=1))

    def probability(self, rows):
        return expit(self.log_odds(rows))


def boosted_trees(examples, final):
    settings = {"objective": "binary", "num_leaves": 24, "learning_rate": 0.1, "feature_fraction": 0.3, "max_bin": 31}
    settings |= {"min_sum_hessian_in_leaf": 5, "lambda_l2": 20, "num_threads": 1, "verbose": -1}
    data = lightgbm.Dataset(examples.inputs, examples.seizure, weight=balanced_weights(examples))
    return Fit(Boosted(lightgbm.train(settings, data, 150 if final else 40)), (), 0)


LEARNERS = {
    "The ten features": seeing_only(TEN),
    "+ the last seconds": seeing_only(LAST_SECONDS),
    "+ the baseline": seeing_only(BASELINE),
    "+ rhythm: all inputs": EVOLVE,
    "All, without simulated examples": without_simulations,
    "All, one tree instead of a sum": one_tree,
    "All, LightGBM": boosted_trees,
}


def row(corpus, fold_of, learn):
    fits = fit_held_out(corpus, fold_of, [frozenset({fold}) for fold in range(5)], SCALP_RECIPE, learn, 0, quietly)
    scored = joblib.Parallel()(
        joblib.delayed(try_rules)(recording, SCALP_RECIPE, [RULE], [fits[frozenset({fold})].classifier])
        for recording, fold in zip(corpus, fold_of, strict=True)
    )
    traces = [tried[RULE] for (tried,) in scored]
    curve = score_curve(traces, RULE, expit(np.arange(-3, 10, 0.1)))
    for rate in RATES:
        threshold, tally = next(point for point in curve if point[1].false_alarms_per_day <= rate)
        latency = score_traces([t for t in traces if t.recording.dataset != SPLICED], RULE, threshold).latency
        yield from (tally.caught, f"{latency:.1f} s" if latency else "")


def main():
    corpus = load_corpus([data_folder() / "scalp"])
    fold_of, _ = assign_folds(corpus, 5, seed=0)
    with joblib.parallel_config("threading", n_jobs=-1):
        rows = [[name, *row(corpus, fold_of, learn)] for name, learn in LEARNERS.items()]
    print_table(["", *(label for rate in RATES for label in (f"Caught at {rate} a day", "Latency"))], rows)


if __name__ == "__main__":
    main()
