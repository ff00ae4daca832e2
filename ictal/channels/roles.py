"""Which channels are EEG, which ECG, and which neither."""

import re
from collections.abc import Sequence

from ictal.channels.sites import contacts_in, electrode, series_in, words_in
from ictal.channels.units import microvolts_per
from ictal.errors import InputError
from ictal.signals import Channel, Role


def _words(*subjects: tuple[str, str]) -> re.Pattern[str]:
    """Match each subject's first words inside longer ones too, as in SampleCounter, and its second only alone."""
    anywhere, alone = ("|".join(" ".join(words).split()) for words in zip(*subjects, strict=True))
    return re.compile(f"{anywhere}|(?<![a-z])(?:{alone})(?![a-z])")


_LIMB_LEAD = r"(ml)?i{1,3}|av[rlf]"
_ECG = re.compile(rf"ecg|ekg|^(lead[ _]?)?({_LIMB_LEAD}|m?v[1-6][rl]?|v[xyz]|mcl[16])$|^(heart|cardiac)$")
_OTHER = _words(
    # Eyes and muscles
    ("eog eye canth ocul blink pupil gaze", "[lr]oc(?:[am][12])? [hv]eo[lru]? [lr][ul]c erg"),
    ("emg chin tibial deltoid masseter submental mentalis", "[lr]?legs? [lr]?arm tib del[dg]"),
    # Breathing, circulation and other sensors
    ("resp snor flow thor abdo chest nasal cannula therm press effort breath cpap", "air ther ptaf abd tho rip x?sum"),
    ("spo2 sao2 oxygen oxim saturation plet puls ppg heart.?rate", "hr bpm ibi beat osat abp nibp icp cvp hbo hbr"),
    ("sound audio video photic photo ergo", "gsr eda co2 etco2 leak tidal temp temperature mic lux vns mag grad meg"),
    # Movement
    ("acc gyr magnet quat position posture activity gravity elevation", "mot body pitch roll yaw xyz [xyz].(dir|axis)"),
    # Triggers, spare inputs and the amplifier's bookkeeping
    ("trig status stim mark event annot button aux misc digital analog unused", "mkr? sti dig dc ain bio ttl sync"),
    ("batt count stamp index interpol valid buffer clock", "times? sample packet frame not.used"),
    # What is computed from the EEG, its quality, and a table's other columns
    ("delta theta alpha beta gamma attention meditation elements", "pow power bis sef aeeg bursts suppr"),
    ("imped quality noise rawcq headband", "cq eq hsi"),
    ("comment remark", "label class target seizure subject epoch condition id notes?"),
)
# Only as the whole label: LAT is a leg, but LAT1 may be the first contact of a left anterior temporal strip.
_OTHER_WHOLE = re.compile(
    r"[-.]+\d*|(re|v|vertex )?ref(erence|.eeg.*)?|gnd|ground|cms|drl|(pol )?(e|pat|tech|\$.*)|other|sec|seconds"
    r"|hl|vb|io|[lr][hv]e|lue-rae|[lr]at|[lr]at\d?-[lr]at\d?|[xyz]|[agm][xyz]"
    r"|pos|light|pr|rr|r-r|h\.r\.|ox stat|art|bp|phase|rmi|pm\..*"
)
_EXTERNAL = re.compile(r"exg? ?\d")  # BioSemi's sockets for loose electrodes, which mostly hold eyes, chin or heart
_INTRACRANIAL = re.compile(r"\b(seeg|ieeg|ecog|dbs|depth|lfp)\b", re.IGNORECASE)
_OTHER_TYPES = re.compile(r"other|adc|dac|sysclock|pd|chpi|exci|ias|syst|gof|dipole|fnirs.*")  # of BIDS and MNE
_VAGUE_TYPES = {"", "misc", "aux", "other", "bio", "exg"}
# Shafts that are named like sensors (lateral occipital, anterior cingulate, temporal, anterior insula, right
# hippocampus, precentral gyrus, or just V), and how many channels such a sensor has at the most.
_SHAFT_OR_SENSOR = {"[LR]OC": 1, ".{0,2}ACC": 3, ".{0,6}TEMP": 3, "AIN": 16, "HR": 1, ".?PRECG|.*GYRUS": 0, "M?V": 6}
# Inputs that come in rows of four and more, beside shafts too.
_NEVER_A_SHAFT = re.compile(
    r"^(DC|BIO|STI|MKR?|MEG)$|E[CKOM]G|AUX|TRIG|STIM|MARK|EVENT|MISC|RESP|DIG|ANALOG|CHIN|LEG|DELT|UNUSED|NOISE|IMPED"
    r"|CQ|HSI|POW|ALPHA|BETA|GAMMA|THETA"
)
# Numbered 1 and 2 at most: a sleep study's eyes, legs and intercostals, and the ocular sites beside a cap.
_SENSOR_PAIRS = ("E", "LAT", "RAT", "IC", "LO", "IO", "SO")
_NO_UNIT = re.compile(r"[ ?.-]*|n/?a|none|unknown|.*v|.*volt.*")  # A garbled µV is still a voltage.
_COUNTS = re.compile(r"ad[uc].*|counts?|a\.?u\.?|arb.*|raw|lsb|bits?|digital|units?")
_OTHER_QUANTITY = re.compile(r"%|bpm|m?g|m/s.*|deg.*|°.*|mmhg|cmh2o|mbar|l/(min|s)|[uμ]s|k?ohms?|hz|db|bool.*")
_NAMED = " (named)"
_RANGE = re.compile(r"([0-9]{1,4})(?:-([0-9]{1,4}))?")


