"""Training on continuous recordings, from files to a model that watches someone new."""

from dataclasses import replace

import edfio
import numpy as np
import pytest

import ictal
from ictal.evaluation.corpus import load_corpus
from ictal.evaluation.scoring import score_traces
from ictal.evaluation.tracing import trace_recording
from ictal.model.recipe import SCALP_RECIPE
from ictal.training.continuous import cache
from ictal.training.continuous.adaptation import LARGEST_CORRECTION
from ictal.training.continuous.examples import batches, sample_examples
from ictal.training.continuous.trainer import train_continuous
from ictal.training.continuous.validation import assign_folds, trace_from_cache
from tests.training.made import eeg, write_recording


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ward")
    for number, person in enumerate("abc"):
        write_recording(folder, person, 200, [(90 + 20 * number, 130 + 20 * number)])
    return load_corpus([folder])


@pytest.fixture(scope="module")
def trained(corpus):
    return train_continuous(corpus, seed=1)


def test_held_out_people_are_judged_and_their_seizures_caught(trained):
    tally = score_traces(trained.traces, trained.model.alarm)
    assert "3-fold cross-validation by person" in trained.method
    assert (tally.seizures, tally.caught, tally.false_alarms) == (3, 3, 0)


def test_the_model_alarms_once_for_someone_new_at_another_rate(trained):
    detector = ictal.Detector(trained.model, 200, ["EEG"])
    events = detector.push(eeg(240, 200, 99, [(120, 160)])) + detector.finish()
    assert [event.event for event in events] == ["seizure_start", "seizure_end", "summary"]
    assert 120 < events[0].time < 135


def test_the_cache_gives_what_the_detector_gives(corpus, trained):
    cached, direct = trace_from_cache(corpus[0], trained.model), trace_recording(corpus[0], trained.model)
    np.testing.assert_array_equal(cached.scores, direct.scores)
    assert (cached.monitored, cached.reported) == (direct.monitored, direct.reported)


def test_no_held_out_person_shapes_their_own_model_or_threshold(corpus, trained):
    mislabelled = [replace(corpus[0], seizures=((30.0, 70.0),)), *corpus[1:]]
    again = train_continuous(mislabelled, seed=1)
    assert again.held_out_models[0] == trained.held_out_models[0]
    assert again.held_out_models[1] != trained.held_out_models[1]


def test_a_recording_is_measured_once_and_again_when_it_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("ICTAL_CACHE", str(tmp_path / "cache"))

    def files_after_sampling():
        sample_examples(load_corpus([tmp_path / "sub-a"])[0], SCALP_RECIPE, (1, 1), 0)
        return {path: path.stat().st_mtime_ns for path in cache.cache_folder().iterdir()}

    write_recording(tmp_path, "a", 60, [])
    first = files_after_sampling()
    assert files_after_sampling() == first
    write_recording(tmp_path, "a", 60, [(30, 50)], marked=[])
    assert len(files_after_sampling()) == 2


def test_a_damaged_cache_is_named_and_mends_itself(corpus, tmp_path, monkeypatch):
    monkeypatch.setenv("ICTAL_CACHE", str(tmp_path))
    whole = sample_examples(corpus[0], SCALP_RECIPE, (1, 1), 0)
    (path,) = cache.cache_folder().iterdir()
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(ictal.InputError, match="damaged"):
        sample_examples(corpus[0], SCALP_RECIPE, (1, 1), 0)
    np.testing.assert_array_equal(sample_examples(corpus[0], SCALP_RECIPE, (1, 1), 0).inputs, whole.inputs)


def test_time_that_nobody_reviewed_is_never_calm(corpus):
    clip = replace(corpus[0], seizures=(), reviewed=((150.0, 170.0),))
    calm = np.concatenate([b.times[b.calm[:, 0]] for b in batches(clip, SCALP_RECIPE) if b.take.kind == "original"])
    assert len(calm) == 20 and calm.min() >= 150 and calm.max() <= 170


def test_a_seizure_on_few_channels_is_learnt_from_those(tmp_path):
    path = write_recording(tmp_path, "a", 120, [], marked=[(70, 110)], labels=list("pqrstuvw"))
    recording = edfio.read_edf(path, lazy_load_data=False)
    for row in (2, 5):
        recording.signals[row].update_data(eeg(120, 128, row, [(70, 110)]))
    recording.write(path)
    examples = sample_examples(load_corpus([tmp_path])[0], SCALP_RECIPE, (1, 1), 0)
    sizes = examples.inputs[:, ictal.load_model("scalp").classifier.inputs.index("level_size")]
    assert np.mean(sizes[examples.seizure & ~examples.simulated] > np.log(50)) > 0.7  # a quarter by chance


def test_a_large_corpus_is_thinned_out(corpus):
    whole, thinned = (sample_examples(corpus[0], SCALP_RECIPE, shares, 0) for shares in ((1, 1), (0.2, 0.2)))
    assert 0.1 < len(thinned.inputs) / len(whole.inputs) < 0.3


def test_folds_keep_each_person_whole_and_spread_the_patients(corpus):
    many = [
        replace(corpus[0], person=f"p{person}", seizures=corpus[0].seizures if person < 5 else ())
        for person in range(12)
        for _ in range(2)
    ]
    folds, grouped_by = assign_folds(many, 5, seed=3)
    assert grouped_by == "person" and folds[::2] == folds[1::2]
    assert sorted(folds[:10:2]) == [0, 1, 2, 3, 4]
    assert assign_folds(many[:2], 5, seed=3) is None


def test_calm_eeg_alone_needs_a_base(corpus):
    with pytest.raises(ictal.InputError, match="--base scalp"):
        train_continuous([replace(recording, seizures=()) for recording in corpus])


def test_adapting_moves_no_window_further_than_the_bound_and_never_lowers_a_threshold_on_little(corpus):
    base = ictal.load_model("scalp")
    adapted = train_continuous([replace(corpus[0], seizures=())], base=base).model
    rows = sample_examples(corpus[1], SCALP_RECIPE, (1, 1), 0)
    moved = adapted.classifier.log_odds(rows.inputs) - base.classifier.log_odds(rows.inputs)
    assert np.abs(moved).max() <= LARGEST_CORRECTION + 1e-9
    assert np.median(moved[rows.seizure & ~rows.simulated]) < -1
    assert adapted.thresholds.normal >= base.thresholds.normal - 1e-9
    assert set(base.trained_on.fingerprints) < set(adapted.trained_on.fingerprints)


def test_cross_validation_says_when_the_base_has_seen_the_recordings(corpus, trained):
    assert "flatter" not in trained.method
    assert "trained on 3 of these recordings" in train_continuous(corpus, base=trained.model).method
