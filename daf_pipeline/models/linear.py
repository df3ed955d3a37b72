"""A logistic regression on log features. It gives the trees their start, and does most of the work on few rows."""

from dataclasses import astuple, dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel
from scipy.special import expit

from daf_pipeline.models.network import Network

LARGEST_Z_SCORE = 5
PENALTY_PER_FEATURE = 7
FIRST_PENALTY_SHARE = 1 / 400
MOST_NEWTON_STEPS = 50
BLOCK_ROWS = 10_000  # Wide rows are worked on in blocks, so that no step needs a copy of them all.


@dataclass(frozen=True)
class LogScaler:
    """Standardizes the signed logarithm of each feature (the last axis). A gap becomes the mean.

    Values are held to the range seen in training, so that a linear model never extrapolates.
    """

    centres: np.ndarray
    spreads: np.ndarray
    lows: np.ndarray
    highs: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray) -> Self:
        logs = signed_log(features).reshape(-1, features.shape[-1])
        is_known = np.isfinite(logs)
        is_unknown = ~is_known.any(axis=0)
        logs[:, is_unknown], is_known[:, is_unknown] = 0, True
        centres, spreads = logs.mean(axis=0, dtype=float, where=is_known), logs.std(axis=0, dtype=float, where=is_known)
        lows = np.maximum(logs.min(axis=0, initial=np.inf, where=is_known), centres - LARGEST_Z_SCORE * spreads)
        highs = np.minimum(logs.max(axis=0, initial=-np.inf, where=is_known), centres + LARGEST_Z_SCORE * spreads)
        return cls(centres, np.where(spreads > 1e-9, spreads, 1), lows, highs)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        scaled = signed_log(features)
        centres, spreads, lows, highs = (it.astype(scaled.dtype) for it in astuple(self))
        scaled.clip(lows, highs, out=scaled)
        scaled -= centres
        scaled /= spreads
        np.copyto(scaled, 0, where=np.isnan(scaled))
        return scaled


def signed_log(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.copysign(np.log1p(np.abs(values)), values))


def fit_logistic(
    inputs: np.ndarray, is_churn: np.ndarray, penalties: np.ndarray, offset: np.ndarray | float = 0
) -> np.ndarray:
    """The weights of a ridge logistic regression, by Newton's method. scikit-learn takes longer to import."""

    def loss(weights: np.ndarray) -> float:
        log_odds = offset + inputs @ weights
        return float((np.logaddexp(0, log_odds) - is_churn * log_odds).sum() + penalties @ weights**2 / 2)

    weights = np.zeros(inputs.shape[1])
    for _ in range(MOST_NEWTON_STEPS):
        probability = expit(offset + inputs @ weights)
        gradient = (probability - is_churn) @ inputs + penalties * weights
        weighted = inputs * np.sqrt(probability * (1 - probability))[:, None]
        step = np.linalg.solve(weighted.T @ weighted + np.diag(penalties), gradient)
        if step @ gradient < 1e-2:  # So near the optimum that one whole step is safe and enough.
            return weights - step
        before = loss(weights)
        while loss(weights - step) > before:
            step /= 2
        weights = weights - step
    return weights


def calibration(log_odds: np.ndarray, is_churn: np.ndarray, slope: float | None = None) -> tuple[float, float]:
    """Platt's slope and intercept, held loosely to 1 and 0. With a slope given, only the intercept is fitted."""
    line = np.column_stack([log_odds, np.ones(len(log_odds))])
    if slope is None:
        slope = float(np.clip(1 + fit_logistic(line, is_churn, np.array([40, 2]), log_odds)[0], 0.2, 3))
    return slope, float(fit_logistic(line[:, 1:], is_churn, np.array([2]), slope * log_odds)[0])


class Linear(BaseModel):
    scaler: list[list[float]]
    weights: list[float]
    bias: float
    network: Network | None = None  # It adds to the weighted sum, on the same inputs.

    @classmethod
    def fit(cls, features: np.ndarray, is_churn: np.ndarray, share: float) -> Self:
        """The first feature is hardly penalised, so that with few rows the model falls back on it.

        `share` shrinks the other weights, to leave the trees something to explain.
        """
        scaler, count = LogScaler.fit(features), features.shape[1]
        is_first = np.arange(count) == 0
        penalties = PENALTY_PER_FEATURE * count * np.where(is_first, FIRST_PENALTY_SHARE, 1)
        inputs = np.column_stack([scaler(features), np.ones(len(features))])
        *weights, bias = fit_logistic(inputs, is_churn, np.append(penalties, 1e-6))
        # Rounding hides the last digits, which vary with the thread count and would send the trees other ways.
        return cls(
            scaler=np.array(astuple(scaler)).tolist(),
            weights=(np.where(is_first, 1, share) * weights).round(4).tolist(),
            bias=round(float(bias), 4),
        )

    def scaled(self, features: np.ndarray) -> np.ndarray:
        return LogScaler(*np.array(self.scaler))(features)

    def terms(self, features: np.ndarray) -> np.ndarray:
        """[rows, features]: what each adds to the log odds, against a row of means."""
        scaled = self.scaled(features)
        terms = scaled * np.array(self.weights, scaled.dtype)
        return terms + self.network.terms(scaled) if self.network else terms

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        blocks = np.array_split(features, len(features) // BLOCK_ROWS + 1)
        return np.concatenate([self.terms(block).sum(axis=1, dtype=float) for block in blocks]) + self.bias
