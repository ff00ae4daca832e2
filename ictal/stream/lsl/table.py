"""What ictal does with each channel of a stream, for a person to check."""

from collections.abc import Callable

from ictal.channels.montage import derive
from ictal.console import printable, say
from ictal.signals import Layout
from ictal.sink import Sink
from ictal.stream.lsl.intake import Gauge
from ictal.threads import start

_ROLES = {"eeg": "EEG", "ecg": "ECG", "other": "other"}
_UNITS = {1.0: "microvolts", 1e3: "millivolts", 1e6: "volts"}


def channel_table(gauge: Gauge) -> list[str]:
    """A line for each channel: its role, the unit that it is read in, its amplitude and its derivations."""
    stream, rows = gauge.description, [row for row, role in enumerate(gauge.roles) if role == "eeg"]
    montage = derive([stream.labels[row] for row in rows])
    uses: dict[int, list[str]] = {}
    for name, pair in zip(montage.names, montage.pairs, strict=True):
        for end in pair:
            if end is not None:
                uses.setdefault(rows[end], []).append(name)

    table = [("#", "Channel", "Role", "Declared unit", "Read as", "Amplitude", "Derivations")]
    for row, (label, role) in enumerate(zip(stream.labels, gauge.roles, strict=True)):
        read_as = amplitude = "-"
        if role != "other" and gauge.scaling:
            factor = float(gauge.scaling.factors[row])
            read_as = _UNITS.get(factor, f"{factor:g} µV a step")
            amplitude = f"{gauge.amplitudes[row]:.1f} µV" if gauge.amplitudes[row] else "flat"
        use = ", ".join(uses.get(row, ())) or ("cleaned; heart rate" if role == "ecg" else "not watched")
        cells = (str(row + 1), label, _ROLES[role], stream.units[row] or "none", read_as, amplitude, use)
        table.append(cells)
    texts = [[printable(cell) for cell in cells] for cells in table]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    return ["  " + "  ".join(map(str.ljust, cells, widths)).rstrip() for cells in texts]


class Announcer(Sink):
    """Prints the table when an amplifier is first read, and again if it comes back changed."""

    def __init__(self, current: Callable[[], Gauge | None]) -> None:
        self._current = current
        self._announced: object = None

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        gauge = self._current()
        assert gauge and gauge.scaling
        reading = (gauge.description.rate, layout.channels, gauge.scaling.factors.tolist())
        if reading != self._announced:
            self._announced = reading
            lines = [f"Watching {gauge.description}", *channel_table(gauge)]
            start(lambda: list(map(say, lines)))  # a paused terminal must not hold up detection
