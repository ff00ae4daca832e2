"""Fitting to a patient: from each `chbmit-cap` patient's first three seizures, with a base that has not seen them.

The patients have little seizure-free EEG, so each fitted model also judges that of other people with a whole cap,
whom its base has not seen.
"""

from collections import Counter, defaultdict

import joblib

from benchmarks.common import data_folder, print_table
from benchmarks.scalp_common import cross_validated_models
from ictal.evaluation.corpus import load_corpus
from ictal.evaluation.scoring import score_trace
from ictal.training.continuous.trainer import train_continuous
from ictal.training.continuous.validation import trace_from_cache

MARKED = 3
WHOLE_CAPS = ("rest", "children", "awake")


def main(models=None) -> None:
    corpus = load_corpus([data_folder() / "scalp"], on_note=lambda _: None)
    models = models or cross_validated_models(corpus)
    patients = defaultdict(list)
    for recording in corpus:
        if recording.dataset == "chbmit-cap":
            patients[recording.person].append(recording)

    counts = defaultdict(Counter)
    for person, recordings in patients.items():
        if len(recordings) <= MARKED:
            continue
        base = models[person]
        with joblib.parallel_config(n_jobs=1):
            fitted = train_continuous(recordings[:MARKED], base=base, folds=0).model
        others = [r for r in corpus if r.dataset in WHOLE_CAPS and models[r.person].classifier == base.classifier]
        for kind, judged in (("own", recordings[MARKED:]), ("others", others)):
            for recording in judged:
                before, after = (score_trace(trace_from_cache(recording, m), base.alarm) for m in (base, fitted))
                found = {"seizures": before.seizures, "before": before.caught, "after": after.caught}
                found |= {"lost": int(after.caught < before.caught), f"{kind} hours": before.seizure_free_s / 3600}
                found |= {f"{kind} before": before.false_alarms, f"{kind} after": after.false_alarms}
                for name in (person, "All"):
                    counts[name].update(found)

    def false_alarms(count, kind):
        return f"{count[f'{kind} before']} and {count[f'{kind} after']} in {count[f'{kind} hours']:.1f} h"

    print_table(
        ["Patients", "Seizures", "Caught by the base", "Fitted", "Lost", "False alarms, both", "On other people"],
        [
            [name, c["seizures"], c["before"], c["after"], c["lost"], false_alarms(c, "own"), false_alarms(c, "others")]
            for name, c in sorted(counts.items())
        ],
    )


if __name__ == "__main__":
    main()
