import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.special import expit
from sklearn.metrics import average_precision_score, brier_score_loss, log_loss, roc_auc_score

from daf_pipeline import isolation
from daf_pipeline.models.attribution import Attribution
from daf_pipeline.models.difficulty import COVARIATES, fit_difficulty, ppd_edges
from daf_pipeline.models.grades import _log_loss_slopes, graded
from daf_pipeline.models.linear import calibration, fit_logistic
from daf_pipeline.models.metrics import auc_gain, bin_shares, population_stability, quality
from daf_pipeline.models.network import Network
from daf_pipeline.models.scorer import Scorer, fit_recency, fit_trees


def test_quality_by_hand():
    is_churn = np.array([True] * 4 + [False] * 16)
    probability = np.array([0.9, 0.5, 0.1, 0.1, 0.5] + [0.1] * 15)
    measured = quality(is_churn, probability)
    assert measured["auc"] == approx((16 + 15.5 + 7.5 + 7.5) / 64)
    assert measured["top_decile_lift"] == approx((1 + 0.5) / 2 / 0.2)
    assert measured["calibration_error"] == approx((abs(1.7 - 2) + 0 + abs(0.9 - 1)) / 20)
    assert quality(np.ones(3, bool), np.full(3, 0.5))["auc"] is None


def test_quality_equals_scikit_learns_also_with_ties():
    rng = np.random.default_rng(0)
    probability = rng.integers(1, 30, 2000) / 30
    is_churn = rng.random(2000) < probability
    theirs = {"auc": roc_auc_score, "pr_auc": average_precision_score, "log_loss": log_loss, "brier": brier_score_loss}
    for name, metric in theirs.items():
        assert quality(is_churn, probability)[name] == approx(metric(is_churn, probability))


def test_the_error_of_an_auc_gain_matches_its_spread_when_rows_repeat_by_player():
    rng, gains, errors = np.random.default_rng(0), [], []
    for _ in range(200):
        is_churn = rng.random(300) < 0.3
        new, old = (np.repeat(is_churn + rng.normal(size=300), 5) for _ in range(2))
        gain, error = auc_gain(np.repeat(is_churn, 5), new, old, np.repeat(np.arange(300), 5))
        gains.append(gain), errors.append(error)
    assert gain == approx(roc_auc_score(np.repeat(is_churn, 5), new) - roc_auc_score(np.repeat(is_churn, 5), old))
    assert np.mean(errors) == approx(np.std(gains), rel=0.15)


def test_stability_rises_with_a_shift():
    rng, edges = np.random.default_rng(0), [-1.0, 0.0, 1.0]
    shares = bin_shares(edges, rng.normal(size=5000))
    assert population_stability(edges, shares, rng.normal(size=5000)) < 0.02
    assert population_stability(edges, shares, rng.normal(1, size=5000)) > 0.25


def test_calibration_recovers_a_planted_distortion():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(0, 2, 50_000)
    assert calibration(log_odds, rng.random(50_000) < expit(0.7 * log_odds - 0.4)) == approx((0.7, -0.4), abs=0.03)


def test_grades_follow_the_silence_unless_the_label_does_not():
    days, is_churn = np.array([0, 6, 7, 13, np.inf, 0, 30]), np.array([0, 0, 1, 1, 1, 1, 0], bool)
    assert graded(is_churn, days, 7) == approx([0, 6 / 12.5, 7 / 13.5, 2 / 3, 1, 1, 0])
    assert graded(np.ones(400_000, bool), np.full(400_000, 13), 7)[0] == approx(0.8)


@pytest.mark.parametrize("is_thorough", [False, True])
def test_a_model_that_learns_from_grades_still_gives_the_chance_of_the_label(is_thorough):
    """Weekly players are the worst case: they never churn, and their grade is nearly a half."""
    rng = np.random.default_rng(0)
    habit = rng.integers(0, 3, 30_000)
    is_churn = rng.random(30_000) < np.array([0.1, 0.1, 0.6])[habit]
    days = np.where(is_churn, np.array([np.inf, np.inf, 7])[habit], np.array([0, 6, 0])[habit])
    rows = pl.DataFrame({"habit": habit})
    scorer = fit_trees(rows, is_churn, ["habit"], 100, graded(is_churn, days, 7), is_thorough)
    scorer, habits = Scorer.model_validate_json(scorer.model_dump_json()), pl.DataFrame({"habit": [0, 1, 2]})
    assert bool(scorer.linear.network) == is_thorough
    assert scorer.predict(habits) == approx([0.1, 0.1, 0.6], abs=0.02)
    parts = Attribution(scorer, [0])
    assert expit(parts.base + parts.contributions(habits)[:, 0]) == approx(scorer.predict(habits))


