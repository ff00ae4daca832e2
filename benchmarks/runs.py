"""How soon a run ends after a signal, and whether keeping a day of signal costs more memory than an hour.

The model is the tests' own, which alarms on any large rhythm.

python -m benchmarks.runs
"""

import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.common import hardware, print_table
from ictal.model.file import save_model
from ictal.replay.player import play
from ictal.replay.simulator import Simulation
from ictal.runs.folder import RunFolder
from ictal.session.options import WatchOptions
from ictal.session.session import watch
from tests.detector.loud import LOUD


def stop(state: str, cue: str, *, cold: bool = False) -> list[object]:
    """Send SIGTERM to the demo, with its monitor and its folder, once it has printed `cue`."""
    with tempfile.TemporaryDirectory() as scratch:
        out, model = Path(scratch, "out"), Path(scratch, "model.json")
        save_model(LOUD, model)
        command = [sys.executable, "-m", "ictal", "demo", "--speed", "20", "--monitor", "--port", "0", "--out", out]
        command += ["--model", model]
        environment = os.environ | ({"NUMBA_CACHE_DIR": str(Path(scratch, "cache"))} if cold else {})
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment
        ) as demo:
            next(line for line in demo.stdout if cue in line)
            time.sleep(3 if cold else 0)
            signalled = time.perf_counter()
            demo.send_signal(signal.SIGTERM)
            demo.communicate()
            seconds = time.perf_counter() - signalled
        (folder,) = map(RunFolder, out.iterdir())
        return [state, seconds, folder.events()[-1].event == "summary", folder.report.exists(), len(folder.clips())]


def keep(hours: int) -> list[object]:
    """Two channels with a seizure each hour, with journal, clips, recording and report."""
    seizures = tuple((3600 * hour + 600, 3600 * hour + 660) for hour in range(hours))
    simulation = Simulation(channels=2, sampling_rate=128, duration=3600 * hours, seizures=seizures, ecg=False)
    with tempfile.TemporaryDirectory() as scratch, Path(os.devnull).open("w") as nowhere:
        sys.stdout = sys.stderr = nowhere
        summary = watch(
            play(simulation), WatchOptions(out=Path(scratch)), name="simulated EEG", model=LOUD, record=True
        )
        (folder,) = map(RunFolder, Path(scratch).iterdir())
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        return [hours, summary.seizures, len(folder.clips()), folder.recording().stat().st_size / 1e6, peak_mb]


def main() -> None:
    print(hardware(), end="\n\n")
    states = [stop("In a seizure", "SEIZURE"), stop("Warming up", "is simulated")]
    states.append(stop("Compiling", "Compiling", cold=True))
    print_table(["State", "Seconds from SIGTERM to exit", "Summary", "Report", "Clips"], states)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        print_table(["Hours", "Alarms", "Clips", "Recording, MB", "Peak memory, MB"], list(fresh.map(keep, (1, 24))))


if __name__ == "__main__":
    main()
