"""What the benchmarks of the scalp model share."""

import joblib

from ictal.training.continuous.cache import cache_folder, code_digest
from ictal.training.continuous.trainer import train_continuous

SPLICED = {"siena", "chbmit-cap"}
"""The sets whose seizures are spliced onto a lead-in, so that their latency means little."""


def figures(tally):
    """Caught, false alarms, hours without seizures, and false alarms a day."""
    caught = f"{tally.caught} of {tally.seizures}" if tally.seizures else ""
    per_day = "" if tally.false_alarms_per_day is None else f"{tally.false_alarms_per_day:.1f}"
    return [caught, tally.false_alarms, f"{tally.seizure_free_s / 3600:.1f}", per_day]


def latency(tally):
    return "" if tally.latency is None else f"{tally.latency:.1f} s"


def cross_validated(corpus):
    """What `ictal train` makes of the corpus at its defaults. It is kept on disk."""
    version = code_digest("features/**/*.py", "detector/*.py", "training/*/*.py")
    return joblib.Memory(cache_folder() / "benchmarks", verbose=0).cache(_train)(corpus, version)


def cross_validated_models(corpus):
    """For each person, the model of the default cross-validation that has not seen them."""
    models = cross_validated(corpus).held_out_models
    return {recording.person: model for recording, model in zip(corpus, models, strict=True)}


def _train(corpus, version):
    with joblib.parallel_config(n_jobs=-1):
        return train_continuous(corpus)
