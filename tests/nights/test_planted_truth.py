"""The whole pipeline on simulated games whose truth is known."""

import numpy as np
import pytest

from daf_pipeline.simulator.design import GameDesign
from daf_pipeline.simulator.log import simulate

pytestmark = pytest.mark.slow


def run(game, **design):
    simulate(game.folder / "log", GameDesign(players=8000, days=60, plays_per_day=40, **design))
    game.daf("init", "log")
    game.daf("run")
    auc = game.query("select feature_group, segment, value, row_count from model_evaluations where metric = 'auc'")
    ddi = game.query("select avg(beta) from ddi_coefficients where ppd_bin > 0 group by ppd_bin order by ppd_bin")
    aucs = {(group, segment): value for group, segment, value, _ in auc.rows()}
    gain = aucs["basic+difficulty+ddi", "played that day"] - aucs["basic", "played that day"]
    print(
        design,
        f"active AUC {aucs['basic+difficulty+ddi', 'played that day']:.3f}, gain {gain:+.3f}, DDI",
        ddi.to_series().round(2).to_list(),
    )
    return aucs, gain, ddi.to_series().to_numpy()


def test_pure_chance_cannot_be_predicted(game):
    aucs, _, _ = run(game, seed=21, effect="none", identical_players=True)
    for group in ("basic", "basic+difficulty+ddi", "dcox"):
        assert aucs[group, "played that day"] == pytest.approx(0.5, abs=0.03)


def test_differing_habits_are_no_difficulty_effect(game):
    aucs, gain, ddi = run(game, seed=22, effect="none")
    assert aucs["basic", "played that day"] > 0.55
    assert abs(gain) < 0.015
    assert np.abs(ddi).max() < 4 * game.value("select avg(standard_error) from ddi_coefficients where ppd_bin > 0")


def test_a_planted_u_shape_is_recovered(game):
    _, gain, ddi = run(game, seed=23, effect="both")
    assert gain > 0.02
    assert min(ddi[0], ddi[-1]) > ddi[3:7].mean() + 0.3


def test_too_hard_alone_leaves_the_easy_bins_flat(game):
    _, gain, ddi = run(game, seed=24, effect="hard")
    assert gain > 0.02
    assert np.ptp(ddi[:5]) < 0.2
    assert ddi[-1] > ddi[:5].mean() + 0.5
