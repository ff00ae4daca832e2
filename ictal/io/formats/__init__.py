"""The formats. Each has a function `read(file, options) -> Contents`, and is imported on first use."""

import re
from importlib.util import find_spec

from ictal.errors import InputError

READERS = {
    **dict.fromkeys([".edf", ".bdf", ".rec"], "edf"),
    ".xdf": "xdf",
    ".hea": "wfdb",
    **dict.fromkeys(
        [".vhdr", ".ahdr", ".set", ".fif", ".fif.gz", ".eeg", ".lay", ".mff", ".raw", ".cdt", ".dap"], "mne"
    ),
    **dict.fromkeys([".cnt", ".nedf", ".gdf", ".nxe", ".data", ".ns2", ".ns3", ".ns4", ".ns5", ".ns6", ".mefd"], "mne"),
    **dict.fromkeys([".mat", ".npy", ".npz"], "arrays"),
    **dict.fromkeys([".csv", ".tsv", ".txt", ".asc"], "text"),
}
FOLDER_FORMATS = (".mff", ".mefd")
"""Such a recording is a folder."""

_UNREAD = {
    "Micromed": ".trc .vwr",
    "Natus or Nicolet": ".e .erd .ent .stc",
    "Cadwell": ".ezdata .arc",
    "Compumedics": ".rda .sdy",
    "Neuralynx": ".ncs",
    "Spike2": ".smr .smrx",
    "Enobio": ".easy",
    "MEF 2": ".mef",
    "NWB or HDF5": ".nwb .h5 .hdf5",
    "Axon": ".abf",
    "BIOPAC": ".acq",
    "LabChart": ".adicht",
    "Intan": ".rhd .rhs",
    "Parquet": ".parquet",
    "MEG": ".meg4 .sqd .con",
}
_ARCHIVES = ".7z .rar .tar .tgz .zst"


def reader_of(filename: str) -> str | None:
    """The module that reads a file of this name."""
    name = filename.lower()
    return next((reader for suffix, reader in READERS.items() if name.endswith(suffix)), None)


def reader_by_content(head: bytes) -> str | None:
    """The module that reads a file that begins with these bytes, for the formats that sign their files."""
    if re.match(rb"(?s)(0 {7}|\xffBIOSEMI).{160}\d\d.\d\d.\d{4}.\d\d.\d\d", head):
        return "edf"
    if re.match(rb"(?s)RIFF.{4}CNT |RF64.{8}CNT ", head):  # Neuroscan's files are named .cnt too.
        return "ant"
    return "xdf" if head.startswith(b"XDF:") else None


def why_unread(suffix: str) -> str | None:
    """The cause and the remedy, for a suffix under which EEG is often kept but which ictal does not read."""
    if suffix in _ARCHIVES.split():
        return f"ictal does not open {suffix} archives; unpack it, or make it a zip"
    if suffix in (".dat", ".fdt", ".vmrk"):
        return "no header that ictal reads goes with it; put its .vhdr, .hea, .lay, .set or .dap beside it"
    maker = next((maker for maker, suffixes in _UNREAD.items() if suffix in suffixes.split()), None)
    return maker and f"ictal does not read {maker} files; export it as EDF"


def require_package(package: str, what: str, extra: str) -> None:
    """Refuse a format whose reader is too heavy, or too seldom wanted, to be installed for everyone."""
    if not find_spec(package):
        raise InputError(f'{what} need the package {package}; in ictal\'s folder, run: pip install ".[{extra}]"')
