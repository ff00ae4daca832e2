"""From EEG channels to the derivations that are watched, and which channels that leaves out."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from ictal.channels.sites import (
    Position,
    contacts_in,
    electrode,
    is_bare_input,
    is_fine_site,
    position,
    sites_in,
    words_in,
)
from ictal.signals import Channel

__all__ = ["Montage", "as_recorded", "derive", "electrode", "montage_of", "not_watched", "not_watched_note", "unique"]

CHAINS = (
    ("Fp1", "F7", "T7", "P7", "O1"),
    ("Fp2", "F8", "T8", "P8", "O2"),
    ("Fp1", "F3", "C3", "P3", "O1"),
    ("Fp2", "F4", "C4", "P4", "O2"),
    ("Fz", "Cz", "Pz"),
)
"""The longitudinal bipolar montage: left and right temporal, left and right parasagittal, midline."""

_WHOLE_HEAD = 12  # chain links that cover the head; electrodes between them would add only chances of a false alarm
_FEWEST_TO_PAIR = 4  # with fewer, a difference cancels a generalised seizure and leaves nothing else to watch
_INFERIOR_TEMPORAL = {f"{row}{number}" for row in ("F", "FT", "T", "TP", "P") for number in (9, 10)}
_EARS = {"A1", "A2", "M1", "M2"}
_NAMES_A_REFERENCE = re.compile(r"([AM][12])+|G[12]|REF\d*")
_LISTED = 24  # labels in a note; the summary has them all

Pair = tuple[int, int | None]
Choice = Literal["auto", "as-recorded"]


@dataclass(frozen=True)
class Montage:
    names: tuple[str, ...]
    pairs: tuple[Pair, ...]
    """Each derivation's row, and the row subtracted from it: None where the channel is watched as it comes."""
    places: tuple[Position | None, ...]
    """The middle of each derivation, where that is a known place on the scalp."""
    unused: tuple[int, ...] = ()
    """The rows that are in no derivation."""


def montage_of(channels: Sequence[str | Channel], choice: Choice = "auto") -> Montage:
    """The derivations of these EEG channels."""
    return _montage_of(tuple(channels), choice)


@lru_cache(maxsize=32)  # A set of segments has thousands of files with the same channels.
def _montage_of(channels: tuple[str | Channel, ...], choice: Choice) -> Montage:
    return derive(channels) if choice == "auto" else as_recorded(channels)


def as_recorded(channels: Sequence[str | Channel]) -> Montage:
    """Each channel as it comes."""
    head = _Head(channels)
    return head.montage([], range(len(channels)))


def derive(channels: Sequence[str | Channel]) -> Montage:
    """Referential scalp channels as bipolar chains, so that the reference does not matter, and the rest as they come.

    Ears are left out, and so is what adds nothing to a whole cap: the sites between its chains, and spare inputs.
    No channel that the user named is left out.
    """
    head = _Head(channels)
    rows = head.referential_sites()
    links = _chain_links(rows) if len(rows) >= _FEWEST_TO_PAIR else []
    whole_head = len(links) >= _WHOLE_HEAD
    for site, row in rows.items() if len(rows) >= _FEWEST_TO_PAIR else ():
        wanted = not whole_head or site in _INFERIOR_TEMPORAL or head.channels[row].named
        if wanted and not any(site in link for link in links) and (partner := _partner(site, list(rows))):
            links.append((site, partner))
    pairs = [(rows[a], rows[b]) for a, b in links]

    def is_spare(row: int) -> bool:
        label = head.labels[row]
        if head.channels[row].named or row in head.contacts or head.bipolar[row]:
            return False
        if set(words_in(label)[:1]) & _EARS:
            return whole_head or (bool(pairs) and not head.contacts)
        # Nasopharyngeal sockets mostly hold eye leads.
        socket = is_bare_input(label) or words_in(label)[:1] in (["PG1"], ["PG2"])
        return whole_head and (row in rows.values() or is_fine_site(label) or socket)

    linked = {row for pair in pairs for row in pair}
    return head.montage(pairs, [row for row in range(len(channels)) if row not in linked and not is_spare(row)])


def not_watched(channels: Sequence[Channel], choice: Choice = "auto") -> tuple[str, ...]:
    """The labels of a source's channels that are in no derivation and are not ECG."""
    labels = unique([channel.label for channel in channels])
    return tuple(channels[row].label or labels[row] for row in _rows_not_watched(channels, choice))


