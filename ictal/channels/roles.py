"""Which channels are EEG, which ECG, and which neither."""

import re
from collections.abc import Sequence

from ictal.channels.units import microvolts_per
from ictal.errors import InputError
from ictal.signals import Role


def _words(anywhere: str, alone: str) -> re.Pattern[str]:
    """Match `anywhere` inside longer words too, as in SampleCounter, and `alone` only between non-letters."""
    return re.compile(f"{anywhere.replace(' ', '|')}|(?<![a-z])(?:{alone.replace(' ', '|')})(?![a-z])")


_ECG = re.compile(r"ecg|ekg|^(lead[ _]?)?((ml)?i{1,3}|av[rlf]|m?v[1-6][rl]?|v[xyz]|mcl[16])$")
_OTHER = _words(
    anywhere="eog emg resp spo2 sao2 pleth pulse ppg trig status stim mark event annot aux acc gyr magnet quat batt "
    "count stamp index interpol valid digital analog unused photic snore flow thor abdo chest chin imped ergo "
    "quality noise misc heart.?rate",
    alone="hr bpm ibi mk sti dig dc ain erg gsr eda co2 etco2 temp temperature time times sample packet loc roc leg "
    "vns lux mag grad meg bio osat bursts suppr cq not.used label class target "
    "seizure subject epoch condition id",
)
_OTHER_WHOLE = re.compile(r"[-.]+\d*|hl|vb|(re)?ref(.eeg.*)?|other|lue-rae|pol e|gnd|cms|drl|sec|seconds|pol \$.*")
_EXTERNAL = re.compile(r"exg? ?\d")  # BioSemi's sockets for loose electrodes, which mostly hold eyes, chin or heart
_RANGE = re.compile(r"([0-9]{1,4})(?:-([0-9]{1,4}))?")


def role_of(label: str, kind: str = "") -> Role:
    """The role of a channel, from its label and the type that its source declares. What is unknown is EEG."""
    label = label.strip().lower()
    if _OTHER_WHOLE.fullmatch(label):
        return "other"
    for text in (label, kind.strip().lower()):  # the label first: amplifiers type their triggers as EEG
        if _ECG.search(text):
            return "ecg"
        if _OTHER.search(text):
            return "other"
    return "eeg"


def assign_roles(
    labels: Sequence[str],
    kinds: Sequence[str] | None = None,
    *,
    units: Sequence[str] | None = None,
    eeg: Sequence[str] = (),
    ecg: Sequence[str] = (),
) -> list[Role]:
    """The role of each channel, seen beside the others.

    `eeg` and `ecg`, where given, name all the channels of that role: by label in any case, or by numbers and
    ranges that count from 1, such as "1-8". An entry may hold several, with commas between them.
    """
    blank = [""] * len(labels)
    roles = [role_of(label, kind) for label, kind in zip(labels, kinds or blank, strict=True)]
    for row in _odd_ones_out(labels, units or blank, [row for row, role in enumerate(roles) if role == "eeg"]):
        roles[row] = "other"
    named: dict[Role, set[int]] = {"eeg": _rows_named(eeg, labels, "--eeg"), "ecg": _rows_named(ecg, labels, "--ecg")}
    if both := named["eeg"] & named["ecg"]:
        raise InputError(f"--eeg and --ecg both name {labels[min(both)]!r}; take it out of one")
    for role, rows in named.items():
        if rows:
            roles = [role if row in rows else "other" if old == role else old for row, old in enumerate(roles)]
    return roles


def _odd_ones_out(labels: Sequence[str], units: Sequence[str], rows: list[int]) -> list[int]:
    """Those of the EEG `rows` that only passed for EEG until compared with the rest."""
    names = [label.strip().lower() for label in labels]
    some_say_eeg = any(names[row].startswith("eeg ") for row in rows)
    some_in_volts = any(microvolts_per(units[row]) for row in rows)
    odd = [
        row
        for row in rows
        if _EXTERNAL.fullmatch(names[row])
        or (some_say_eeg and names[row].isdigit())
        or (some_in_volts and units[row].strip(" ?-") and not microvolts_per(units[row]))
    ]
    return odd if len(odd) < len(rows) else []


def _rows_named(names: Sequence[str], labels: Sequence[str], option: str) -> set[int]:
    def labelled(name: str) -> set[int]:
        return {row for row, label in enumerate(labels) if label.strip().casefold() == name.strip().casefold()}

    def numbered(name: str) -> set[int]:
        if not (match := _RANGE.fullmatch(name.strip())):
            return set()
        first, last = int(match[1]), int(match[2] or match[1])
        return set(range(first - 1, last)) if first >= 1 and last <= len(labels) else set()

    rows: set[int] = set()
    for entry in names:
        for name in [entry] if labelled(entry) else entry.split(","):
            if not (found := labelled(name) or numbered(name)):
                choices = ", ".join(map(repr, labels))
                raise InputError(f"no channel is labelled {name!r}; {option} takes 1 to {len(labels)} or: {choices}")
            rows |= found
    return rows
