"""Every offline command and public function, on a small and a large input, by the wall clock.

python -m benchmarks.interfaces
"""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

import ictal
from benchmarks.common import best_time, data_folder, hardware, print_table
from benchmarks.replay_speed import measure
from ictal.model import classifier
from ictal.replay.simulator import Simulation


def commands(data, out):
    """Each command, what it is given, and its arguments."""
    siena, clip = data / "scalp/siena", data / "scalp/chbmit/sub-chb01/eeg/sub-chb01_run-18_eeg.edf"
    yield "--help", "", []
    yield "demo", "150 s of 19 channels and ECG", ["--speed", "max"]
    yield "replay", "160 s of 2 channels", [clip]
    yield "replay", "500 Bonn files", [data / "bonn"]
    yield "replay", "`--out`, 28 files of 17 channels", [siena, "--out", out / "results"]
    yield "evaluate", "160 s of 2 channels", [clip]
    yield "evaluate", "28 files, 52 minutes of 17 channels", [siena]
    yield "train", "`--base`, 160 s of 2 channels, cached", [clip, "--base", "scalp", "--out", out / "model.json"]
    yield "train", "Delhi's 150 segments", [data / "segments/delhi.zip", "--rate", "200", "--out", out / "delhi.json"]
    yield "export", "`paper`, as a formula", ["paper", "--format", "formula"]
    yield "export", "`scalp`, as C", ["scalp", "--format", "c"]
    yield "denoise", "38 s of 15 leads", [data / "ecg/ptb/s0010_re.hea", "--out", out / "small.edf"]
    yield "denoise", "30 minutes of 2 leads", [data / "ecg/mitdb/101.hea", "--out", out / "large.edf"]


def calls(data):
    """Each function, what it is given, and the call."""
    rng, model = np.random.default_rng(0), ictal.load_model("scalp")
    yield "load_model", "`scalp`", lambda: (classifier._parsed.cache_clear(), ictal.load_model("scalp"))
    for count in (1, 1000):
        windows = rng.normal(size=(count, 4097)).cumsum(axis=1)
        yield "emd", f"{count:,} × 4097", lambda x=windows: ictal.emd(x)
        yield "extract_features", f"{count:,} × 4097", lambda x=windows: ictal.extract_features(x, 173.61)
    for rows in (400, 100_000):
        X = rng.normal(size=(rows, 10))
        y = X[:, 0] * X[:, 1] + rng.normal(size=rows) > 1
        yield "HCMGPClassifier.fit", f"{rows:,} × 10", lambda X=X, y=y: ictal.HCMGPClassifier(random_state=0).fit(X, y)
    for seconds in (30, 600):
        simulation = Simulation(duration=seconds)
        x, channels = simulation.samples(), simulation.layout.channels
        yield (
            "Detector.push",
            f"{seconds} s of 19 channels",
            lambda x=x, c=channels: ictal.Detector(model, 256, c).push(x),
        )
        yield "denoise_ecg", f"{seconds} s of 1 lead", lambda x=x: ictal.denoise_ecg(x[-1:], 256)
    night = data / "scalp/daytime/sub-SC400/eeg/sub-SC400_run-1_eeg.edf"
    clip = data / "scalp/chbmit/sub-chb01/eeg/sub-chb01_run-18_eeg.edf"
    for given, path in (("160 s of 2 channels", clip), ("2.8 hours of 1 channel", night)):
        yield "analyze", f"{given}, with its tables", lambda path=path: ictal.analyze(path).scores
        yield "model_inputs", given, lambda path=path: ictal.model_inputs(path)
        found = ictal.analyze(path)
        yield "Analysis.plot", given, lambda found=found: found.plot().canvas.draw()
        yield "evaluate", given, lambda path=path: ictal.evaluate(path, progress=False)
    for size in (2, 30):
        yield "siio", f"Sphere in {size} dimensions", lambda n=size: ictal.siio(lambda v: v @ v, [(-5, 9)] * n, seed=0)


def main():
    data, rows = data_folder(), []
    unit = measure("-c", "import scipy.signal", repeats=2)[0]
    with tempfile.TemporaryDirectory() as folder:
        for command, given, arguments in commands(data, Path(folder)):
            times = []
            for _ in range(2):  # The first run fills the caches.
                times.append(measure("-m", "ictal", command, *arguments)[0])
                for written in Path(folder).glob("*.edf"):
                    written.unlink()
                shutil.rmtree(Path(folder, "results"), ignore_errors=True)
            rows.append([f"`ictal {command}`", given, min(times) / unit])
    for name, given, call in sorted(calls(data), key=lambda entry: entry[0].lower()):
        seconds = best_time(call, repeats=2, clock=time.perf_counter)
        rows.append([f"`{name}`", given, seconds / unit])
    print(hardware(), f"`import scipy.signal` takes {unit:.2f} s.", end="\n\n")
    print_table(["Interface", "Input", "Times `import scipy.signal`"], rows)


if __name__ == "__main__":
    main()
