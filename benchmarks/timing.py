"""How near the estimated onsets and ends are to the marks, and what dropouts cost.

Every recording is judged by a model that has not seen its person.
"""

import numpy as np

import ictal
from benchmarks.common import data_folder, print_table
from benchmarks.scalp_common import cross_validated_models
from ictal import spans
from ictal.evaluation.corpus import load_corpus
from ictal.events import SeizureEnd

UNSEEN = ("chb07", "chb11", "chb23", "PN01", "PN17")
"""The patients who were kept out of every choice of design."""
LOST_S, EVERY_S = 2, 17


def found_in(annotated, model, first_gap=None):
    """The estimated seizures that overlap the marked one. From `first_gap` on, samples keep being lost."""
    recording = annotated.open()
    layout, events = recording.layout, []
    detector = ictal.Detector(model, layout.sampling_rate, layout.channels)
    for chunk in recording.chunks():
        times = chunk.start + np.arange(chunk.samples.shape[1]) / layout.sampling_rate
        kept = np.flatnonzero(np.isfinite(times) if first_gap is None else (times - first_gap) % EVERY_S >= LOST_S)
        for run in np.split(kept, np.flatnonzero(np.diff(kept) > 1) + 1) if kept.size else ():
            events += detector.push(chunk.samples[:, run], times[run[0]])
    ends = [event for event in events + detector.finish() if isinstance(event, SeizureEnd)]
    return [span for end in ends for span in end.spans if spans.overlap(span, annotated.seizures)]


def median_error(errors):
    return f"{np.median(np.abs(errors)):.1f} s ({len(errors)})" if errors else ""


def main(models=None) -> None:
    corpus = load_corpus([data_folder() / "scalp"], on_note=lambda _: None)
    models = models or cross_validated_models(corpus)
    marked = [recording for recording in corpus if len(recording.seizures) == 1]
    found = [found_in(recording, models[recording.person]) for recording in marked]
    rows = []
    for name, unseen in (("Used in the design", False), ("Kept out of it", True)):
        pairs = [(r, f) for r, f in zip(marked, found, strict=True) if f and r.person.endswith(UNSEEN) == unseen]
        onsets = [(r.dataset == "chbmit", f[0][0] - r.seizures[0][0]) for r, f in pairs]
        ends = [f[-1][1] - r.seizures[0][1] for r, f in pairs if r.open().duration > r.seizures[0][1] + 30]
        true, spliced = ([error for kind, error in onsets if kind == wanted] for wanted in (True, False))
        split = f"{sum(len(f) > 1 for _, f in pairs)} of {len(pairs)}"
        rows.append([name, median_error(true), median_error(spliced), median_error(ends), split])
    print_table(["People", "Onset", "Onset, spliced files", "End", "Cut in two"], rows)

    whole = load_corpus(sorted((data_folder() / "scalp-extra").glob("PN00*.edf")), on_note=lambda _: None)
    model = next(model for person, model in models.items() if person.endswith("PN00"))
    estimated = sum(spans.total(found_in(recording, model)) for recording in whole)
    print(f"The whole Siena recordings: {estimated:.0f} s for {sum(spans.total(r.seizures) for r in whole):.0f} marked")

    caught = [recording for recording, spans_found in zip(marked, found, strict=True) if spans_found]
    kept = sum(bool(found_in(r, models[r.person], number % EVERY_S)) for number, r in enumerate(caught))
    print(f"With {LOST_S} s lost in every {EVERY_S}: {kept} of the {len(caught)} that are found without")


if __name__ == "__main__":
    main()
