"""`ictal evaluate`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ictal.cli.reading import DEFAULT_ANNOTATIONS, DEFAULT_OPTIONS, Annotations, Reading
from ictal.console import complain, say
from ictal.detector.options import DEFAULT_DETECTION, DetectorOptions
from ictal.disk import require_writable


def evaluate(
    data: list[str],
    /,
    *,
    model: list[str] | None = None,
    detections: list[Path] | None = None,
    out: Path | None = None,
    json: bool = False,
    cluster: str | None = None,
    detection: Annotated[DetectorOptions, Parameter(name="*", group="Detection")] = DEFAULT_DETECTION,
    annotations: Annotations = DEFAULT_ANNOTATIONS,
    reading: Reading = DEFAULT_OPTIONS,
) -> int:
    """Score a detector on annotated recordings or labelled segments, or several side by side.

    Parameters
    ----------
    data
        Files, folders or zips: annotated recordings, reviewed runs, or a folder of segments for each class.
    model
        A model file, or a shipped model: scalp (the default), bonn (the default for Bonn files) or paper. Repeat it to
        compare models; each is set against the first.
    detections
        A folder of another detector's SzCORE tables, to score by the same rules. May be repeated, or join --model.
    out
        A folder for the report, which shows the EEG of each error: evaluation.html, then evaluation-2.html, and so on.
    json
        Print the figures and the errors as one JSON object.
    cluster
        The address of a Dask scheduler, to work there instead of on this machine's cores.
    """
    from json import dumps

    from ictal.evaluation.evaluate import evaluate_all

    if out:
        require_writable(out)
    figures = evaluate_all(data, model or [], detections or [], detection, reading, annotations, cluster=cluster)
    print(dumps(figures.to_dict()) if json else figures, flush=True)
    if out:
        from ictal.reports.model_report import write_evaluation_report

        say(f"Wrote the report to {write_evaluation_report(out, figures)}")
    failures = [entry for entry in figures.left_out if entry.failed]
    for entry in failures:
        complain(f"{entry.source}: {entry.reason}")
    return 1 if failures else 0
