import numpy as np

from ictal.model.recipe import Recipe
from ictal.training.gp.settings import Settings
from ictal.training.segments import Segments, correlated_groups, deal_folds, train_segments
from tests.training.made import eeg


def test_a_chain_of_correlated_signals_is_one_group_whatever_their_sign_and_offset():
    a, b, c = np.random.default_rng(0).normal(size=(3, 4097))
    groups = correlated_groups(np.array([a, c, 500 - a - b, np.zeros(4097), 2 * a + b]))
    assert groups[0] == groups[2] == groups[4]
    assert len(set(groups)) == 3


def test_folds_keep_groups_whole_and_share_out_each_class():
    groups = np.concatenate([np.arange(80), np.repeat([80, 81, 82, 83, 84], 4)])
    labels = groups >= 70
    folds = deal_folds(labels, groups, 5, seed=1)
    assert (np.sum(folds, axis=0) == 1).all()
    assert all(not set(groups[fold]) & set(groups[~fold]) for fold in folds)
    assert [(labels[fold].sum(), fold.sum()) for fold in folds] == [(6, 20)] * 5
    assert not np.array_equal(folds, deal_folds(labels, groups, 5, seed=2))


def test_labels_that_mean_nothing_score_no_better_than_chance_even_where_files_are_copied():
    signals = np.repeat([eeg(23.6, 173.61, seed) for seed in range(40)], 3, axis=0)
    segments = Segments(signals, ("S",) * 60 + ("Z",) * 60, ())
    assessment = train_segments(segments, Recipe(), Settings(), folds=4)
    assert assessment.result.auc < 0.75
    assert assessment.history[-1] <= assessment.history[0]
