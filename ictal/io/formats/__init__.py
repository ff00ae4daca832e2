"""A module for each format, with a function `read(file, options) -> Contents`. Each is imported on first use."""

import re

READERS = {
    ".edf": "edf",
    ".bdf": "edf",
    ".rec": "edf",
    ".xdf": "xdf",
    ".xdfz": "xdf",
    ".xdf.gz": "xdf",
    ".hea": "wfdb",
    ".vhdr": "mne",
    ".set": "mne",
    ".fif": "mne",
    ".fif.gz": "mne",
    ".eeg": "mne",
    ".lay": "mne",
    ".csv": "text",
    ".tsv": "text",
    ".txt": "text",
}

_BONN_NAME = re.compile(r"([ZONFSA-E])\d{3}( ?\(\d+\))?\.(txt|csv)", re.IGNORECASE)
_BONN_LETTERS = str.maketrans("ABCDE", "ZONFS")


def reader_of(filename: str) -> str | None:
    """The module that reads a file of this name."""
    name = filename.lower()
    return next((reader for suffix, reader in READERS.items() if name.endswith(suffix)), None)


def bonn_set_of(filename: str) -> str | None:
    """The set that a Bonn file's name tells. Sets A to E are Z, O, N, F and S."""
    match = _BONN_NAME.fullmatch(filename)
    return match[1].upper().translate(_BONN_LETTERS) if match else None
