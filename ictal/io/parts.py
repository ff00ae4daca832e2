"""Which of a folder's files make up one recording: a header, the samples that it points to, and side files."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import count, takewhile
from typing import Generic, TypeVar

from ictal.io.formats import reader_of
from ictal.io.stored import StoredFile

File = TypeVar("File", bound=StoredFile)

ANNOTATORS = (".atr", ".ari", ".qrs", ".ecg", ".st", ".apn", ".pu", ".man", ".seizures", ".arousal")
"""The usual suffixes of WFDB's annotation files."""
_SIDE_FILES = {
    ".vhdr": ".eeg .dat .seg .vmrk",
    ".ahdr": ".eeg .amrk",
    ".set": ".fdt",
    ".lay": ".dat",
    ".eeg": ".21e .pnt .log",
    ".cdt": ".cdt.dpa .cdt.dpo .cdt.cef .cdt.ceo",
    ".dap": ".dat .rs3 .cef .ceo",
    ".cnt": ".evt .seg .trg .sen",
    ".data": ".head",
    ".hea": " ".join([".dat", *ANNOTATORS]),
}
"""What may lie beside a header under the same name."""
_POINTERS = {
    **dict.fromkeys([".vhdr", ".ahdr", ".lay"], re.compile(r"(?im)^(?:Data|Marker)?File *= *(?:.*[/\\])?(.*?)\s*$")),
    ".hea": re.compile(r"(?m)^([^#\s]\S*) "),  # a signal's file, or a segment's record
}
"""How a header names files, which may well have other names than its own."""


class Folder(Generic[File]):
    """The files that lie side by side."""

    def __init__(self, files: Sequence[File]) -> None:
        self._by_name: dict[str, list[File]] = defaultdict(list)
        for file in files:
            self._by_name[file.plain_name.name.lower()].append(file)

    def named(self, name: str) -> list[File]:
        """The files of this name, in any case and compressed or not."""
        return self._by_name.get(name.lower(), [])

    def parts_of(self, file: File) -> list[File]:
        """The file, and then the others that it needs."""
        parts = [file]
        for part in parts:  # A WFDB record may be made of records.
            names = self._names_in(part) if part is file or reader_of(part.plain_name.name) == "wfdb" else ()
            parts += [other for name in dict.fromkeys(names) for other in self.named(name) if other not in parts]
        return parts

    def _names_in(self, file: File) -> list[str]:
        name, stem, suffix = file.plain_name.name, file.plain_name.stem, file.plain_name.suffix.lower()
        names = [stem + side for side in _SIDE_FILES.get(suffix, "").split()]
        if pointer := _POINTERS.get(suffix):
            with suppress(OSError, EOFError, ValueError):  # Opening the recording will tell.
                named = pointer.findall(file.head(1 << 20).decode(errors="replace"))
                names += named + [f"{record}.hea" for record in named if suffix == ".hea"]
        if suffix == ".set" and not self.named(f"{stem}.fdt"):  # It was renamed, and still points to the old name.
            names += [other for other in self._by_name if other.endswith(".fdt") and not self.named(other[:-3] + "set")]
        if split := re.fullmatch(r"(.*_split-)0*1(_.*\.fif(?:\.gz)?)|(.*)(\.fif(?:\.gz)?)", name):
            later = (f"{split[1]}{n + 1:02}{split[2]}" if split[1] else f"{split[3]}-{n}{split[4]}" for n in count(1))
            names += takewhile(self.named, later)
        return names


def has_parts(file: StoredFile) -> bool:
    """Whether a file of this kind may need others."""
    return reader_of(file.plain_name.name) in ("mne", "wfdb", "ant")
