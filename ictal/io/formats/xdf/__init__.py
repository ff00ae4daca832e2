"""XDF (https://github.com/sccn/xdf/wiki/Specifications), as LabRecorder and `ictal live --record` write it."""

from ictal.io.formats.xdf.reading import read
from ictal.io.formats.xdf.writing import XdfWriter

__all__ = ["XdfWriter", "read"]
