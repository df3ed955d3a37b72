"""Tests, level by level, whether more players left than expected."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Floats = NDArray[np.float64]

FALSE_DISCOVERY_RATE = 0.05
# With a million players every difference is significant. Odds of leaving within this factor are no fault.
TOLERATED_ODDS_RATIO = 1.25


class Excess(NamedTuple):
    excess_left_count: Floats
    excess_lower: Floats
    excess_upper: Floats
    p_value: Floats
    q_value: Floats


def excess_departures(stops: Floats, left: Floats, expected: Floats) -> Excess:
    """Of each level's `stops`, `left` ended in churn, where their own chances add up to `expected`.

    The binomial at the mean chance has a heavier tail than the sum of unequal chances, so the test and the
    Clopper-Pearson interval err on the safe side. `q_value` is Benjamini and Hochberg's, over the levels.
    """
    chance = np.clip(expected / stops, 0, 1)
    tolerated = TOLERATED_ODDS_RATIO * chance / (1 - chance + TOLERATED_ODDS_RATIO * chance)
    p_value = np.clip(stats.binom.sf(left - 1, stops, tolerated), 0, 1)
    lower = np.where(left > 0, stats.beta.ppf(0.025, left, stops - left + 1), 0)
    upper = np.where(left < stops, stats.beta.ppf(0.975, left + 1, stops - left), 1)
    return Excess(
        left - expected,
        stops * lower - expected,
        stops * upper - expected,
        p_value,
        stats.false_discovery_control(p_value),
    )
