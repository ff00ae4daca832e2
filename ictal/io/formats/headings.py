"""What the lines above a table of samples say: the channels' names and units, and the sampling rate.

A title may name a person. Taken for channel names it would reach the results, so names have to look the part.
"""

import re
from collections import Counter

from ictal.channels.options import SourceOptions
from ictal.channels.roles import role_of
from ictal.channels.sites import electrode
from ictal.channels.units import microvolts_per
from ictal.io import tables

_RATE = re.compile(
    r"(?i)(?:sampl\w*[ _]?(?:rate|freq\w*)|\bsampling:|\bfs\b|\bsrate\b)\W*(?:hz\W*|eeg_)?"
    r"(?:(?P<grouped>[1-9]\d?[,' ]\d{3}\b|[1-9]\.\d{3}\b)(?!\s*k|e)"
    r"|(?P<plain>\d+(?:\.\d+|,\d\d?\b|,\d+(?=\s*k))?(?:e\+?\d+)?)\s*(?P<kilo>k?))"
)
"""No EEG is sampled at 1.024 Hz, so that is 1024."""
_TIME = re.compile(r"(lsl|unix|original|elapsed)?(t|times?|timestamps?|s|secs?|seconds|ms)?(formatted)?|date(time)?")
_PERSONAL = re.compile(r"(?i)\b(patient|subject|name|born|dob) ?:|\b\d{1,4}([-./])\d\d?\2\d{2,4}\b")
_SIGNAL_WORD = re.compile(r"(?i)[is]?eeg|ecog|lfp|e[ckx]g")
_COLUMN_WORD = re.compile(
    r"(?i)(ch|chan|channel|electrode|contact|lead|input|col|column|pol|signal|value|data|raw|filtered|voltage|amplitude"
    r"|ref|avg|left|right|frontal|central|temporal|parietal|occipital|cortex|hippocampus|amygdala|thalamus"
    r"|depth|grid|strip)s?"
)
_NO_CHANNEL = re.compile(r"(?i)bed|room|pat|sub|pt|case|day|night|sess|mrn")
"""A title numbers these, as a heading numbers a shaft's contacts."""


def stated_rate(preamble: str) -> float | None:
    """Of several rates, that on a line about the EEG. None where that does not settle it."""
    lines = preamble.splitlines()
    for some in (lines, [line for line in lines if re.search(r"(?i)\beeg", line)]):
        if len(rates := {_hertz(match) for line in some for match in _RATE.finditer(line)}) == 1:
            return rates.pop()
    return None


def _hertz(match: re.Match[str]) -> float:
    if match["grouped"]:
        return float(re.sub(r"\D", "", match["grouped"]))
    return float(match["plain"].replace(",", ".")) * (1000 if match["kilo"] else 1)


def names_and_units(
    above: list[list[str]], width: int, options: SourceOptions, notes: list[str]
) -> tuple[list[str], list[str]]:
    """The rows of channel names and of units, among the titles and remarks above the samples."""
    rows = [cells for cells in above if len(cells) >= width or len(cells) >= width - 2 > 1]
    units = [cell.strip("()[]") for cell in rows[-1]] if rows else []
    if 2 * sum(map(is_unit, units)) > len(units):
        rows.pop()
    else:
        units = []
    wanted = _wanted(options)
    named = [cells for cells in rows if names_channels(cells) or wanted & {cell.casefold() for cell in cells}]
    if not named and rows and len(rows[-1]) == width and not _RATE.search(" ".join(rows[-1])):
        notes.append("no row looks like channel names, so the channels go by number; --eeg can name them as headed")
    return max(reversed(named), key=lambda row: (len(row) == width, sum(map(_is_known, row))), default=[]), units


def names_channels(cells: list[str]) -> bool:
    """Beside a heading that only a column would have, half of the row has to look the part; else nearly all of it."""
    names = [cell.strip(' "') for cell in cells if cell]
    if _PERSONAL.search(line := " ".join(names)) or _RATE.search(line) or not _words(line):
        return False
    stems = Counter(word.rstrip("0123456789").lower() for name in names for word in _words(name) if word[-1].isdigit())
    fitting = [name for name in names if _is_known(name) or all(_is_generic(word, stems) for word in _words(name))]
    # Sensors are known by a part of a word, so Mark Thornton alone would pass for a marker.
    sensors = [
        name for name in names if name not in fitting and role_of(name) != "eeg" and (fitting or " " not in name)
    ]
    several_signals = sum(bool(re.search(r"(?i)(?<![a-z])e[eckmo]g(?![a-z])", name)) for name in names) > 1
    share = 0.5 if several_signals or any(map(_is_known, names)) else 0.75
    return len(fitting) + len(sensors) >= len(names) * share > 0


def may_name_a_person(label: str, options: SourceOptions) -> bool:
    """Whether an EEG column's heading has two words that no channel is known by, and the user has not named it."""
    strange = [word for word in _words(label) if word.isalpha() and not (_is_generic(word, Counter()) or is_unit(word))]
    return len(strange) > 1 and role_of(label) == "eeg" and label.casefold() not in _wanted(options)


def _wanted(options: SourceOptions) -> set[str]:
    return {name.strip().casefold() for entry in (*options.eeg, *options.ecg) for name in entry.split(",")}


def is_site(heading: str) -> bool:
    """Whether this names a scalp electrode or a pair of them, with at most a reference or a unit besides."""
    return bool(electrode(heading)) and _is_known(heading)


def is_unit(text: str) -> bool:
    return text[-1:].isalpha() and bool(microvolts_per(text.replace("\ufffd", "u")) or tables.time_heading(text)[1])


def is_time_heading(heading: str) -> bool:
    name = tables.time_heading(heading)[0]
    return bool(name and _TIME.fullmatch(name)) and not re.search(r"\d", heading)  # T3 is an electrode.


def _is_known(heading: str) -> bool:
    """Whether only a column would be called so. A bare EEG is not among those, since titles say that too."""
    name, unit = tables.split_unit(heading.replace("\ufffd", "u"))
    if is_unit(unit) and len(unit) > 1:  # An initial may pass for a unit, and below for a lead or a time.
        return True
    if re.fullmatch(r"(?i)(.* )?[a-z]\.?", heading) and not electrode(name):
        return False
    is_plain = all(_is_generic(word, Counter()) or is_unit(word) or role_of(word) == "ecg" for word in _words(heading))
    return is_time_heading(heading) or (is_plain and (bool(electrode(heading)) or role_of(heading) == "ecg"))


def _is_generic(word: str, stems: Counter[str]) -> bool:
    """Such as LH2, channel or left. `stems` counts the row's numbered words, since a long one may be a name."""
    stem = word.rstrip("0123456789")
    if electrode(word) or _SIGNAL_WORD.fullmatch(stem) or _COLUMN_WORD.fullmatch(stem):
        return True
    if stem == word:
        return len(word) == 1 or (len(word) == 2 and not word.istitle())  # Li and Wu are names.
    return not _NO_CHANNEL.match(stem) and len(word) - len(stem) <= 3 and (len(stem) <= 4 or stems[stem.lower()] > 1)


def _words(heading: str) -> list[str]:
    """LH 2 is one word, as LH_2 is."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[^\W\d_])['_ .#-]+(?=\d)", "", heading.replace("\ufffd", "u")))
