"""The same EEG as other amplifiers would deliver it, each person judged by a model that has not seen them.

python -m benchmarks.scalp_amplifiers
"""

from fractions import Fraction

import joblib
import numpy as np
from scipy.signal import resample_poly

import ictal
from benchmarks.common import data_folder, print_table
from benchmarks.scalp_common import SPLICED, cross_validated_models, figures
from ictal.channels.montage import derive
from ictal.evaluation.corpus import load_corpus
from ictal.evaluation.scoring import Tally, score_alarms
from ictal.evaluation.tracing import TraceBuilder


def resampled(eeg, rate, new_rate):
    ratio = Fraction(new_rate / rate).limit_denominator(1000)
    return {"eeg": resample_poly(eeg, ratio.numerator, ratio.denominator, axis=1, padtype="mean"), "rate": new_rate}


def spoilt(eeg, rate, mains):
    at_500 = resampled(eeg, rate, 500)
    hum = np.sin(2 * np.pi * mains * np.arange(at_500["eeg"].shape[1]) / 500) * np.linspace(100, 300, len(eeg))[:, None]
    return {**at_500, "eeg": 20_000 - at_500["eeg"] + hum}


def rereferenced(eeg, labels):
    referential = any(minus is not None for _, minus in derive(labels).pairs)
    return {"eeg": eeg - eeg.mean(axis=0)} if referential else {}


CONDITIONS = {
    "As recorded": lambda eeg, rate, labels, onset: {},
    "64 Hz": lambda eeg, rate, labels, onset: resampled(eeg, rate, 64),
    "500 Hz, inverted, 20 mV offset, 50 Hz hum": lambda eeg, rate, labels, onset: spoilt(eeg, rate, 50),
    "Half the gain": lambda eeg, rate, labels, onset: {"eeg": eeg / 2},
    "Twice the gain": lambda eeg, rate, labels, onset: {"eeg": eeg * 2},
    "Average reference": lambda eeg, rate, labels, onset: rereferenced(eeg, labels),
    "No labels": lambda eeg, rate, labels, onset: {"labels": [""] * len(labels)},
    "25 s of lead-in": lambda eeg, rate, labels, onset: {"skipped": max(onset - 25, 0)},
    "Started at the onset": lambda eeg, rate, labels, onset: {"skipped": onset},
}


def judge(annotated, model, eeg, rate, labels, skipped):
    detector, builder = ictal.Detector(model, rate, labels), TraceBuilder()
    builder.add(detector.push(eeg[:, round(skipped * rate) :]), detector.verdicts)
    builder.add(detector.finish(), [])
    trace = builder.trace(annotated, detector.threshold)
    seizures = [(onset - skipped, end - skipped) for onset, end in annotated.seizures]
    return score_alarms(trace.alarms(model.alarm), seizures, trace.duration, trace.monitored)


def under_each_condition(annotated, model):
    recording = annotated.open()
    rows, rate = recording.layout.rows("eeg"), recording.layout.sampling_rate
    labels = [recording.layout.channels[row].label for row in rows]
    eeg = np.concatenate([chunk.samples[rows] for chunk in recording.chunks()], axis=1)
    plain = {"eeg": eeg, "rate": rate, "labels": labels, "skipped": 0}
    as_recorded = judge(annotated, model, **plain)
    onset = annotated.seizures[0][0] if annotated.seizures else 0
    changes = (change(eeg, rate, labels, onset) for change in CONDITIONS.values())
    return [judge(annotated, model, **plain | changed) if changed else as_recorded for changed in changes]


def main():
    corpus = load_corpus([data_folder() / "scalp"])
    models = cross_validated_models(corpus)
    results = joblib.Parallel(-1)(joblib.delayed(under_each_condition)(r, models[r.person]) for r in corpus)
    rows = []
    for name, tallies in zip(CONDITIONS, zip(*results, strict=True), strict=True):
        timed = (tally for tally, recording in zip(tallies, corpus, strict=True) if recording.dataset != SPLICED)
        rows.append([name, *figures(sum(tallies, Tally()))[:3], figures(sum(timed, Tally()))[3]])
    print_table(["Delivered", "Caught", "False alarms", "Hours", "Median latency"], rows)


if __name__ == "__main__":
    main()
