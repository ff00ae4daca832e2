"""What a label says of where its electrode is: a site on the scalp, a contact of a shaft or grid, or nothing."""

import re
from collections import defaultdict
from collections.abc import Sequence

Position = tuple[float, float]
"""Right of the vertex and in front of it, in steps of the 10-10 grid."""

_OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8", "T1": "FT9", "T2": "FT10"}
_ROWS = {"Fp": 4, "AF": 3, "F": 2, "FC": 1, "FT": 1, "C": 0, "T": 0, "CP": -1, "TP": -1, "P": -2, "PO": -3, "O": -4}
_SPELLING = {row.upper(): row for row in _ROWS}
_SITE = re.compile(rf"({'|'.join(_SPELLING)})(Z|10|[1-9])")
_FINE_ROWS = ("AFP", "AFF", "FFC", "FFT", "FCC", "FTT", "CCP", "TTP", "CPP", "TPP", "PPO", "POO", "OI")
# The numbers that each name takes on the scalp: the rows of the 10-10 system, ears, mastoids, and electrodes that
# come as a left and a right one (sphenoidal, zygomatic, nasopharyngeal, cerebellar).
_SCALP_NUMBERS = {
    **dict.fromkeys(["AF", "F", "T", "P", "PO"], frozenset(range(1, 11))),
    **dict.fromkeys(["FC", "C", "CP"], frozenset(range(1, 7))),
    **dict.fromkeys(["FT", "TP"], frozenset(range(7, 11))),
    **dict.fromkeys(["FP", "A", "M", "I", "N", "SP", "SPH", "ZY", "ZYG", "PG", "CB"], frozenset({1, 2})),
    **dict.fromkeys(_FINE_ROWS, frozenset(range(1, 11))),
    "O": frozenset({1, 2, 9, 10}),
}
# The 10-05 system's sites between those of the 10-10 grid, and the grid's lowest edge.
_FINE_SITE = re.compile(rf"({'|'.join(_FINE_ROWS)}|I|N|CB)(Z|10|[1-9])H?|({'|'.join(_SPELLING)})\d+H")
_INPUT_NAMES = {"", "E", "X", "EX", "EXG", "CH", "CHAN", "CHANNEL", "IN", "INPUT", "BIP", "BP", "COL", "COLUMN"}
_TYPE_WORDS = {"EEG", "SEEG", "IEEG", "ECOG", "POL"}
_NUMBERED = re.compile(r"((?:(?:[LR]|LEFT|RIGHT) (?=[A-Z]))?[A-Z']*) ?(\d{1,4})(?![A-Z\d])")
_MOST_ON_A_SHAFT = 20


def words_in(label: str) -> list[str]:
    """A label in upper case and in pieces, without the type that may come first: FP1 and REF for `EEG Fp1-Ref`."""
    return [
        word for word in re.findall(r"[A-Z0-9][A-Z0-9']*", label.upper().replace("’", "'")) if word not in _TYPE_WORDS
    ]


def _site(word: str) -> str | None:
    match = _SITE.fullmatch(word)
    return match and _SPELLING[match[1]] + match[2].lower()


def sites_in(label: str) -> list[str]:
    """The scalp sites that a label starts with, as it names them: one if referential, two if bipolar."""
    first, second = (*map(_site, words_in(label)), None, None)[:2]
    return [site for site in (first, second) if site] if first else []


def electrode(label: str) -> str | None:
    """The modern 10-20 name of the (first) electrode in a label: `T7` for `EEG T3-Ref`."""
    return next((_OLD_NAMES.get(site, site) for site in sites_in(label)), None)


def position(site: str) -> Position:
    site = _OLD_NAMES.get(site, site)
    row = site.rstrip("z0123456789")
    number = int(site.removeprefix(row).replace("z", "0"))
    return (number + 1) // 2 * (-1 if number % 2 else 1), _ROWS[row]


def is_fine_site(label: str) -> bool:
    """Whether this is a site that only dense caps have, such as FCC3h or Iz."""
    return any(map(_FINE_SITE.fullmatch, words_in(label)[:1]))


def numbered(label: str) -> tuple[str, int] | None:
    """The name and number that a label starts with: `("LH", 2)` for `POL LH02-Ref`, and `("", 7)` for `7`."""
    match = _NUMBERED.match(" ".join(words_in(label)))
    return match and (match[1], int(match[2]))


def is_bare_input(label: str) -> bool:
    """Whether a label only names a socket of the amplifier, as 27, X1, Ch33 and E70 do."""
    name = numbered(label)
    return not label.strip() or bool(name and name[0] in _INPUT_NAMES) or bool(re.match(r"(?i)exg channel", label))


def series_in(labels: Sequence[str]) -> dict[str, dict[int, int]]:
    """The labels that share a name and differ in number: for each name, the number in each row."""
    series: dict[str, dict[int, int]] = defaultdict(dict)
    for row, label in enumerate(labels):
        if name := numbered(label):
            series[name[0]][row] = name[1]
    return dict(series)


def contacts_in(labels: Sequence[str]) -> set[int]:
    """The rows that are contacts of a shaft, strip or grid, or of a cap that numbers its electrodes in banks.

    Surgeons name shafts with letters, so F3 may be the third contact of shaft F. Only the other labels can tell.
    """
    series = series_in(labels)
    numbers = {name: set(rows.values()) for name, rows in series.items()}
    shafts = {name for name in series if _is_shaft(name, numbers[name])}
    scalp = [
        site for label in labels for site in sites_in(label)[:1] if site.rstrip("0123456789").upper() not in shafts
    ]
    landmarks = sum(site.endswith("z") or site in ("Fp1", "Fp2", "O1", "O2") for site in set(scalp))
    dense_cap = len({site[:2] for site in scalp} & {"AF", "FC", "CP", "PO"}) >= 2
    implanted = bool(shafts)
    for name in series.keys() - shafts:
        if not {1, 2, 3} <= numbers[name]:  # The 10-20 system skips 1 and 2 wherever it has a 3.
            continue
        if name in _SCALP_NUMBERS:
            # A 10-10 cap has such runs, and so has a 10-20 cap with T1 and T2.
            on_a_cap = landmarks >= 4 and (dense_cap or name == "T") if implanted else landmarks > 0 or dense_cap
            if not on_a_cap or len(series[name]) > len(numbers[name]):  # A second C3 is no scalp site.
                shafts.add(name)
        elif (name == "X" and implanted) or (name == "E" and (implanted or max(numbers[name]) <= _MOST_ON_A_SHAFT)):
            shafts.add(name)
    return {row for name in shafts for row in series[name]}


def _is_shaft(name: str, numbers: set[int]) -> bool:
    """Whether these can be nothing else."""
    if name not in _SCALP_NUMBERS:
        return name not in _INPUT_NAMES and len(numbers) >= 2
    off_the_scalp = numbers - _SCALP_NUMBERS[name]
    # A few caps say C7 and C8 for T7 and T8, or O3 and O4 for PO3 and PO4. A shaft has the numbers between, too.
    return len(numbers) >= 3 and any({n - 1, n - 2} <= numbers or {n + 1, n + 2} <= numbers for n in off_the_scalp)
