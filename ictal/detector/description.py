"""What an alarm's EEG looks like, in a technologist's words and from measured values."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ictal.channels.montage import CHAINS, electrode
from ictal.detector.timing import Contrast
from ictal.features.bands import EDGES_HZ, band_powers
from ictal.features.quality import FLAT_UV
from ictal.signals import Floats

_RHYTHMIC = 0.3  # the autocorrelation one period on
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
    present, usual, _ = contrast
    if np.isnan(usual[rows[0]] + present[rows[0]]).any():
        signal = recent[rows[0]]
        size = f"{2 * np.sqrt(2) * signal.std():.0f} µV from peak to peak"
        gained = band_powers(signal.astype(np.float32), rate)
    else:
        # A model may score the whole head high, so the words go by where the EEG itself has changed most.
        change = np.nan_to_num(np.log((present + 0.1) / (usual + 0.1)).clip(0).mean(axis=1))
        rows = sorted((row for row in rows if change[row] >= 0.6 * change[list(rows)].max()), key=lambda r: -change[r])
        signal, gained = recent[rows[0]], present[rows[0]] - usual[rows[0]]
        size = _size(float(np.sqrt(present[rows[0]].sum() / max(usual[rows[0]].sum(), FLAT_UV**2))))
    where = _place([derivations[row] for row in rows], len(derivations))
    return f"{_pattern(signal, rate, gained)} {where}, {size}"


def _pattern(signal: Floats, rate: float, gained: Floats) -> str:
    """A rhythm's frequency, or else the band that `gained` most power."""
    signal = signal - signal.mean()
    band = int(np.argmax(gained))
    size = 1 << int(16 * rate).bit_length()
    hertz, power = np.fft.rfftfreq(size, 1 / rate), np.abs(np.fft.rfft(signal * np.hanning(len(signal)), size)) ** 2
    # Slower waves of the background would hide a small, fast rhythm.
    power[(hertz < max(EDGES_HZ[band] / 2, _LOWEST_HZ)) | (hertz > _HIGHEST_HZ)] = 0
    peak = float(hertz[power.argmax()])
    correlation = np.fft.irfft(power)
    if not peak or correlation[round(rate / peak)] < _RHYTHMIC * correlation[0]:
        return f"Irregular {_BAND_NAMES[band]} activity"
    return f"Rhythmic {round(2 * peak) / 2 if peak < 4 else round(peak):g} Hz"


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
    return "over both hemispheres"
