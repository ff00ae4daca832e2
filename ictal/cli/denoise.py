"""`ictal denoise`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ictal.cli.reading import DEFAULT_OPTIONS, Reading
from ictal.console import complain, printable, say
from ictal.errors import InputError
from ictal.progress import progress_bars


def denoise(
    *paths: Annotated[str, Parameter(name="PATH", required=True)], out: Path, reading: Reading = DEFAULT_OPTIONS
) -> int:
    """Clean the ECG channels of recordings, and write them with their other channels unchanged.

    Parameters
    ----------
    paths
        Recordings in any format that replay reads, or folders of them.
    out
        The EDF or BDF file to write, or a folder for several. Where EDF would lose values, the file becomes a BDF.
    """
    from ictal.replay.denoised import denoise_files

    status = 0
    with progress_bars(log=False) as progress:
        for result in denoise_files(paths, out, reading, progress, say):
            if isinstance(result, InputError):
                complain(result)
                status = 1
            else:
                print(printable(f"Cleaned {', '.join(result.leads)} and wrote {result.path}"))
    return status
