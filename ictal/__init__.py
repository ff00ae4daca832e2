"""A streaming seizure detector for EEG. Signals are `(channels, samples)`, and EEG is in microvolts."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ictal.detector.detector import Detector
    from ictal.ecg.denoise import denoise_ecg
    from ictal.ecg.siio import siio
    from ictal.errors import InputError
    from ictal.evaluation.evaluate import evaluate
    from ictal.evaluation.results import Comparison, Evaluation
    from ictal.features.emd.decomposition import emd
    from ictal.features.emd.features import extract_features
    from ictal.model.file import load_model, save_model
    from ictal.model.recipe import Model
    from ictal.replay.analysis import Analysis
    from ictal.replay.detect import analyze, detect, model_inputs
    from ictal.session.archive import Tables, read_tables, replay_all
    from ictal.session.live import watch
    from ictal.training.estimator import HCMGPClassifier
    from ictal.training.train import cross_validate, train

    __version__: str

__all__ = [
    "Analysis",
    "Comparison",
    "Detector",
    "Evaluation",
    "HCMGPClassifier",
    "InputError",
    "Model",
    "Tables",
    "analyze",
    "cross_validate",
    "denoise_ecg",
    "detect",
    "emd",
    "evaluate",
    "extract_features",
    "load_model",
    "model_inputs",
    "read_tables",
    "replay_all",
    "save_model",
    "siio",
    "train",
    "watch",
]

# Each name is imported on first use, so that `ictal --help` does not wait for numba.
_HOMES = {
    "Analysis": "replay.analysis",
    "Comparison": "evaluation.results",
    "Detector": "detector.detector",
    "Evaluation": "evaluation.results",
    "HCMGPClassifier": "training.estimator",
    "InputError": "errors",
    "Model": "model.recipe",
    "Tables": "session.archive",
    "analyze": "replay.detect",
    "cross_validate": "training.train",
    "denoise_ecg": "ecg.denoise",
    "detect": "replay.detect",
    "emd": "features.emd.decomposition",
    "evaluate": "evaluation.evaluate",
    "extract_features": "features.emd.features",
    "load_model": "model.file",
    "model_inputs": "replay.detect",
    "read_tables": "session.archive",
    "replay_all": "session.archive",
    "save_model": "model.file",
    "siio": "ecg.siio",
    "train": "training.train",
    "watch": "session.live",
}

logging.getLogger(__name__).addHandler(logging.NullHandler())


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'ictal' has no attribute {name!r}")
    return getattr(import_module(f"ictal.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