def not_watched_note(channels: Sequence[Channel], choice: Choice = "auto") -> str | None:
    """The same for the user, with the reason and the remedy."""
    labels, rows = unique([channel.label for channel in channels]), _rows_not_watched(channels, choice)
    reasons = {"other": "not taken as EEG; --eeg overrides this", "eeg": "not needed beside the bipolar chains"}
    parts = []
    for role, reason in reasons.items():
        if names := [labels[row] for row in rows if channels[row].role == role]:
            more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
            remedy = "; --eeg or --montage as-recorded watches them" * (role == "eeg")
            parts.append(f"{', '.join(names[:_LISTED])}{more} ({reason}{remedy})")
    return f"not watched: {'; '.join(parts)}" if parts else None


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


class _Head:
    """Where each channel is, as far as the labels and the declared types tell together."""

    def __init__(self, channels: Sequence[str | Channel]) -> None:
        self.channels = [Channel(c, "eeg") if isinstance(c, str) else c for c in channels]
        self.labels = [channel.label for channel in self.channels]
        declared = {row for row, channel in enumerate(self.channels) if channel.intracranial}
        undeclared = ["" if row in declared else label for row, label in enumerate(self.labels)]
        self.contacts = declared | contacts_in(undeclared)
        self.sites = [[] if row in self.contacts else sites_in(label) for row, label in enumerate(self.labels)]
        seconds = [_second_electrode(label) for label in self.labels]
        counts = Counter(seconds)
        self.bipolar = [second is not None and counts[second] < _FEWEST_TO_PAIR for second in seconds]

    def referential_sites(self) -> dict[str, int]:
        """The row of each scalp site that can be paired. Of two with one label, that is the first."""
        rows: dict[str, int] = {}
        for row, label in enumerate(self.labels):
            if self.sites[row] and not self.bipolar[row] and (site := electrode(label)):
                rows.setdefault(site, row)
        return rows

    def montage(self, links: list[tuple[int, int]], singles: Sequence[int]) -> Montage:
        own_names = unique(self.labels)
        ends = [[self.sites[a][0], self.sites[b][0]] for a, b in links]
        names = ["-".join(sites) for sites in ends] + [own_names[row] for row in singles]
        ends += [self.sites[row][: 1 + self.bipolar[row]] for row in singles]
        used = {*singles, *(row for link in links for row in link)}
        return Montage(
            unique(names),
            (*links, *((row, None) for row in singles)),
            tuple(map(_middle, ends)),
            tuple(row for row in range(len(self.labels)) if row not in used),
        )


def _rows_not_watched(channels: Sequence[Channel], choice: Choice) -> list[int]:
    eeg = [row for row, channel in enumerate(channels) if channel.role == "eeg"]
    unused = {eeg[row] for row in montage_of([channels[row] for row in eeg], choice).unused}
    return [row for row, channel in enumerate(channels) if channel.role == "other" or row in unused]


def _second_electrode(label: str) -> str | None:
    """What is subtracted in a label such as F7-T3 or F7-Sp1. Ears and the like are a reference, and do not count."""
    second = "".join(words_in(label)[1:2])
    is_electrode = sites_in(second) or re.fullmatch(r"[A-Z']+\d+", second)
    return second if is_electrode and not _NAMES_A_REFERENCE.fullmatch(second) else None


def _middle(sites: list[str]) -> Position | None:
    if not sites:
        return None
    right, front = zip(*map(position, sites), strict=True)
    return sum(right) / len(sites), sum(front) / len(sites)


def _chain_links(sites: dict[str, int]) -> list[tuple[str, str]]:
    """The chains' links, stepping over missing electrodes."""
    return list(dict.fromkeys(link for chain in CHAINS for link in pairwise(s for s in chain if s in sites)))


def _partner(site: str, sites: Sequence[str]) -> str | None:
    """The nearest site that is not across the midline, nor so close that the difference would be tiny."""
    here = position(site)
    reach = {other: math.dist(here, position(other)) for other in sites if position(other)[0] * here[0] >= 0}
    return min((other for other in reach if reach[other] >= 1.4), key=reach.__getitem__, default=None)
