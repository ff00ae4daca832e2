"""The ways to lay EEG channels out for a reader: chains of derivations, with left and right apart."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from ictal.channels.montage import as_recorded, derive, electrode
from ictal.channels.sites import Position
from ictal.signals import Channel

_ACROSS = (
    ("F7", "Fp1", "Fp2", "F8"),
    ("F7", "F3", "Fz", "F4", "F8"),
    ("T7", "C3", "Cz", "C4", "T8"),
    ("P7", "P3", "Pz", "P4", "P8"),
    ("P7", "O1", "O2", "P8"),
)
_SIDES = ("left", "right", "middle")
_FEWEST_TO_AVERAGE = 4

AVERAGE = "Average"
AS_RECORDED = "As recorded"


@dataclass(frozen=True)
class Derivation:
    name: str
    rows: tuple[int, ...]
    """The channel, and the one subtracted from it if there is one."""
    side: str
    chain: int
    """Neighbours with the same number are drawn close together."""


@lru_cache(maxsize=8)
def montages(channels: tuple[str | Channel, ...]) -> dict[str, tuple[Derivation, ...]]:
    """The montages that these channels allow, by name. The first is the one that the detector watches by default."""
    watched, plain = derive(channels), as_recorded(channels)
    sites = [place and electrode(name) for name, place in zip(plain.names, plain.places, strict=True)]
    links = {(a, b): name for name, (a, b) in zip(watched.names, watched.pairs, strict=True) if b is not None}

    def side(rows: tuple[int, ...]) -> str:
        sides = {side_of(plain.places[row]) for row in rows} - {"middle"}
        return sides.pop() if len(sides) == 1 else "middle"

    def by_side(names: dict[int, str]) -> list[tuple[tuple[int, ...], str]]:
        return [((row,), names[row]) for row in sorted(names, key=lambda row: _SIDES.index(side((row,))))]

    def chained(traces: list[tuple[tuple[int, ...], str]]) -> tuple[Derivation, ...]:
        """A chain ends where the side changes, or where the next one starts again from the forehead."""
        found: list[Derivation] = []
        for rows, name in traces:
            joined = found and found[-1].side == side(rows) and sites[rows[0]] not in ("Fp1", "Fp2")
            found.append(Derivation(name, rows, side(rows), found[-1].chain if joined else len(found)))
        return tuple(found)

    recorded = chained(by_side(dict(enumerate(plain.names))))
    offered = {}
    if links:
        single = {a: name for name, (a, b) in zip(watched.names, watched.pairs, strict=True) if b is None}
        offered["Bipolar"] = chained([*links.items(), *by_side(single)])
        spelt = {row: site for rows, name in links.items() for row, site in zip(rows, name.split("-"), strict=False)}
        present = [[sites.index(site) for site in chain if site in sites] for chain in _ACROSS]
        across = tuple(
            Derivation("-".join(spelt.get(row) or str(sites[row]) for row in rows), rows, side(rows), chain)
            for chain, members in enumerate(present)
            for rows in pairwise(members)
        )
        if across:
            offered["Transverse"] = across
    offered[AS_RECORDED] = recorded
    already_bipolar = any(plain.places) and not links
    if len(channels) >= _FEWEST_TO_AVERAGE and not already_bipolar:
        offered[AVERAGE] = recorded
    return offered


def side_of(place: Position | None) -> str:
    return "middle" if place is None or abs(place[0]) < 1e-6 else "right" if place[0] > 0 else "left"
