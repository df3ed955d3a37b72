import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from daf_pipeline.studies import evaluation


def noisy_scores(rows, seed, separation=1.0):
    random = np.random.default_rng(seed)
    labels = random.random(rows) < 0.3
    return labels, random.normal(size=rows) + separation * labels


def test_auc_equals_scikit_learn_with_ties():
    labels, scores = noisy_scores(500, 0)
    assert evaluation.auc(labels, scores.round()) == pytest.approx(metrics.roc_auc_score(labels, scores.round()))


def test_accuracy_and_f1_call_as_many_rows_as_churned():
    labels, scores = noisy_scores(500, 1)
    called = stats.rankdata(-scores) <= labels.sum()
    assert evaluation.accuracy(labels, scores) == pytest.approx(metrics.accuracy_score(labels, called))
    assert evaluation.f1(labels, scores) == pytest.approx(metrics.f1_score(labels, called))


def test_the_test_set_interval_covers_the_true_auc_19_times_in_20():
    truth = stats.norm.cdf(1 / np.sqrt(2))
    estimates = [evaluation.auc_with_interval(*noisy_scores(400, seed)) for seed in range(600)]
    assert np.mean([it.low < truth < it.high for it in estimates]) == pytest.approx(0.95, abs=0.025)


def test_fold_interval_and_paired_test_equal_scipy():
    scores, others = np.array([0.71, 0.74, 0.69, 0.73, 0.72]), np.array([0.70, 0.71, 0.70, 0.70, 0.71])
    estimate = evaluation.fold_mean(scores)
    assert (estimate.low, estimate.high) == pytest.approx(stats.ttest_1samp(scores, 0).confidence_interval())
    assert evaluation.paired_p_value(scores, others) == pytest.approx(stats.ttest_rel(scores, others).pvalue)
    assert evaluation.paired_p_value(scores, scores) == 1


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 30), st.booleans()), min_size=1, max_size=200))
def test_a_player_is_in_one_fold_and_folds_are_even(rows):
    players, labels = map(np.array, zip(*rows, strict=True))
    folds = evaluation.assign_folds(players, labels, 5)
    assert len(set(zip(players, folds, strict=True))) == len(set(players))
    assert np.ptp([len(set(players[folds == fold])) for fold in range(5)]) <= 1


def test_no_row_is_predicted_by_a_model_that_saw_it():
    labels, _ = noisy_scores(100, 2)
    row_numbers = np.arange(100)[:, None]
    folds = np.arange(100) % 4 - 1

    def rows_seen(train, _, test):
        return len(train) + 1000 * np.isin(test[:, 0], train)

    predictions = evaluation.held_out_predictions(rows_seen, row_numbers, labels, folds)
    np.testing.assert_array_equal(predictions, np.where(folds == evaluation.ALWAYS_TRAIN, np.nan, 75))
