"""Training on continuous recordings, from files to a model that watches someone new."""

import shutil
from dataclasses import replace
from datetime import time

import edfio
import numpy as np
import pytest
from msgspec import structs

import ictal
from ictal.detector.options import DetectorOptions
from ictal.evaluation.corpus import load_corpus
from ictal.evaluation.scoring import score_traces
from ictal.evaluation.tracing import trace_models
from ictal.model.recipe import SCALP_RECIPE, Thresholds
from ictal.training.continuous import cache
from ictal.training.continuous.examples import batches, sample_examples
from ictal.training.continuous.trainer import train_continuous
from ictal.training.continuous.validation import (
    assign_folds,
    at_other_threshold,
    trace_from_cache,
    traces_without_alarms,
)
from tests.training.made import eeg, write_recording

pytestmark = pytest.mark.usefixtures("fewer_trees")


def trace_recording(annotated, model):
    return trace_models(annotated, annotated.open(), [model], DetectorOptions())[0]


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


def test_thresholds_are_chosen_on_the_detectors_own_scores_with_no_alarm(trained, tmp_path):
    path = write_recording(tmp_path, "d", 200, [(40, 160)], labels=("C3", "C4"))
    edf = edfio.read_edf(path, lazy_load_data=False)
    for signal in edf.signals:
        signal.update_data(np.where(np.arange(len(signal.data)) // 256 == 10, 0, signal.data))
    edf.write(path)
    (recording,) = load_corpus([tmp_path])
    for model, trace in zip(folds := trained.held_out_models, traces_without_alarms(recording, folds), strict=True):
        direct = trace_recording(recording, structs.replace(model, thresholds=Thresholds(low=1, normal=1)))
        assert np.diff(direct.times).max() > 1.5 and not trace.raised
        np.testing.assert_array_equal([trace.times, trace.scores], [direct.times, direct.scores])


def test_no_held_out_person_shapes_their_own_model_or_threshold(corpus, trained):
    mislabelled = [replace(corpus[0], seizures=((30.0, 70.0),)), *corpus[1:]]
    again = train_continuous(mislabelled, seed=1)
    assert again.held_out_models[0] == trained.held_out_models[0]
    assert again.held_out_models[1] != trained.held_out_models[1]


@pytest.mark.parametrize("seizures", [[], [(40, 70)]])
def test_another_threshold_gives_what_the_detector_gives_at_it(trained, tmp_path, seizures):
    write_recording(tmp_path, "d", 160, seizures)
    (recording,) = load_corpus([tmp_path])
    deaf = structs.replace(trained.model, thresholds=Thresholds(low=1 - 1e-15, normal=1 - 1e-15))
    again = at_other_threshold(trace_recording(recording, deaf), trained.model)
    direct = trace_recording(recording, trained.model)
    np.testing.assert_array_equal(again.scores, direct.scores)
    assert (again.raised, again.threshold) == (direct.raised, direct.threshold)


def test_two_folds_are_validated_too(corpus):
    two = train_continuous(corpus, folds=2)
    assert two.method.startswith("2-fold cross-validation by person")
    assert score_traces(two.traces, two.model.alarm).caught == 3


def test_on_too_few_hours_every_fold_has_the_saved_threshold(trained):
    assert {fold.thresholds for fold in trained.held_out_models} == {trained.model.thresholds}


def test_time_that_nobody_reviewed_is_never_seizure_free(corpus):
    clip = replace(corpus[0], seizures=(), reviewed=((150.2, 170.2),))
    steps = cache.original_steps(clip, SCALP_RECIPE)
    free = np.concatenate([batch.times[batch.seizure_free[:, 0]] for batch in batches(steps, SCALP_RECIPE)])
    assert len(free) == 20 and free.min() >= 150 and free.max() <= 171


def test_a_seizure_on_few_channels_is_learnt_from_those(tmp_path):
    path = write_recording(tmp_path, "a", 120, [], marked=[(70, 110)], labels=list("pqrstuvw"))
    recording = edfio.read_edf(path, lazy_load_data=False)
    for row in (2, 5):
        recording.signals[row].update_data(eeg(120, 128, row, [(70, 110)]))
    recording.write(path)
    examples = sample_examples(load_corpus([tmp_path])[0], SCALP_RECIPE, (1, 1), 0)
    sizes = examples.inputs[:, SCALP_RECIPE.input_set.names.index("size_3s")]
    assert np.mean(sizes[examples.seizure & ~examples.simulated] > np.log(50)) > 0.7  # a quarter by chance


@pytest.mark.parametrize("seizures", [[(0, 30)], [(3, 4)], [(30, 40), (45, 60), (61, 62)], [(0, 80)], [(79.5, 80)]])
def test_seizures_at_the_edges_brief_or_close_together_give_sound_examples(tmp_path, seizures):
    write_recording(tmp_path, "a", 80, seizures, labels=("C3", "C4"))
    examples = sample_examples(load_corpus([tmp_path])[0], SCALP_RECIPE, (1, 1), 0)
    assert len(examples.inputs) and np.isfinite(examples.inputs).all()
    assert np.isfinite(examples.weights).all() and examples.weights.min() > 0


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
    folds, grouped_by = assign_folds(many[:2], 5, seed=3)
    assert (sorted(folds), grouped_by) == ([0, 1], "recording")
    assert assign_folds(many[:1], 5, seed=3) is assign_folds(many, 1, seed=3) is None


def files_on_the_clock(folder, starts, seizures):
    """A minute each, from each hour and minute in `starts`. Nothing names their person."""
    for number, ((hour, minute), marked) in enumerate(zip(starts, seizures, strict=True)):
        made = write_recording(folder / "made", "x", 60, marked, seed=number)
        edf = edfio.read_edf(made, lazy_load_data=False)
        edf.starttime = time(hour, minute)
        edf.write(folder / f"{number}.edf")
        made.unlink()
        next(made.parent.iterdir()).rename(folder / f"{number}_events.tsv")
    return load_corpus([folder])


def test_consecutive_files_share_a_fold_though_nothing_names_their_person(tmp_path):
    corpus = files_on_the_clock(tmp_path, [(1, 0), (1, 1), (1, 2), (5, 0), (5, 1), (9, 0)], [[]] * 6)
    (a, b, c, d, e, f), grouped_by = assign_folds(corpus, 5, seed=0)
    assert a == b == c and d == e and len({a, d, f}) == 3 and grouped_by == "recording"


def test_one_night_is_held_out_file_by_file_but_no_seizure_is_split(tmp_path):
    corpus = files_on_the_clock(tmp_path, [(1, 0), (1, 1), (1, 2), (1, 3)], [[(20, 40)], [(50, 60)], [(0, 20)], []])
    (a, b, c, d), _ = assign_folds(corpus, 5, seed=0)
    assert b == c and len({a, b, d}) == 3


def test_seizure_free_eeg_alone_needs_a_base(corpus):
    with pytest.raises(ictal.InputError, match="--base scalp"):
        train_continuous([replace(recording, seizures=()) for recording in corpus])


def test_cross_validation_says_when_the_base_has_seen_the_recordings(corpus, trained):
    assert "flatter" not in trained.method
    adapted = train_continuous(corpus, base=trained.model)
    assert "trained on 3 of these recordings" in adapted.method
    assert "These are 3 people" in adapted.notes[0]


def test_a_copy_shares_the_fold_of_its_original_and_is_named(tmp_path):
    night, _ = (write_recording(tmp_path, "a", 60, [(30, 50)], seed=seed) for seed in range(2))
    shutil.copytree(night.parent, night.parent.with_name("kept"), ignore=shutil.ignore_patterns("*run-1*"))
    corpus = load_corpus([tmp_path], on_note=lambda _: None)
    (first, other, copy), _ = assign_folds(corpus, 5, seed=0)
    assert first == copy != other
    notes = ictal.cross_validate(tmp_path, base="scalp", progress=False).notes
    assert sum(f"{corpus[2].file.name} is a copy of {corpus[0].file.name}," in note for note in notes) == 1
    assert not any("pooled" in note for note in notes)
