"""Boosting on how long each silence lasted, which is less noisy than whether it reached `churn_days`."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from daf_pipeline.models.linear import Linear, calibration
from daf_pipeline.models.network import Network

if TYPE_CHECKING:
    import lightgbm

# After grades, the last trees learn the label itself, so that the scores are its chances. At thrice the pace they
# undo nearly all of the difference. They split only where it is beyond chance, by this chi-square.
EXACT_TREES, EXACT_PACE, EXACT_EVIDENCE = 16, 3, 8
MOST_CALIBRATION_ROWS = 20_000
THOROUGH_PATIENCE = 1.5
FEWEST_NETWORK_ROWS, NETWORK_SHARE = 30_000, 0.4  # Its share is against 1 for the trees.
SLOPE_STEP = 2.0**-16


def graded(is_churn: np.ndarray, silent_days: np.ndarray, churn_days: int) -> np.ndarray:
    """From 0 for a player who was back the next day, through a half at `churn_days`, to 1 for one never seen again.

    Six days of silence and seven differ mostly by chance. The fewer the rows, the more gently the grades rise.
    A label that the silence does not explain stays as it is.
    """
    steepness = np.interp(len(is_churn), [150_000, 400_000], [1, 2])
    grades = 1 - 1 / (1 + (silent_days / (churn_days - 0.5)) ** steepness)
    return np.where((grades > 0.5) == is_churn, grades, is_churn)


def boost_on_grades(
    booster: "lightgbm.Booster",
    tree_count: int,
    linear: Linear,
    inputs: np.ndarray,
    is_churn: np.ndarray,
    grades: np.ndarray,
    is_thorough: bool,
) -> tuple[float, float]:
    """Grows the trees of a booster that starts from `linear`. Returns the scorer's slope and intercept.

    If it `is_thorough`, more trees each learn less, and `linear` gets a network. Both even out chance choices.
    """
    patience = THOROUGH_PATIENCE if is_thorough else 1
    booster.reset_parameter({"learning_rate": booster.params["learning_rate"] / patience})
    for _ in range(round((tree_count - EXACT_TREES) * patience)):
        booster.update(fobj=partial(_log_loss_slopes, grades, (1, 0), 1))

    some = slice(None, None, len(inputs) // MOST_CALIBRATION_ROWS + 1)
    of_trees = booster.predict(inputs[some], raw_score=True)
    # On its own rows a model looks surer than it is, and by as much for the grades as for the labels.
    sureness, _ = calibration(linear.log_odds(inputs[some]) + of_trees, grades[some])

    of_network, scale = np.zeros(len(inputs)), 1.0
    if is_thorough and len(inputs) >= FEWEST_NETWORK_ROWS:
        without = linear.log_odds(inputs)
        linear.network = Network.fit(linear.scaled(inputs), grades, NETWORK_SHARE)
        of_network, scale = linear.log_odds(inputs) - without, 1 + NETWORK_SHARE

    # From grades to labels, a straight line does most of the work, and adds no noise to the ranking.
    log_odds = (linear.log_odds(inputs[some]) + of_trees) / scale
    slope, intercept = np.round(calibration(log_odds, is_churn[some]), 4)
    line = slope / scale, intercept + slope / scale * of_network
    penalty = booster.params["lambda_l2"] / scale**2  # The same as without a network, on the scores' own scale.
    booster.reset_parameter({"min_gain_to_split": EXACT_EVIDENCE * EXACT_PACE**2, "lambda_l2": penalty})
    for _ in range(round(EXACT_TREES * patience)):
        booster.update(fobj=partial(_log_loss_slopes, is_churn, line, EXACT_PACE))
    slope = round(slope / sureness, 4)
    return slope / scale, calibration(log_odds, is_churn[some], slope)[1]


def _log_loss_slopes(
    outcomes: np.ndarray, line: tuple[float, float | np.ndarray], pace: int, log_odds: np.ndarray, _: object
) -> tuple[np.ndarray, np.ndarray]:
    """The first and second derivatives for the next tree, where `line` calibrates the log odds.

    In whole steps they add up exactly. So where two features split the rows alike, the first wins on every machine.
    """
    slope, intercept = line
    probability = expit(slope * log_odds + intercept)
    first = np.rint((probability - outcomes) * (pace * slope / SLOPE_STEP))
    second = np.rint(probability * (1 - probability) * (slope**2 / SLOPE_STEP))
    return first * SLOPE_STEP, second * SLOPE_STEP