def role_of(label: str, kind: str = "") -> Role:
    """The role of a channel, from its label and the type that its source declares. What is unknown is EEG.

    The type EEG does not overrule a label, since amplifiers and MNE give it to every channel, triggers included.
    """
    label, kind = label.strip().lower(), kind.strip().lower()
    by_label = "other" if _OTHER_WHOLE.fullmatch(label) else _role_in(label)
    by_type = "other" if _OTHER_TYPES.fullmatch(kind) else _role_in(kind)
    return by_label if by_type == "eeg" or (kind in _VAGUE_TYPES and by_label != "eeg") else by_type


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
    kinds, units = kinds or blank, units or blank
    roles = [role_of(label, kind) for label, kind in zip(labels, kinds, strict=True)]
    declared = {row for row, label in enumerate(labels) if _is_intracranial(label, kinds[row])}
    for row in _contacts_named_like_sensors(labels, roles, declared):
        roles[row] = role_of("", kinds[row])
    for row in _odd_ones_out(labels, units, [row for row, role in enumerate(roles) if role == "eeg"], declared):
        roles[row] = "other"
    named: dict[Role, set[int]] = {"eeg": _rows_named(eeg, labels, "--eeg"), "ecg": _rows_named(ecg, labels, "--ecg")}
    if both := named["eeg"] & named["ecg"]:
        raise InputError(f"--eeg and --ecg both name {labels[min(both)]!r}; take it out of one")
    for role, rows in named.items():
        if rows:
            roles = [role if row in rows else "other" if old == role else old for row, old in enumerate(roles)]
    return roles


def channels_of(
    labels: Sequence[str], kinds: Sequence[str], units: Sequence[str], roles: Sequence[Role], *, named: bool
) -> tuple[Channel, ...]:
    """A source's channels, with all that their montage depends on. `named` says that the user chose the EEG."""
    return tuple(
        Channel(label, role, "uV", _is_intracranial(label, kind), named or kind.endswith(_NAMED))
        if role == "eeg"
        else Channel(label, role, unit if role == "other" else "uV")
        for label, kind, unit, role in zip(labels, kinds, units, roles, strict=True)
    )


