"""The files of the Bonn data set (Andrzejak and others, 2001): one column of 4097 samples, named for their set."""

import re

from ictal.signals import BONN_RATE_HZ, BONN_WINDOW

_NAME = re.compile(r"([ZONFSA-E])\d{3}( ?\(\d+\))?\.(txt|csv)", re.IGNORECASE)


def bonn_set_of(filename: str) -> str | None:
    """The set that a Bonn file's name tells. Sets A to E are Z, O, N, F and S."""
    match = _NAME.fullmatch(filename)
    return match[1].upper().translate(str.maketrans("ABCDE", "ZONFS")) if match else None


def is_bonn(filename: str, columns: int, length: int, rate: float | None) -> bool:
    """It takes the name and the shape. A file may have been cut short, unless another rate is claimed for it too."""
    fits = length == BONN_WINDOW or (length < BONN_WINDOW and rate in (None, BONN_RATE_HZ))
    return bool(bonn_set_of(filename)) and columns == 1 and fits
