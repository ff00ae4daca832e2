"""From channel labels to the derivations that are watched."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

CHAINS = (
    ("Fp1", "F7", "T7", "P7", "O1"),
    ("Fp2", "F8", "T8", "P8", "O2"),
    ("Fp1", "F3", "C3", "P3", "O1"),
    ("Fp2", "F4", "C4", "P4", "O2"),
    ("Fz", "Cz", "Pz"),
)
"""The longitudinal bipolar montage: left and right temporal, left and right parasagittal, midline."""

_CHAINED = {site for chain in CHAINS for site in chain}
_WHOLE_HEAD = 12  # chain links that cover the head; further electrodes would add only chances of a false alarm
_FEWEST_TO_PAIR = 4  # with fewer, a difference cancels a generalised seizure and leaves nothing else to watch
_OLD_NAMES = {"T3": "T7", "T4": "T8", "T5": "P7", "T6": "P8", "T1": "FT9", "T2": "FT10"}
_ROWS = {"Fp": 4, "AF": 3, "F": 2, "FC": 1, "FT": 1, "C": 0, "T": 0, "CP": -1, "TP": -1, "P": -2, "PO": -3, "O": -4}
_SPELLING = {row.upper(): row for row in _ROWS}
_SITE = re.compile(rf"({'|'.join(_SPELLING)})(Z|10|[1-9])")
_EARS = {"A1", "A2", "M1", "M2"}

Pair = tuple[int, int | None]


@dataclass(frozen=True)
class Montage:
    names: tuple[str, ...]
    pairs: tuple[Pair, ...]
    """Each derivation's row, and the row subtracted from it: None where the channel is watched as it comes."""


def _words(label: str) -> list[str]:
    return [word for word in re.findall(r"[A-Z0-9]+", label.upper()) if word != "EEG"]


def _site(word: str) -> str | None:
    match = _SITE.fullmatch(word)
    return match and _SPELLING[match[1]] + match[2].lower()


def _sites(label: str) -> list[str]:
    """The scalp sites that a label starts with, as it names them: one if referential, two if bipolar."""
    first, second = (*map(_site, _words(label)), None, None)[:2]
    return [site for site in (first, second) if site] if first else []


def electrode(label: str) -> str | None:
    """The modern 10-20 name of the (first) electrode in a label: `T7` for `EEG T3-Ref`."""
    return next((_OLD_NAMES.get(site, site) for site in _sites(label)), None)


def _position(site: str) -> tuple[float, float]:
    """Right and front of the vertex, in steps of the 10-10 grid."""
    row = site.rstrip("z0123456789")
    number = int(site.removeprefix(row).replace("z", "0"))
    return (number + 1) // 2 * (-1 if number % 2 else 1), _ROWS[row]


def _partner(site: str, sites: Sequence[str]) -> str | None:
    """The nearest site that is not across the midline, nor so close that the difference would be tiny."""
    here = _position(site)
    reach = {other: math.dist(here, _position(other)) for other in sites if _position(other)[0] * here[0] >= 0}
    return min((other for other in reach if reach[other] >= 1.4), key=reach.__getitem__, default=None)


def _links(sites: Sequence[str]) -> list[tuple[str, str]]:
    """The chains' links, stepping over missing electrodes. A sparse cap gets a link for each electrode."""
    links = list(dict.fromkeys(link for chain in CHAINS for link in pairwise(s for s in chain if s in sites)))
    if len(links) < _WHOLE_HEAD:
        for site in sites:
            if not any(site in link for link in links) and (partner := _partner(site, sites)):
                links.append((site, partner))
    return links


def unique(names: Sequence[str]) -> tuple[str, ...]:
    """Names that tell the rows apart: a blank one gets its number, and a repeated one a count."""
    taken: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        candidate = stem = name.strip() or f"channel {number}"
        copy = 1
        while candidate in taken:
            copy += 1
            candidate = f"{stem} ({copy})"
        taken[candidate] = None
    return tuple(taken)


def derive(labels: Sequence[str]) -> Montage:
    """The derivations of these EEG channels.

    Referential 10-20 channels become bipolar chains, so the reference does not matter. Channels that are bipolar
    already, or whose place on the head is unknown, are watched as they come.
    """
    sites = [_sites(label) for label in labels]
    shared = {site for site, count in Counter(s[1] for s in sites if len(s) == 2).items() if count >= _FEWEST_TO_PAIR}
    bipolar = [len(s) == 2 and s[1] not in shared for s in sites]
    rows: dict[str, int] = {}
    for row, label in enumerate(labels):
        if (site := electrode(label)) and not bipolar[row]:
            rows.setdefault(site, row)
    links = [(rows[a], rows[b]) for a, b in _links(list(rows))] if len(rows) >= _FEWEST_TO_PAIR else []
    whole_head = len(links) >= _WHOLE_HEAD
    if 2 * sum(map(bool, sites)) < len(labels) and len(rows.keys() & _CHAINED) < _WHOLE_HEAD:
        links, whole_head = [], False  # Caps that number their electrodes (A1 to H32) hit a few 10-20 names by chance.

    linked = {row for link in links for row in link}
    ears = [bool(links) and bool(words := _words(label)) and words[0] in _EARS for label in labels]
    spare = [whole_head and (row in rows.values() or not sites[row]) for row in range(len(labels))]
    as_they_come = [row for row in range(len(labels)) if not (row in linked or ears[row] or spare[row])]
    own_names = unique(labels)
    names = [f"{sites[a][0]}-{sites[b][0]}" for a, b in links] + [own_names[row] for row in as_they_come]
    return Montage(unique(names), (*links, *((row, None) for row in as_they_come)))


def as_recorded(labels: Sequence[str]) -> Montage:
    """Each channel as it comes."""
    return Montage(unique(labels), tuple((row, None) for row in range(len(labels))))
