"""`ictal evaluate`."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from ictal.cli.reading import DEFAULT_OPTIONS, Reading
from ictal.console import complain, say
from ictal.errors import InputError
from ictal.io.disk import require_writable


def evaluate(
    data: list[str],
    /,
    *,
    model: str | None = None,
    sensitivity: Literal["low", "normal", "high"] = "normal",
    out: Path | None = None,
    json: bool = False,
    cluster: str | None = None,
    reading: Reading = DEFAULT_OPTIONS,
) -> int:
    """Score a model on Bonn files or annotated recordings.

    Parameters
    ----------
    data
        Files, folders or zips: Bonn files, annotated recordings, or the folders of runs that were reviewed.
    model
        A model file, or a shipped model: scalp (the default), bonn (the default for Bonn files) or paper.
    sensitivity
        Which of the model's thresholds to score.
    out
        A folder for the report, evaluation.html.
    json
        Print the figures as one JSON object.
    cluster
        The address of a Dask scheduler, to work there instead of on this machine's cores.
    """
    from ictal.evaluation.corpus import is_bonn, load_corpus
    from ictal.evaluation.evaluate import evaluate_model
    from ictal.evaluation.summary import as_json, as_text
    from ictal.model.file import load_model
    from ictal.progress import progress_bars
    from ictal.replay.parallel import workers

    if out:
        require_writable(out)
    chosen = None if model is None else load_model(model)
    errors: list[InputError] = []
    corpus = load_corpus(data, reading, say, errors.append)
    chosen = chosen or load_model("bonn" if is_bonn(corpus) else "scalp")
    with workers(cluster), progress_bars() as progress:
        assessment, failures = evaluate_model(corpus, chosen, sensitivity, progress)
    errors += failures
    if errors:
        note = f"{len(errors)} of the inputs could not be used, and the figures leave them out."
        assessment = replace(assessment, notes=(*assessment.notes, note))

    print(as_json(assessment) if json else as_text(assessment))
    if out:
        from ictal.reports.model_report import write_model_report

        out.mkdir(parents=True, exist_ok=True)
        write_model_report(out / "evaluation.html", assessment)
        say(f"Wrote the report to {out / 'evaluation.html'}")
    for error in errors:
        complain(error)
    return 1 if errors else 0
