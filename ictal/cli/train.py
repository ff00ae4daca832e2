"""`ictal train`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter, validators

from ictal.cli.reading import DEFAULT_OPTIONS, Reading
from ictal.console import say
from ictal.errors import UsageError
from ictal.io.disk import require_writable

if TYPE_CHECKING:
    from ictal.evaluation.results import Assessment
    from ictal.training.continuous.trainer import Trained

BONN = "Bonn files"
CONTINUOUS = "Continuous recordings"


def train(
    data: list[str],
    /,
    *,
    out: Path,
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))] = 0,
    method: Literal["standard", "ccm", "hcm"] = "hcm",
    folds: Annotated[int | None, Parameter(validator=validators.Number(gte=0))] = None,
    name: str | None = None,
    credit: str = "",
    json: bool = False,
    cluster: str | None = None,
    features: Annotated[Literal["envelope", "bandwidth"] | None, Parameter(group=BONN)] = None,
    emd: Annotated[Literal["compiled", "pyemd"] | None, Parameter(group=BONN)] = None,
    paper: Annotated[bool, Parameter(group=BONN)] = False,
    base: Annotated[str | None, Parameter(group=CONTINUOUS)] = None,
    false_alarms: Annotated[float | None, Parameter(group=CONTINUOUS)] = None,
    reading: Reading = DEFAULT_OPTIONS,
) -> None:
    """Evolve a classifier from Bonn files or annotated recordings, and cross-validate it.

    Parameters
    ----------
    data
        Files, folders or zips: Bonn files, annotated recordings, or the folders of runs that were reviewed.
    out
        The model to write, MODEL.json. Its report goes beside it, as MODEL.html.
    seed
        The same data and seed give the same model.
    method
        Standard GP, constructive crossover and mutation, or their hybrid.
    folds
        The folds of the cross-validation: 10 for Bonn files and 5 for recordings. 0 skips it.
    name
        What the model is called in reports and on the monitor.
    credit
        Whose data these are, and their licence, to be kept in the model.
    json
        Print the figures as one JSON object.
    cluster
        The address of a Dask scheduler, to work there instead of on this machine's cores.
    features
        The ten features: envelope (the default), or the paper's bandwidth.
    emd
        The decomposition: compiled (the default), or PyEMD with its own stop rule. The model remembers it.
    paper
        Evolve one tree on the bandwidth features, as the paper does, instead of a sum of small trees.
    base
        A model to adapt to these recordings, such as scalp, instead of starting from nothing.
    false_alarms
        The false alarms a day that the threshold is set for.
    """
    if folds == 1:
        raise UsageError("--folds 1 would leave nothing to train on; give 2 or more")
    if false_alarms is not None and not 0 < false_alarms < float("inf"):
        raise UsageError(f"--false-alarms {false_alarms:g} is no rate to aim for; give a number a day above 0")
    if out.suffix != ".json" or out.is_dir():
        raise UsageError(f"--out {out}: give the name of a file that ends in .json")
    require_writable(out.parent)

    from ictal.evaluation.corpus import is_bonn, load_corpus
    from ictal.evaluation.summary import as_json, as_text
    from ictal.model.file import load_model, save_model
    from ictal.model.recipe import Recipe
    from ictal.progress import progress_bars
    from ictal.replay.parallel import workers
    from ictal.reports.model_report import write_model_report
    from ictal.training.gp.settings import PAPER, Settings
    from ictal.training.segments import load_segments, train_segments

    base_model = None if base is None else load_model(base)
    corpus = load_corpus(data, reading, say)
    bonn = is_bonn(corpus)
    if bonn:
        _refuse("Bonn files", {"--base": base, "--false-alarms": false_alarms})
    else:
        _refuse("continuous recordings", {"--features": features, "--emd": emd, "--paper": paper})

    with workers(cluster), progress_bars() as progress:
        if bonn:
            assessment = train_segments(
                load_segments([recording.file for recording in corpus], reading),
                Recipe(inputs=f"{features or ('bandwidth' if paper else 'envelope')}-1", emd=emd or "compiled"),
                replace(PAPER if paper else Settings(), method=method),
                folds=10 if folds is None else folds,
                seed=seed,
                progress=progress,
            )
        else:
            from ictal.training.continuous.trainer import train_continuous

            trained = train_continuous(
                corpus,
                base=base_model,
                false_alarms_per_day=false_alarms,
                seed=seed,
                folds=5 if folds is None else folds,
                method=method,
                progress=progress,
            )
            assessment = _assess(trained)

    assessment = _labelled(assessment, name, credit)
    out.parent.mkdir(parents=True, exist_ok=True)
    save_model(assessment.model, out)
    print(as_json(assessment) if json else as_text(assessment))
    write_model_report(out.with_suffix(".html"), assessment)
    say(f"Wrote the model to {out}, and its report to {out.with_suffix('.html')}")


def _refuse(kind: str, options: dict[str, object]) -> None:
    if given := [option for option, value in options.items() if value]:
        raise UsageError(f"{given[0]} does not apply to {kind}; leave it out")


def _assess(trained: "Trained") -> "Assessment":
    from ictal.evaluation.metrics import assess_alarms, caveats
    from ictal.evaluation.results import Assessment

    model, traces = trained.model, trained.traces
    if not traces:
        return Assessment(model=model, result=None, method=trained.method, history=trained.history)
    note = "The table of thresholds tries the final model's on the held-out scores that they were chosen from."
    return Assessment(
        model=model,
        result=assess_alarms(traces, model),
        method=trained.method,
        notes=(*caveats(traces), note),
        history=trained.history,
    )


def _labelled(assessment: "Assessment", name: str | None, credit: str) -> "Assessment":
    """The assessment, with its model named, credited, and holding its own main figures."""
    from msgspec import structs

    from ictal.evaluation.summary import headline

    model = assessment.model
    credits = " ".join(filter(None, [model.trained_on.credit, credit]))
    trained_on = structs.replace(model.trained_on, credit=credits, figures=headline(assessment))
    return replace(assessment, model=structs.replace(model, name=name or model.name, trained_on=trained_on))
