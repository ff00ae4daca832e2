"""The nested cross-validation of `scalp`, set by set.

python -m benchmarks.scalp_figures
"""

from benchmarks.common import data_folder, print_table
from benchmarks.scalp_common import SPLICED, cross_validated, figures, latency
from ictal.evaluation.corpus import load_corpus
from ictal.evaluation.scoring import score_traces

SET_ASIDE = (
    "chb07 chb11 chb23 PN01 PN17 SC402 case05 case07 exo12 gb08 gb48 gb68 gb92 gb96 h15 mat00 mdd03 mdd18 mdd24 "
    "v117 v123 v127 v151 v177 v250 v25p v286 v303 v34p v38p v45p"
)
"""A fifth of each set's people, drawn by lot, who had no part in any choice of design."""


def is_set_aside(trace):
    return trace.recording.file.path.parts[-3].removeprefix("sub-") in SET_ASIDE.split()


def is_short(trace):
    return any(end - onset < 30 for onset, end in trace.recording.seizures)


def report(trained):
    traces, rule = trained.traces, trained.model.alarm
    sets = sorted({trace.recording.dataset for trace in traces})
    groups = {name: [trace for trace in traces if trace.recording.dataset == name] for name in sets} | {
        "Seizures under 30 s": list(filter(is_short, traces)),
        "Several channels": [trace for trace in traces if trace.derivations > 1],
        "The fifth set aside": list(filter(is_set_aside, traces)),
        "The others": [trace for trace in traces if not is_set_aside(trace)],
        "All": traces,
    }

    rows = []
    for name, some in groups.items():
        timed = [trace for trace in some if trace.recording.dataset not in SPLICED]
        rows.append([name, *figures(score_traces(some, rule)), latency(score_traces(timed, rule))])
    print_table(["", "Caught", "False alarms", "Hours", "A day", "Latency"], rows)


if __name__ == "__main__":
    report(cross_validated(load_corpus([data_folder() / "scalp"])))
