"""The new-player churn model: boosted trees and a logistic regression on log features, averaged."""

import json
from dataclasses import astuple, dataclass
from typing import Self

import lightgbm
import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

FEWEST_PER_OUTCOME = 30  # Players who churned, and players who stayed.
LARGEST_Z_SCORE = 8
TREES = 150
TREE_PARAMETERS = {
    "objective": "binary",
    "learning_rate": 0.05,
    "num_leaves": 6,
    "min_data_in_leaf": 50,
    "lambda_l2": 10,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "num_threads": 1,
    "force_col_wise": True,
    "verbose": -1,
}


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
        logs = np.ma.masked_invalid(signed_log(features).reshape(-1, features.shape[-1]))
        centres, spreads = logs.mean(axis=0, dtype=float).filled(0), logs.std(axis=0, dtype=float).filled(0)
        lows = np.maximum(logs.min(axis=0).filled(0), centres - LARGEST_Z_SCORE * spreads)
        highs = np.minimum(logs.max(axis=0).filled(0), centres + LARGEST_Z_SCORE * spreads)
        return cls(centres, np.where(spreads > 1e-9, spreads, 1), lows, highs)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        scaled = signed_log(features)
        scaled.clip(self.lows, self.highs, out=scaled)
        scaled -= self.centres
        scaled /= self.spreads
        scaled[np.isnan(scaled)] = 0
        return scaled


def signed_log(values: np.ndarray) -> np.ndarray:
    return np.sign(values) * np.log1p(np.abs(values))


@dataclass(frozen=True)
class NewPlayerModel:
    """Features are (players, features) with NaN for what is unknown; labels are (players,) booleans."""

    trees: lightgbm.Booster
    scaler: LogScaler
    weights: np.ndarray
    intercept: float

    @classmethod
    def fit(cls, features: np.ndarray, has_churned: np.ndarray) -> Self:
        # Random thresholds: there is little signal here, and the best thresholds fit noise.
        parameters = TREE_PARAMETERS | {"extra_trees": True}
        trees = lightgbm.train(parameters, lightgbm.Dataset(features, has_churned), TREES)
        scaler = LogScaler.fit(features)
        linear = LogisticRegression(C=0.03, solver="newton-cholesky").fit(scaler(features), has_churned)
        return cls(trees, scaler, linear.coef_[0].astype(float), float(linear.intercept_[0]))

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Each player's probability of no play in the churn period."""
        linear = expit(self.scaler(features) @ self.weights + self.intercept)
        return (self.trees.predict(features, num_threads=1) + linear) / 2

    def to_json(self) -> str:
        return json.dumps(
            {
                "trees": self.trees.model_to_string(),
                "scaler": np.array(astuple(self.scaler)).tolist(),
                "weights": self.weights.tolist(),
                "intercept": self.intercept,
            }
        )

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        return cls(
            lightgbm.Booster(model_str=stored["trees"]),
            LogScaler(*np.array(stored["scaler"])),
            np.array(stored["weights"]),
            stored["intercept"],
        )


def cross_fitted(features: np.ndarray, has_churned: np.ndarray) -> np.ndarray:
    """Each player's probability from a model fitted on the other half of the players."""
    by_outcome = np.argsort(has_churned, kind="stable")
    halves = by_outcome[0::2], by_outcome[1::2]
    probabilities = np.empty(len(has_churned))
    for fitted, predicted in (halves, halves[::-1]):
        probabilities[predicted] = NewPlayerModel.fit(features[fitted], has_churned[fitted]).predict(
            features[predicted]
        )
    return probabilities
