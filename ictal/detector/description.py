"""What an alarm's EEG looks like, in a technologist's words and from measured values."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ictal.channels.montage import CHAINS, electrode
from ictal.detector.timing import Contrast
from ictal.features.bands import EDGES_HZ, band_powers, levels
from ictal.features.quality import FLAT_UV
from ictal.signals import Floats

_RHYTHMIC = 0.35  # the autocorrelation one period on
_SHORTEST_LAG_S = 0.12  # or several periods on, since even muscle is like itself for less than this
_PLAINER = 0.25  # by how much that must be higher for a slower rhythm to be the one named
_SHARED = 0.7  # of the strongest derivation's change
_LOWEST_HZ, _HIGHEST_HZ = 1.0, 30.0
_TIMES = ("twice", "three times", "four times", "five times", "six times", "seven times", "eight times", "nine times")
_BAND_NAMES = ("delta", "delta", "theta", "alpha", "alpha", "beta", "beta", "fast")
_CHAIN_NAMES = ("left temporal", "right temporal", "left parasagittal", "right parasagittal", "midline")


def describe(
    recent: Floats | None, rate: float, contrast: Contrast, derivations: Sequence[str], rows: Sequence[int]
) -> str:
    """`recent` is each derivation's last seconds, and `rows` are those that alarm, the strongest first."""
    if recent is None:
        return ""
    present, usual, usual_total, _ = contrast
    if np.isnan(usual[rows[0]] + present[rows[0]]).any():
        signal = recent[rows[0]]
        size = f"{2 * np.sqrt(2) * signal.std():.0f} µV from peak to peak"
        band = int(band_powers(signal.astype(np.float32), rate).argmax())
        alike = np.nan_to_num(present[:, band]) ** 0.25
        top = rows[0]
    else:
        change = np.nan_to_num(levels(present) - levels(usual)).clip(0)
        top = max(rows, key=lambda row: change[row].sum())
        signal, band = recent[top], int((present[top] - usual[top]).argmax())
        size = _size(float(np.sqrt(present[top].sum() / max(usual_total[top], FLAT_UV**2))))
        # An alarm rises with its first derivations, so the place is wherever the EEG has changed as it has on those.
        alike = change @ change[top] ** 2
    rows = [top, *(row for row in np.argsort(-alike).tolist() if row != top and alike[row] > _SHARED * alike[top])]
    return f"{_pattern(signal, rate, band)} {_place([derivations[row] for row in rows], len(derivations))}, {size}"


def _pattern(signal: Floats, rate: float, band: int) -> str:
    """A rhythm's frequency, or else the name of the `band` that gained most power."""
    size, taper = 1 << int(16 * rate).bit_length(), np.hanning(len(signal))
    hertz, power = np.fft.rfftfreq(size, 1 / rate), np.abs(np.fft.rfft((signal - signal.mean()) * taper, size)) ** 2
    # Slower waves of the background would hide a small, fast rhythm.
    power[(hertz < max(EDGES_HZ[band] / 2, _LOWEST_HZ)) | (hertz > _HIGHEST_HZ)] = 0
    if not (peak := float(hertz[power.argmax()])):
        return f"Irregular {_BAND_NAMES[band]} activity"
    correlation, tapered = np.fft.irfft(power), np.correlate(taper, taper, "full")[len(taper) - 1 :]

    def likeness(frequency: float) -> float:
        lag = round(rate / frequency * np.ceil(_SHORTEST_LAG_S * frequency))
        return float(correlation[lag] / correlation[0] * tapered[0] / tapered[lag])

    # The strongest line of spike and wave may be a harmonic.
    rhythms = [peak / order for order in (1, 2, 3) if order == 1 or peak / order >= 2 * _LOWEST_HZ]
    rhythm = max(rhythms, key=lambda frequency: likeness(frequency) - _PLAINER * (peak / frequency))
    if likeness(rhythm) < _RHYTHMIC:
        return f"Irregular {_BAND_NAMES[band]} activity"
    return f"Rhythmic {round(2 * rhythm) / 2 if rhythm < 4 else round(rhythm):g} Hz"


def _size(ratio: float) -> str:
    if ratio < 0.8:
        return f"{ratio:.0%} of its usual size"
    if ratio < 1.75:
        return "about its usual size" if ratio < 1.25 else "one and a half times its usual size"
    times = round(ratio)
    return f"{_TIMES[times - 2] if times - 2 < len(_TIMES) else f'{times} times'} its usual size"


def _chain(derivation: str) -> str | None:
    sites = {electrode(part) for part in derivation.split("-")}
    found = [name for name, chain in zip(_CHAIN_NAMES, CHAINS, strict=True) if sites <= set(chain)]
    return found[0] if len(found) == 1 and len(sites) == 2 else None


def _place(names: Sequence[str], watched: int) -> str:
    chains = Counter(filter(None, map(_chain, names)))
    if 2 * chains.total() <= len(names) or watched < 3:
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        return f"on {', '.join(names[:3])}{more}"
    chain, count = chains.most_common(1)[0]
    if 3 * count >= 2 * chains.total():
        return f"over the {chain} chain"
    for side in ("left", "right"):
        if 4 * sum(count for chain, count in chains.items() if chain.startswith(side)) >= 3 * chains.total():
            return f"over the {side} hemisphere"
    return f"over both hemispheres, most on {names[0]}"