def test_the_network_learns_a_planted_interaction_and_credits_only_its_inputs():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(20_000, 3)).astype(np.float32)
    planted = np.abs(inputs[:, 0] - inputs[:, 1]) - 1
    network = Network.fit(inputs, rng.random(20_000) < expit(planted), share=1)
    terms = network.terms(inputs)
    hidden, at_the_means = (np.maximum(it + np.array(network.biases), 0) for it in (inputs @ network.weights, 0))
    assert terms.sum(1) == approx((hidden - at_the_means) @ network.outputs)
    assert np.corrcoef(terms.sum(1), planted)[0, 1] > 0.95
    assert terms[:, 2].std() < 0.1 * terms[:, 0].std()


def test_the_slopes_add_up_alike_in_any_order():
    """Or rounding would choose between features that split the rows alike, and with that the reasons."""
    rng = np.random.default_rng(0)
    log_odds = rng.normal(0, 15, 50_000)
    for slopes in _log_loss_slopes(rng.random(50_000) < expit(log_odds), (1.2, 0.1), 3, log_odds, None):
        as_lightgbm_has_them = slopes.astype(np.float32).tolist()
        assert sum(as_lightgbm_has_them) == sum(sorted(as_lightgbm_has_them)) != 0


def test_the_final_fit_bins_its_features_as_the_trials_do():
    rng = np.random.default_rng(0)
    rows, is_churn = pl.DataFrame({"x": rng.normal(size=5000)}), rng.random(5000) < 0.5
    trees = fit_trees(rows, is_churn, ["x"], 150, is_churn.astype(float)).booster.trees_to_dataframe()
    assert 10 < trees["threshold"].nunique() <= 31


def test_a_scorer_survives_json():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({"x": rng.normal(size=2000), "days_since_last_play": rng.integers(0, 7, 2000)})
    is_churn = rng.random(2000) < expit(2 * rows["x"].to_numpy())
    for scorer in (fit_trees(rows, is_churn, ["x"], stop=20), fit_recency(rows, is_churn, 7)):
        assert (Scorer.model_validate_json(scorer.model_dump_json()).predict(rows) == scorer.predict(rows)).all()


def test_bins_are_open_ended_quantiles_and_a_child_process_fits_the_same(monkeypatch):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({name: rng.random(1100) for name in COVARIATES}).with_columns(
        ppd=pl.Series([*range(1000), *[None] * 100]),
        is_churn=pl.Series(rng.random(1100) < 0.3),
        player_id=pl.int_range(1100),
        tenure_day=0,
        has_known_tenure=True,
    )
    model = fit_difficulty(rows, ppd_edges(rows, 4), n_times=2)
    assert model.edges.tolist() == [-np.inf, 250, 500, 750, np.inf]
    assert np.bincount(model.inputs(rows)[1]).tolist() == [100, 250, 250, 250, 250]
    monkeypatch.setattr(isolation, "TORCH_NEEDS_OWN_PROCESS", True)
    assert fit_difficulty(rows, ppd_edges(rows, 4), n_times=2).cox.ddi_ == approx(model.cox.ddi_)


def test_the_definitions_load_no_heavy_library():
    heavy = "{'torch', 'lightgbm', 'great_expectations', 'sklearn', 'celery'}"
    code = f"import sys, daf_pipeline.definitions; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_the_logistic_regression_equals_scikit_learns():
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2000, 6)) * [1, 1, 5, 0.1, 30, 0]
    is_churn = rng.random(2000) < expit(inputs @ [1, -2, 0.3, 4, 0.5, 0] - 3)
    theirs = LogisticRegression(C=1 / 4, solver="newton-cholesky", tol=1e-10).fit(inputs, is_churn)
    ours = fit_logistic(np.column_stack([inputs, np.ones(2000)]), is_churn, np.array([4] * 6 + [0]))
    assert ours == approx([*theirs.coef_[0], *theirs.intercept_], abs=1e-3)
