"""`--threshold` and `--montage`."""

import pytest

import ictal
from tests.stream.watching import calm, model, seizing, watch


def test_the_alarm_rises_with_the_first_score_that_reaches_the_threshold():
    times = []
    for threshold in (0.3, 0.9):
        watched = watch(seizing(), threshold=threshold)
        times.append(next(verdict.time for verdict in watched.verdicts if verdict.score >= threshold))
        assert watched.alarms[0].time == times[-1]
        assert {verdict.threshold for verdict in watched.verdicts} == {threshold}
    assert times[0] < times[1]


@pytest.mark.parametrize(
    "options",
    [{"threshold": 0}, {"threshold": 80}, {"threshold": float("nan")}, {"threshold": 0.5, "sensitivity": "low"}],
)
def test_a_threshold_that_is_no_score_or_has_a_rival_is_refused(options):
    with pytest.raises(ictal.InputError, match="threshold"):
        ictal.Detector(model("scalp"), 256, ["C3"], **options)


def test_as_recorded_watches_each_channel_as_it_comes():
    eeg = seizing()
    watched = watch(eeg, montage="as-recorded")
    assert watched.summary.channels == tuple(eeg.labels)
    assert watched.alarms[0].channels[0] in eeg.labels


@pytest.mark.parametrize(("montage", "left"), [("auto", ("A1", "Trigger")), ("as-recorded", ("Trigger",))])
def test_the_summary_names_what_is_not_watched(montage, left):
    labels = [*calm(channels=19).labels, "A1", "ECG", "Trigger"]
    assert ictal.Detector(model("scalp"), 256, labels, montage=montage).finish()[-1].not_watched == left