def type_of(channel: Channel, *, exact: bool = False) -> str:
    """The type to declare for a channel. With `exact`, `channels_of` gets all of it back, but only ictal reads it."""
    if channel.role != "eeg":
        return "ECG" if channel.role == "ecg" else "MISC"
    return ("SEEG" if channel.intracranial else "EEG") + _NAMED * (exact and channel.named)


def _role_in(text: str) -> Role:
    return "ecg" if _ECG.search(text) else "other" if _OTHER.search(text) else "eeg"


def _is_intracranial(label: str, kind: str) -> bool:
    """An EDF has no field for the type, and puts it first in the label."""
    return bool(_INTRACRANIAL.search(kind) or _INTRACRANIAL.match(label.strip()))


def _contacts_named_like_sensors(labels: Sequence[str], roles: Sequence[Role], declared: set[int]) -> list[int]:
    """They are contacts if declared so, if there are more than the sensor has, or if other shafts are beside them."""
    implanted = bool(
        declared or contacts_in([label for label, role in zip(labels, roles, strict=True) if role == "eeg"])
    )
    twelve_lead = any(re.fullmatch(rf"(ecg )?({_LIMB_LEAD})", label.strip().lower()) for label in labels)
    rows: list[int] = []
    for name, numbers in series_in(labels).items():
        most = next((most for pattern, most in _SHAFT_OR_SENSOR.items() if re.fullmatch(pattern, name)), None)
        if most is not None and not (name == "V" and twelve_lead):
            is_shaft = len(numbers) > most or (implanted and len(numbers) >= 2)
            rows += [row for row in numbers if is_shaft or row in declared]
        elif most is None and not _NEVER_A_SHAFT.search(name) and not any("$" in labels[row] for row in numbers):
            rows += [row for row in numbers if (implanted and len(numbers) >= 4) or row in declared]
    return rows


def _odd_ones_out(labels: Sequence[str], units: Sequence[str], rows: list[int], declared: set[int]) -> list[int]:
    """Those of the EEG `rows` that only passed for EEG until compared with the rest."""
    own = [label if row in rows else "" for row, label in enumerate(labels)]
    names = [label.strip().lower() for label in own]
    placed = declared | contacts_in(own) | {row for row in rows if electrode(labels[row])}
    some_say_eeg = any(name.startswith("eeg ") for name in names)
    some_in_volts = any(microvolts_per(units[row]) for row in rows)

    def in_another_unit(row: int) -> bool:
        unit = units[row].strip().casefold()
        if microvolts_per(unit) or _NO_UNIT.fullmatch(unit) or (_COUNTS.fullmatch(unit) and row in placed):
            return False
        return some_in_volts or bool(_OTHER_QUANTITY.fullmatch(unit))

    eyes = _sensor_pairs(own) - declared
    odd = [
        row
        for row in rows
        if row in eyes
        or _EXTERNAL.fullmatch(names[row])
        or (some_say_eeg and names[row].isdigit() and row not in declared)
        or in_another_unit(row)
    ]
    return odd if len(odd) < len(rows) or len(eyes) == len(rows) else []


def _sensor_pairs(labels: Sequence[str]) -> set[int]:
    """E1 and E2 are the eyes beside scalp sites or against a mastoid, and EEG where the numbers go on."""
    series = series_in([re.sub(r"(?i)^E([12])(?=[AM][12]|Fpz)", r"E\1-", label) for label in labels])
    eyes = {row for name in _SENSOR_PAIRS for row in series.get(name, {}) if set(series[name].values()) <= {1, 2}}
    others = ["" if row in eyes else label for row, label in enumerate(labels)]
    contacts = contacts_in(others)
    if any(electrode(label) for row, label in enumerate(others) if row not in contacts):
        return eyes
    return {row for row in eyes if re.fullmatch(r"E[12]([AM][12]|FPZ)", "".join(words_in(labels[row])))}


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
