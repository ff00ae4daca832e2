"""The ten EMD features of a whole window, and nothing else: the inputs of the HCM-GP paper."""

from ictal.features.emd.features import IMFS, FeatureSet, extract_features, feature_names
from ictal.features.input_set import InputSet, WindowSettings, each_window
from ictal.signals import Floats


def _last_five(inputs: Floats) -> Floats:
    total: Floats = inputs[..., -IMFS:].sum(axis=-1)
    return total


def _of(features: FeatureSet) -> InputSet:
    def extract(windows: Floats, settings: WindowSettings) -> Floats:
        return extract_features(windows, settings.sampling_rate, features, sifts=settings.sifts, emd=settings.emd)

    return InputSet(
        name=f"{features}-1",
        names=feature_names(features),
        measure=each_window(extract),
        change=_last_five,
        size=_last_five,
    )


SETS = (_of("bandwidth"), _of("envelope"))
