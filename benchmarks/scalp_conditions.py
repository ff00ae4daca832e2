"""The seizure recordings under other conditions, each person judged by a model that has not seen them.

The threshold is that of the saved model.

python -m benchmarks.scalp_conditions [CONDITION...]
"""

import sys
from collections import Counter
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise

import numpy as np
from msgspec import structs
from scipy.signal import resample_poly

import ictal
from benchmarks.common import data_folder, print_table
from benchmarks.scalp_common import cross_validated, cross_validated_models, figures, latency
from ictal.evaluation.corpus import load_corpus
from ictal.evaluation.scoring import Tally, score_alarms
from ictal.io.finding import open_recording

SEAM_LEAD_IN_S = 40


@dataclass(frozen=True)
class Eeg:
    samples: np.ndarray
    rate: float
    labels: list
    seizures: tuple = ()

    @classmethod
    def of(cls, recording, seizures=()):
        rows, layout = recording.layout.rows("eeg"), recording.layout
        samples = np.concatenate([chunk.samples[rows] for chunk in recording.chunks()], axis=1)
        return cls(samples, layout.sampling_rate, [layout.channels[row].label for row in rows], seizures)

    def at(self, rate):
        ratio = Fraction(rate / self.rate).limit_denominator(1000)
        samples = resample_poly(self.samples, ratio.numerator, ratio.denominator, axis=1, padtype="mean")
        return replace(self, samples=samples, rate=rate)

    def with_lead_in(self, seconds):
        skipped = max(self.seizures[0][0] - seconds, 0)
        seizures = tuple((onset - skipped, end - skipped) for onset, end in self.seizures)
        return replace(self, samples=self.samples[:, round(skipped * self.rate) :], seizures=seizures)

    def before_onset(self, samples):
        """The lead-in, back and forth for this many samples."""
        lead_in = self.samples[:, : round((self.seizures[0][0] - 3) * self.rate)]
        return np.pad(lead_in, ((0, 0), (0, samples)), "reflect")[:, :samples]

    def judged(self, model):
        detector = ictal.Detector(model, self.rate, self.labels)
        *events, summary = detector.push(self.samples) + detector.finish()
        raised, cleared = ([e.time for e in events if e.event == name] for name in ("seizure_start", "seizure_end"))
        return score_alarms(zip(raised, cleared, strict=True), self.seizures, summary.duration, summary.monitored)


def hummed(eeg):
    eeg = eeg.at(500)
    hum = np.sin(2 * np.pi * 50 * np.arange(eeg.samples.shape[1]) / 500)
    return replace(eeg, samples=20_000 - eeg.samples + hum * np.linspace(100, 300, len(eeg.samples))[:, None])


def among_64(eeg, others):
    """Two channels, amid 62 that hold other recordings' lead-ins."""
    eeg = eeg.at(128)
    quiet = np.concatenate([other.before_onset(eeg.samples.shape[1]) for other in others])[:62]
    return replace(eeg, samples=np.insert(quiet, 20, eeg.samples, axis=0), labels=[""] * 64)


def seam_alone(eeg, other):
    """The lead-in, cut without a fade to the lead-in of another of the patient's recordings, played backward."""
    samples = round(SEAM_LEAD_IN_S * eeg.rate)
    joined = np.concatenate([eeg.before_onset(samples), other.before_onset(samples)[:, ::-1]], axis=1)
    return replace(eeg, samples=joined, seizures=())


CONDITIONS = {
    "As recorded": lambda eeg: eeg,
    "Half the gain": lambda eeg: replace(eeg, samples=eeg.samples / 2),
    "Twice the gain": lambda eeg: replace(eeg, samples=eeg.samples * 2),
    "64 Hz": lambda eeg: eeg.at(64),
    "500 Hz, inverted, offset and hum": hummed,
    "No labels": lambda eeg: replace(eeg, labels=[""] * len(eeg.labels)),
    "15 s of lead-in": lambda eeg: eeg.with_lead_in(15),
    "Started at the onset": lambda eeg: eeg.with_lead_in(0),
}


def row(name, judged):
    """`judged` pairs each set's name with a tally."""
    chbmit = sum((tally for dataset, tally in judged if dataset == "chbmit"), Tally())
    return [name, *figures(sum((tally for _, tally in judged), Tally()))[:3], figures(chbmit)[0], latency(chbmit)]


def extras(models):
    """Unspliced onsets of patients of the corpus, and clips from intensive care, which no model has seen."""
    folder = data_folder() / "scalp-extra"
    of_patient = {person.removeprefix("sub-"): model for person, model in models.items()}
    corpus = load_corpus([folder / "true-onsets"])
    tallies = [Eeg.of(each.open(), each.seizures).judged(of_patient[each.file.path.name[:5]]) for each in corpus]
    print("True onsets:", *figures(sum(tallies, Tally()))[:2], latency(sum(tallies, Tally())), sep="; ")
    alarmed, shipped = Counter(), ictal.load_model("scalp")
    for path in sorted((folder / "icu").glob("*.edf")):
        alarmed[path.stem[:-1]] += bool(Eeg.of(open_recording(str(path))).judged(shipped).false_alarms)
    print("Intensive care, clips with an alarm of four:", dict(alarmed))


def main(corpus, models, chosen):
    cases = [(each, Eeg.of(each.open(), each.seizures), models[each.person]) for each in corpus if each.seizures]
    caps = [case for case in cases if case[0].dataset == "chbmit-cap" and case[1].seizures[0][0] > SEAM_LEAD_IN_S]
    rng, rows = np.random.default_rng(0), []
    for name, change in CONDITIONS.items():
        if name in chosen or not chosen:
            rows.append(row(name, [(each.dataset, change(eeg).judged(model)) for each, eeg, model in cases]))
    amid = [
        ("chbmit", among_64(eeg, [caps[other][1] for other in rng.choice(len(caps), 4, replace=False)]).judged(model))
        for each, eeg, model in cases
        if each.dataset == "chbmit"
    ]
    seams = [
        ("", seam_alone(eeg, other).judged(model))
        for (each, eeg, model), (following, other, _) in pairwise(caps)
        if each.person == following.person and eeg.labels == other.labels
    ]
    rows += [row("Two channels among 64", amid), row(f"{len(seams)} seams without a seizure", seams)]
    print_table(["Condition", "Caught", "False alarms", "Hours", "Of chbmit", "Its latency"], rows)
    extras(models)


if __name__ == "__main__":
    whole = load_corpus([data_folder() / "scalp"])
    saved = cross_validated(whole).model.thresholds
    folds = cross_validated_models(whole)
    main(whole, {person: structs.replace(model, thresholds=saved) for person, model in folds.items()}, sys.argv[1:])
