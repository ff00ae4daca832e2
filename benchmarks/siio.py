"""The SIIO paper's Tables 2, 3 and 4 and its Figure 5, beside SciPy's differential evolution and CMA-ES."""

import tempfile
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import differential_evolution
from scipy.stats import kurtosis

from benchmarks.common import data_folder, print_table
from benchmarks.siio_functions import DIMENSIONS, FUNCTIONS, Function
from ictal.ecg.ica import unmixing_matrix
from ictal.ecg.siio import Variant, siio
from ictal.io.finding import open_recording
from ictal.signals import Floats

RUNS = 25
TARGET = 1e-8
PRINTED_TABLE_4 = [("100", 1120, 3.074), ("100", 2008, 2.297), ("101", 5011, 19.720), ("101", 10011, 19.196)]
PRINTED_CONTAMINATED = 25.231
PRINTED_GAIN = 143.062
FIGURE = Path(tempfile.gettempdir()) / "siio-figure-5.png"


class Finished(Exception):
    """The target is reached or the budget is spent."""


class Trial:
    """One run's objective. It keeps the score and ends the run, so that every optimiser is judged alike."""

    def __init__(self, function: Function, shifted: bool, seed: int) -> None:
        self.function, self.seed = function, seed
        self.bounds = [(-function.limit, function.limit)] * DIMENSIONS
        self.generator = np.random.default_rng([1, seed])
        self.shift = shifted * function.limit * self.generator.uniform(-0.8, 0.8, (DIMENSIONS, 1))
        self.error, self.left = np.inf, function.budget

    def __call__(self, candidates: Floats) -> Floats:
        values = self.function.values(candidates - self.shift)
        if self.function.noisy:
            values += self.generator.random(len(values))
        self.error = min(self.error, values[: self.left].min())
        self.left -= len(values)
        if self.error < TARGET or self.left <= 0:
            raise Finished
        return values


def run_siio(variant: Variant, trial: Trial) -> None:
    siio(trial, trial.bounds, variant=variant, maxiter=trial.left, polish=False, vectorized=True, seed=trial.seed)


def run_differential_evolution(trial: Trial) -> None:
    options = {"popsize": 10, "polish": False, "vectorized": True, "updating": "deferred"}
    differential_evolution(trial, trial.bounds, maxiter=trial.left, seed=trial.seed, **options)


def run_cma(trial: Trial) -> None:
    import cma

    limit = trial.function.limit
    start = trial.generator.uniform(-limit, limit, DIMENSIONS)
    search = cma.CMAEvolutionStrategy(start, limit / 2, {"popsize": 100, "seed": trial.seed + 1, "verbose": -9})
    while not search.stop():
        points = search.ask()
        inside = np.clip(points, -limit, limit)  # the package's own handling of bounds takes most of its time
        search.tell(points, (trial(inside.T) + ((points - inside) ** 2).sum(axis=1)).tolist())


OURS = {"`paper`": partial(run_siio, "paper"), "Default": partial(run_siio, "centred")}
PEERS = {"SciPy DE": run_differential_evolution, "`cma`": run_cma}


def errors(optimise: Callable[[Trial], None], function: Function, shifted: bool) -> Floats:
    trials = [Trial(function, shifted, seed) for seed in range(RUNS)]
    for trial in trials:
        with suppress(Finished):
            optimise(trial)
    return np.sort([trial.error for trial in trials])


def short(value: float) -> str:
    return f"{value:.1e}".replace("e-0", "e-") if 0 < abs(value) < 0.01 else f"{float(f'{value:.2g}'):g}"


def tables_2_and_3() -> None:
    for shifted in (False, True):
        summary, ranks = [], []
        for function in (function for function in FUNCTIONS if function.shiftable or not shifted):
            found = {name: errors(run, function, shifted) for name, run in OURS.items()}
            peers = [errors(run, function, shifted) for run in PEERS.values()]
            mean, deviation = function.printed[5:]
            cells = [
                f"{short(each.mean())} ({short(each.std(ddof=1))}) {np.sum(each < TARGET)}/{len(each)}"
                for each in (*found.values(), *peers)
            ]
            summary.append([function.name, f"{short(mean)} ({short(deviation)})", *cells])
            quartiles = [function.printed[:5], *(each[::6] for each in found.values())]
            ranks.append([function.name.split()[0], *(", ".join(map(short, five)) for five in quartiles)])
        kind = "shifted" if shifted else "plain"
        print(f"Table 2, {kind}: mean error (standard deviation), and runs that reached {TARGET:g}\n")
        print_table(["Function", "Printed, plain", *OURS, *PEERS], summary)
        print(f"Table 3, {kind}: the 1st, 7th, 13th, 19th and 25th error\n")
        print_table(["Function", "Printed, plain", *OURS], ranks)


def table_4_and_figure_5() -> None:
    rows, traces = [], {}
    for record, evaluations, printed in PRINTED_TABLE_4:
        microvolts = next(open_recording(data_folder() / "ecg/mitdb" / record).chunks(10)).samples[0]
        original = (microvolts - microvolts.mean()) / 5 / PRINTED_GAIN  # a raw unit is 5 µV
        mixed = np.array([[1, 1], [0.5, -1]]) @ [original, np.random.default_rng(0).normal(size=len(original))]
        mixed -= mixed.mean(axis=1, keepdims=True)
        unmixing = unmixing_matrix(mixed, variant="paper", maxfev=evaluations)
        heart = np.argmax(kurtosis(unmixing @ mixed, axis=1))
        restored = np.linalg.inv(unmixing)[0, heart] * (unmixing[heart] @ mixed)
        before, after = (float(np.mean((each - original) ** 2)) for each in (mixed[0], restored))
        rows.append([record, evaluations, PRINTED_CONTAMINATED, printed, before, short(after)])
        traces[record] = {"original": original, "contaminated": mixed[0], "reconstructed": restored}
    print("Table 4: mean square error against the original\n")
    print_table(["Record", "Budget", "Printed, noisy", "Printed, restored", "Noisy", "Restored"], rows)

    figure = Figure(figsize=(12, 6), layout="constrained")
    for column, (record, three) in zip(figure.subplots(3, 2, sharex=True).T, traces.items(), strict=True):
        for axes, (name, trace) in zip(column, three.items(), strict=True):
            axes.plot(trace[:3500], linewidth=0.6)
            axes.set(title=f"MIT-BIH {record}, {name}", ylabel="mV")
        column[-1].set_xlabel("sample")
    figure.savefig(FIGURE)
    print(f"Figure 5 is in {FIGURE}\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # cma's advice
    table_4_and_figure_5()
    tables_2_and_3()
