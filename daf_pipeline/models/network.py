"""A neural network of one hidden layer. It errs in other ways than trees do, so the two rank better together.

It is written in NumPy, as scoring must not need torch, and torch cannot share a process with LightGBM on macOS.
"""

from typing import Self

import numpy as np
from pydantic import BaseModel
from scipy.special import expit

HIDDEN_UNITS = 64
STEPS, BATCH_ROWS, FIRST_STEP_SIZE = 2000, 512, 0.006
DROPPED_SHARE, PENALTY = 0.15, 0.001


class Network(BaseModel):
    """On standardized inputs. Its output is in log odds, and is 0 for a row of means."""

    weights: list[list[float]]  # [inputs, units]
    biases: list[float]
    outputs: list[float]

    @classmethod
    def fit(cls, inputs: np.ndarray, outcomes: np.ndarray, share: float) -> Self:
        """By Adam on the log loss, with a share of the inputs dropped in each row. `share` scales the output."""
        random, count = np.random.default_rng(0), inputs.shape[1]
        starts = random.normal(0, count**-0.5, (count, HIDDEN_UNITS)), random.normal(0, 0.02, HIDDEN_UNITS)
        parts = [it.astype(np.float32) for it in (*starts, np.zeros(HIDDEN_UNITS), np.zeros(1))]
        weights, outputs, biases, intercept = parts
        means, squares = [np.zeros_like(it) for it in parts], [np.zeros_like(it) for it in parts]
        kept = (random.random((BATCH_ROWS, count)) > DROPPED_SHARE) / np.float32(1 - DROPPED_SHARE)
        for step in range(STEPS):
            rows = random.integers(len(inputs), size=BATCH_ROWS)
            batch = inputs[rows] * kept
            hidden = np.maximum(batch @ weights + biases, 0)
            errors = (expit(hidden @ outputs + intercept) - outcomes[rows].astype(np.float32)) / BATCH_ROWS
            by_unit = np.outer(errors, outputs) * (hidden > 0)
            penalised = batch.T @ by_unit + PENALTY * weights, errors @ hidden + PENALTY * outputs
            slopes = *penalised, by_unit.sum(0), errors.sum()
            size = FIRST_STEP_SIZE * (1 - step / STEPS) * (1 - 0.99 ** (step + 1)) ** 0.5
            for part, slope, mean, square in zip(parts, slopes, means, squares, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope * slope - square)
                part -= size * mean / (np.sqrt(square) + 1e-8)
        return cls(weights=_rounded(weights), biases=_rounded(biases), outputs=_rounded(share * outputs))

    def terms(self, inputs: np.ndarray) -> np.ndarray:
        """[rows, inputs], which add up to its output. Each unit's change is shared out by what moved it."""
        weights = np.array(self.weights)
        moves = inputs @ weights
        changes = np.maximum(moves + self.biases, 0) - np.maximum(self.biases, 0)
        passed_on = np.divide(changes, moves, out=np.zeros_like(moves), where=moves != 0)
        return np.asarray(inputs * ((passed_on * self.outputs) @ weights.T))


def _rounded(values: np.ndarray) -> list:
    return list(values.astype(float).round(4).tolist())
