"""EDF, EDF+ and BDF (https://www.edfplus.info/specs/)."""

from ictal.io.formats.edf.reading import read
from ictal.io.formats.edf.writing import LABEL_LENGTH, NO_DATA, EdfWriter, output, write_annotations

__all__ = ["LABEL_LENGTH", "NO_DATA", "EdfWriter", "output", "read", "write_annotations"]
