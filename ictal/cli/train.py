"""`ictal train`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ictal.cli.reading import DEFAULT_ANNOTATIONS, DEFAULT_OPTIONS, Annotations, Reading
from ictal.console import say
from ictal.errors import UsageError
from ictal.training.options import Emd, Features, Method, TrainingOptions

CONTINUOUS = "Continuous recordings"
SEGMENTS = "Labelled segments"
PAPER = "Reproducing the HCM-GP paper"


def train(
    data: list[str],
    /,
    *,
    out: Path,
    seed: int = 0,
    folds: int | None = None,
    name: str | None = None,
    credit: str = "",
    json: bool = False,
    cluster: str | None = None,
    base: Annotated[str | None, Parameter(group=CONTINUOUS)] = None,
    false_alarms: Annotated[float | None, Parameter(group=CONTINUOUS)] = None,
    features: Annotated[Features | None, Parameter(group=SEGMENTS)] = None,
    method: Annotated[Method, Parameter(group=PAPER)] = "hcm",
    emd: Annotated[Emd | None, Parameter(group=PAPER)] = None,
    paper: Annotated[bool, Parameter(group=PAPER)] = False,
    annotations: Annotations = DEFAULT_ANNOTATIONS,
    reading: Reading = DEFAULT_OPTIONS,
) -> None:
    """Evolve a classifier from annotated recordings or labelled segments, and cross-validate it.

    Parameters
    ----------
    data
        Files, folders or zips: annotated recordings, reviewed runs, or a folder of segments for each class.
    out
        The model to write, MODEL.json. Its report goes beside it, as MODEL.html.
    seed
        The same data and seed give the same model.
    folds
        The folds of the cross-validation: 10 for segments and 5 for recordings. 0 skips it.
    name
        What the model is called in reports and on the monitor.
    credit
        Whose data these are, and their licence, to be kept in the model.
    json
        Print the figures and the errors as one JSON object.
    cluster
        The address of a Dask scheduler, to work there instead of on this machine's cores.
    base
        A model to adapt to these recordings, such as scalp, instead of starting from nothing.
    false_alarms
        The false alarms a day that the threshold is set for.
    features
        The inputs: extended (the default), envelope (ten EMD features; the default for Bonn files), or bandwidth (the
        paper's ten).
    method
        Standard GP, constructive crossover and mutation, or their hybrid.
    emd
        For segments, the decomposition: compiled (the default), or PyEMD with its own stop rule. The model keeps it.
    paper
        For segments, evolve one tree on the bandwidth features, instead of a sum of small trees.
    """
    options = TrainingOptions(
        seed=seed,
        folds=folds,
        name=name,
        credit=credit,
        false_alarms=false_alarms,
        features=features,
        method=method,
        emd=emd,
        paper=paper,
    )
    if out.suffix != ".json" or out.is_dir():
        raise UsageError(f"--out {out}: give the name of a file that ends in .json")

    from json import dumps

    from ictal.model.file import MODEL_FILE, save_model
    from ictal.reports.model_report import TRAINING_REPORT, write_training_report
    from ictal.training.train import train_and_assess

    report = out.with_suffix(".html")
    MODEL_FILE.check(out)
    TRAINING_REPORT.check(report)
    figures = train_and_assess(data, base, options, reading, annotations, cluster=cluster)
    assert figures.model
    try:
        MODEL_FILE.check(out)  # Training takes long enough for a file to have appeared.
        out.parent.mkdir(parents=True, exist_ok=True)
        save_model(figures.model, out)
    finally:  # The figures took long, and are worth having even if the disk is full.
        print(dumps(figures.to_dict()) if json else figures, flush=True)
    say(f"Wrote the model to {out}")
    write_training_report(report, figures)
    say(f"Wrote its report to {report}")
