from dataclasses import astuple, replace

import numpy as np
import pytest

from ictal.evaluation.szcore import szcore_figures
from tests.training.made import trace

FIGURES = ("sensitivity", "precision", "f1", "fpRate")
OF_SZCORE_EVALUATION = {
    "event": (0.541666667, 0.318181818, 0.298245614, 24.9521698),
    "sample": (0.176512485, 0.180706127, 0.128840002, 3972.92366),
}
"""What szcore-evaluation 0.0.7 gives for `people()`. It needs Python 3.12, so older ones are held to these."""


def people():
    """Unequal people: many seizures, few, none, and none detected. No time is a whole second."""
    rng = np.random.default_rng(0)

    def spans(count):
        onsets = np.sort(rng.choice(np.arange(0, 3000, 400), count, replace=False)) + rng.uniform(0, 50, count)
        return [(round(onset, 2), round(onset + rng.uniform(0.3, 340), 2)) for onset in onsets.tolist()]

    counts = [[(5, 4), (3, 6), (0, 1)], [(1, 2)], [(0, 3), (0, 0)], [(2, 0)]]
    return [
        [
            replace(trace({}, spans(marked), duration=3600.7 + 500 * run), reported=tuple(spans(found)))
            for run, (marked, found) in enumerate(runs)
        ]
        for runs in counts
    ]


def write_table(path, spans, duration):
    rows = [f"{onset}\t{end - onset:.2f}\tsz\t{duration}" for onset, end in spans] or [
        f"0\t{duration}\tbckg\t{duration}"
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(["onset\tduration\teventType\trecordingDuration", *rows]))


@pytest.mark.parametrize("name", ["event", "sample"])
def test_the_figures_are_means_over_people_as_szcore_evaluation_gave_them(name):
    assert astuple(szcore_figures(people())[name]) == pytest.approx(OF_SZCORE_EVALUATION[name])


def test_szcore_evaluation_gives_those_figures(tmp_path):
    oracle = pytest.importorskip("szcore_evaluation.evaluate", reason="szcore-evaluation needs Python 3.12")
    for person, traces in enumerate(people()):
        for run, one in enumerate(traces):
            for folder, spans in (("marked", one.recording.seizures), ("found", one.reported)):
                write_table(tmp_path / folder / f"sub-{person}" / f"{run}_events.tsv", spans, one.duration)
    results = oracle.evaluate_dataset(tmp_path / "marked", tmp_path / "found", tmp_path / "results.json")
    for name, expected in OF_SZCORE_EVALUATION.items():
        assert [results[f"{name}_results"][figure] for figure in FIGURES] == pytest.approx(expected)


def test_reviewed_clips_are_no_part_of_it():
    clip = trace({(150, 155): 0.9}, reviewed=((100, 964),))
    assert szcore_figures([[clip]]) == {}
    assert szcore_figures([*people(), [clip]]) == szcore_figures(people())
