"""What `train --base` gains: earlier recordings adapt a base that has not seen the person, and later ones score.

python -m benchmarks.scalp_adaptation
"""

from dataclasses import replace

import joblib

from benchmarks.common import data_folder, print_table
from benchmarks.scalp_common import cross_validated_models, figures
from ictal.evaluation.corpus import load_corpus
from ictal.evaluation.scoring import Tally, score_trace
from ictal.training.continuous.trainer import train_continuous
from ictal.training.continuous.validation import trace_from_cache


def tally(recordings, model):
    return sum((score_trace(trace_from_cache(recording, model), model.alarm) for recording in recordings), Tally())


def halves(recordings):
    """The earlier half of a person's recordings and the later; of a lone recording, the halves of its time."""
    if len(recordings) > 1:
        return recordings[: len(recordings) // 2], recordings[len(recordings) // 2 :]
    duration = recordings[0].open().duration
    return [[replace(recordings[0], reviewed=(span,))] for span in ((0, duration / 2), (duration / 2, duration))]


def adapt(own, strangers, base):
    """Before and after on the person's later recordings, and on the seizures of others whom the base has not seen."""
    earlier, later = halves(own)
    adapted = train_continuous(earlier, base=base, folds=0).model
    return [tally(recordings, model) for recordings in (later, strangers) for model in (base, adapted)]


def main():
    corpus = load_corpus([data_folder() / "scalp"])
    bases = cross_validated_models(corpus)
    people = {person: [r for r in corpus if r.person == person] for person in bases}
    groups = {
        "Marked seizures": [p for p, own in people.items() if sum(bool(r.seizures) for r in own) >= 3],
        "Calm EEG alone": [p for p, own in people.items() if own[0].dataset == "anaesthesia"],
    }
    rows = []
    for name, members in groups.items():
        jobs = []
        for person in members:
            own = [r for r in people[person] if r.seizures] or people[person]
            strangers = [r for r in corpus if r.seizures and r.person != person and bases[r.person] == bases[person]]
            jobs.append(joblib.delayed(adapt)(own, strangers, bases[person]))
        totals = [sum(column, Tally()) for column in zip(*joblib.Parallel(-1)(jobs), strict=True)]
        for label, total in zip(
            ("Later, base", "Later, adapted", "Others, base", "Others, adapted"), totals, strict=True
        ):
            rows.append([f"{name} ({len(members)} people)", label, *figures(total)])
    print_table(["Adapted to", "Recordings, model", "Caught", "False alarms", "Hours", "Median latency"], rows)


if __name__ == "__main__":
    main()
