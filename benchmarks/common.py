"""What every benchmark needs: the data folder, a timer, a Markdown table and a line on the hardware."""

import os
import platform
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path


def data_folder() -> Path:
    """The folder of real recordings. Exits with a message if `ICTAL_DATA` does not name one."""
    folder = os.environ.get("ICTAL_DATA")
    if not folder or not Path(folder).is_dir():
        sys.exit("This benchmark needs real recordings: set ICTAL_DATA to their folder.")
    return Path(folder).resolve()


def best_time(
    work: Callable[[], object],
    *,
    repeats: int = 3,
    warm_up: bool = True,
    clock: Callable[[], float] = time.process_time,
) -> float:
    """The shortest of `repeats` calls, in seconds of this process's CPU time.

    Pass `clock=time.perf_counter` for work that is spread over threads or other processes.
    """
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table and a blank line. Floats get three significant digits; format others yourself."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(_cell(value) for value in row) + " |")
    print(flush=True)


def hardware() -> str:
    """One line that names the processor, its cores, the system and Python."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.processor() or platform.machine()
    return f"{processor}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value).replace("|", r"\|")
