"""Tree evaluations a second beside Operon, and time against test accuracy beside gplearn and Operon. One thread."""

import time

import numpy as np
from gplearn.genetic import SymbolicClassifier
from pyoperon.sklearn import SymbolicRegressor
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks.common import hardware, print_table
from benchmarks.gp_accuracy import bonn, on_logs, seeded
from ictal import HCMGPClassifier, extract_features
from ictal.signals import BONN_RATE_HZ
from ictal.training.gp.evolution import Population
from ictal.training.gp.search import Goal
from ictal.training.gp.settings import Settings

SAME_SYMBOLS = "add,sub,mul,fmin,fmax,constant,variable"
POPULATION = 100


def examples(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 10))
    signal = (X[:, :5] * X[:, 5:]).sum(axis=1) + np.abs(X).sum(axis=1) + X.sum(axis=1) / 2
    return X, np.where(signal + rng.normal(size=rows) > 9, 1.0, -1.0)


def operon_rate(X, y, size, generations):
    """Its trees grow as it runs, so their mean size over the timed run is below the final one."""
    peer = SymbolicRegressor(
        allowed_symbols=SAME_SYMBOLS,
        max_length=size,
        max_depth=size,
        initialization_max_length=size,
        initialization_max_depth=size,
        population_size=POPULATION,
        generations=generations,
        random_state=0,
    )
    start = time.process_time()
    peer.fit(X, y)
    rate = peer.stats_["evaluation_count"] / (time.process_time() - start)
    return rate, float(np.mean([individual.Genotype.Length for individual in peer.individuals_[:POPULATION]]))


def ictal_rate(X, y, size, generations, hinge):
    """Variation, evaluation and selection together, timed once the trees have grown on the first 400 rows."""
    settings = Settings(population_size=POPULATION, generations=generations, max_size=size, parsimony=0)
    population = Population(settings, np.random.default_rng(0), gated=False)
    for stage in range(300 // generations):
        population.evolve(Goal(X[:400].T, y[:400], np.ones(400), hinge), survivors=POPULATION if stage else 0)
    before, start = population.evaluations, time.process_time()
    population.evolve(Goal(X.T, y, np.ones(len(y)), hinge), survivors=POPULATION)
    rate = (population.evaluations - before) / (time.process_time() - start)
    return rate, float(population.size[:POPULATION].mean())


def evaluation_rates():
    for rows, generations in ((400, 300), (100_000, 30)):
        X, y = examples(rows)
        for size in (11, 41):
            peer_rate, peer_size = operon_rate(X, y, size, generations)
            for fitness, hinge in (("squared error", False), ("hinge (a lone tree)", True)):
                rate, own_size = ictal_rate(X, y, size, generations // 5, hinge)
                yield f"{rows:,}", size, fitness, own_size, peer_size, rate, peer_rate, rate / peer_rate


def time_and_accuracy():
    segments = bonn()
    X, y = extract_features(segments.signals, BONN_RATE_HZ, "envelope"), segments.labels.astype(int)
    estimators = {f"ictal, {trees} trees": HCMGPClassifier(n_trees=trees) for trees in (4, 16, 48)}
    for population, generations in ((200, 5), (1000, 8)):
        name = f"{population} trees, {generations} generations"
        estimators[f"gplearn, {name}"] = on_logs(
            SymbolicClassifier(population_size=population, generations=generations)
        )
    for population, generations in ((200, 10), (500, 40), (1000, 100)):
        name = f"{population} trees, {generations} generations"
        estimators[f"Operon, {name}"] = on_logs(SymbolicRegressor(population_size=population, generations=generations))
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
    HCMGPClassifier(n_trees=2).fit(X, y)
    for name, estimator in estimators.items():
        right, start = 0, time.process_time()
        for fold, (train, test) in enumerate(folds):
            right += np.sum((seeded(estimator, fold).fit(X[train], y[train]).predict(X[test]) > 0.5) == y[test])
        yield name, (time.process_time() - start) / len(folds), f"{100 * right / len(y):.1f}"


def main():
    print(hardware(), end="\n\n")
    with threadpool_limits(1):
        sizes = ["Mean nodes, ictal", "Mean nodes, Operon"]
        rates = ["ictal, trees/s", "Operon, trees/s", "Ratio"]
        print_table(["Rows", "Most nodes", "ictal's fitness", *sizes, *rates], evaluation_rates())
        print_table(["Bonn, `envelope`, 5 folds", "Seconds a fit", "Test accuracy, %"], time_and_accuracy())


if __name__ == "__main__":
    main()
