"""What ictal does with each channel of a stream, for a person to check."""

from collections.abc import Callable

from ictal.channels.montage import montage_of
from ictal.channels.units import UNIT_NAMES
from ictal.console import aligned
from ictal.detector.options import MontageChoice
from ictal.signals import Layout
from ictal.sink import Sink
from ictal.stream.lsl.intake import UnitProbe
from ictal.stream.terminal import say_soon

_ROLES = {"eeg": "EEG", "ecg": "ECG", "other": "other"}


def channel_table(probe: UnitProbe, choice: MontageChoice) -> list[str]:
    """A line for each channel: its role, the unit that it is read in, its amplitude and its derivations."""
    stream, rows = probe.description, [row for row, role in enumerate(probe.roles) if role == "eeg"]
    montage = montage_of([probe.channels[row] for row in rows], choice)
    uses: dict[int, list[str]] = {}
    for name, pair in zip(montage.names, montage.pairs, strict=True):
        for end in pair:
            if end is not None:
                uses.setdefault(rows[end], []).append(name)

    table = [("#", "Channel", "Role", "Declared unit", "Read as", "Amplitude", "Derivations")]
    for row, (label, role) in enumerate(zip(stream.labels, probe.roles, strict=True)):
        read_as = amplitude = "-"
        if role != "other" and probe.scaling:
            factor = float(probe.scaling.factors[row])
            read_as = UNIT_NAMES.get(factor, f"{factor:g} µV a step")
            amplitude = f"{probe.amplitudes[row]:.1f} µV" if probe.amplitudes[row] else "flat"
        use = ", ".join(uses.get(row, ())) or ("cleaned; heart rate" if role == "ecg" else "not watched")
        cells = (str(row + 1), label, _ROLES[role], stream.units[row] or "none", read_as, amplitude, use)
        table.append(cells)
    return [f"  {line}" for line in aligned(table)]


class Announcer(Sink):
    """Prints the table when an amplifier is first read, and again if it comes back changed."""

    def __init__(self, current: Callable[[], UnitProbe | None], montage: MontageChoice = "auto") -> None:
        self._current, self._montage = current, montage
        self._announced: object = None

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        probe = self._current()
        assert probe and probe.scaling
        reading = (probe.description.rate, layout.channels, probe.scaling.factors.tolist())
        if reading != self._announced:
            self._announced = reading
            lines = [f"Reading {probe.description}", *channel_table(probe, self._montage)]
            if sum(role == "ecg" for role in probe.roles) > 1 and any(channel.named for channel in probe.channels):
                lines.append("  If these ECG leads are not all this patient's, name the right ones with --ecg")
            say_soon(*lines)
