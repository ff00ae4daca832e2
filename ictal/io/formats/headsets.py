"""The text that headsets' programs save: OpenBCI's GUI and SD card, BrainFlow, Mind Monitor and Emotiv."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ictal.channels.sites import electrode
from ictal.io.contents import Signal
from ictal.signals import Floats

CYTON_RATE_HZ = 250
_CYTON_UV = 4.5e6 / 24 / (2**23 - 1)
"""One count of its converter, which has a reference of 4.5 V, at the default gain of 24."""
_SD_ROW = re.compile(r"[0-9A-F]{2}((?:,[0-9A-F]{6}){8,16})(,[0-9A-F]{4}){0,3}\s*", re.IGNORECASE)
_BRAINFLOW_EEG = {
    4: range(1, 2),  # Callibri
    **dict.fromkeys([7, 8, 15], range(1, 5)),  # Muse, Enophone, Ganglion
    **dict.fromkeys([11, 12, 13, 14, 17, 24, 25], range(1, 9)),  # Cyton, Crown, PiEEG and others
    19: range(8),  # Unicorn
    **dict.fromkeys([22, 32], range(1, 17)),  # Cyton with Daisy
    29: range(9, 25),  # Galea
    **dict.fromkeys([35, 36, 38, 62], range(1, 33)),
    **dict.fromkeys([70, 94], range(1, 65)),
}
"""BrainFlow writes no headings. By its count of columns, those that are EEG, after its `get_board_descr`."""


def is_counter(values: Floats) -> bool:
    """Whether these number the samples. With a Daisy, a Cyton counts in twos."""
    return len(values) > 4 and any(
        np.mean(np.diff(values) == step) > 0.9 for step in (1, 2) if step == 1 or min(values) < 2
    )


def headings_in(preamble: str, width: int) -> list[str]:
    """The headings that are given only in words: by Emotiv's TestBench, and by OpenBCI's GUI before version 5."""
    if listed := re.search(r"\blabels:([^,\n]*)", preamble):
        return listed[1].split()
    if "OpenBCI" not in preamble:
        return []
    stated = re.search(r"channels = (\d+)", preamble, re.IGNORECASE)
    count = min(int(stated[1]), width) if stated else 16 if width > 16 else 8 if width > 10 else 4
    header = ["Sample Index", *(f"EXG Channel {n}" for n in range(count)), *(f"Aux {n}" for n in range(width))]
    return [*header[: width - 1], "Timestamp"] if width > count + 1 else header[:width]


def as_their_apps_mean(
    signals: dict[int, Signal], values: Sequence[Floats], time: int | None, preamble: str, notes: list[str]
) -> tuple[dict[int, Signal], int]:
    """The signals with the EEG marked, where the table is a headset's, and how many more cells some rows may have.

    `values` are the first of each column.
    """
    width, labels = len(values), {column: signal.label for column, signal in signals.items()}
    unheaded, spare = not any(labels.values()), 0
    eeg: Sequence[int]
    if "OpenBCI" in preamble:
        eeg = [column for column, label in labels.items() if label.upper().startswith("EXG")]
    elif "labels:" in preamble:
        eeg = [column for column, label in labels.items() if electrode(label) and label.isalnum()]
    elif unheaded and time == width - 2 and width > 3 and np.count_nonzero(values[-1]) <= len(values[-1]) / 4:
        eeg = _BRAINFLOW_EEG.get(width, range(1, width - 2))  # The last column holds markers.
        notes.append(
            f"taken for BrainFlow's, with the EEG in columns {eeg[0] + 1} to {eeg[-1] + 1}; --eeg overrides this"
        )
    elif unheaded and time is None and width in (9, 12, 17, 20) and is_counter(values[0]) and _wraps(values[0]):
        # Converted from a Cyton's SD card, on which only some rows have the accelerometer.
        spare = 3 if width in (9, 17) else 0
        is_cyton = spare or all(np.abs(column).max(initial=0) <= 4 for column in values[-3:])  # its range, in g
        eeg = range(1, width + spare - 3) if is_cyton else ()
    else:  # Mind Monitor and EmotivPRO, among band powers and qualities that are named for the same electrodes
        named = {column: re.fullmatch(r"(?i)(?:RAW_|EEG\.)(\w+)", label) for column, label in labels.items()}
        eeg = [column for column, site in named.items() if site and electrode(site[1])]
    if not eeg:
        return signals, 0
    marked = {
        column: replace(signal, kind="eeg", unit=signal.unit or "uV") if column in eeg else replace(signal, kind="misc")
        for column, signal in signals.items()
    }
    return marked, spare


def _wraps(counter: Floats) -> bool:
    return bool(counter.min() >= 0 and counter.max() < 256)


def is_sd_card(lines: Sequence[str]) -> bool:
    """Whether these are the hexadecimal rows that a Cyton writes to its card."""
    rows = [line for line in lines if _SD_ROW.fullmatch(line)]
    return 2 * len(rows) > len(lines) and bool(re.search("(?i)[A-F]", "".join(rows)))


def sd_card_rows(lines: Iterable[str]) -> Iterator[list[float]]:
    """Each sample's microvolts. A garbled row keeps its place, as missing values."""
    channels = 0
    for line in lines:
        if line.startswith("%Total time"):  # The footer. After it comes whatever the card held before.
            return
        counts = [int(cell, 16) for cell in row[1].split(",")[1:]] if (row := _SD_ROW.fullmatch(line)) else []
        channels = channels or len(counts)
        if counts and len(counts) == channels:
            yield [((count ^ 1 << 23) - (1 << 23)) * _CYTON_UV for count in counts]  # 24 bits, in two's complement
        elif channels and "," in line:
            yield [np.nan] * channels
