"""What the benchmarks of the scalp model share."""

import joblib

from ictal.training.continuous.cache import cache_folder, code_digest
from ictal.training.continuous.trainer import train_continuous

SPLICED = "siena"
"""The set whose seizures are spliced onto a calm minute, so that their latency means nothing."""


def figures(tally):
    latency = "" if tally.latency is None else f"{tally.latency:.1f} s"
    caught = f"{tally.caught} of {tally.seizures}" if tally.seizures else ""
    return [caught, tally.false_alarms, f"{tally.seizure_free_s / 3600:.1f}", latency]


def cross_validated_models(corpus):
    """For each person, the model of the default cross-validation that has not seen them. It is kept on disk."""
    return joblib.Memory(cache_folder() / "benchmarks", verbose=0).cache(_held_out_models)(
        corpus, code_digest("features/*.py", "stream/*.py", "training/*/*.py")
    )


def _held_out_models(corpus, version):
    with joblib.parallel_config(n_jobs=-1):
        trained = train_continuous(corpus)
    return {recording.person: model for recording, model in zip(corpus, trained.held_out_models, strict=True)}
