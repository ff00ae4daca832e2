"""What the last seconds of a window look like: how strong in each band, and how rhythmic."""

from ictal.signals import Floats

SAMPLES = 256
NAMES: tuple[str, ...] = ()


def measure(recent: Floats, sampling_rate: float) -> Floats:
    raise NotImplementedError
