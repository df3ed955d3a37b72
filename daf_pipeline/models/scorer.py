"""The scorer of every target: LightGBM on top of a logistic regression, or the recency baseline if that is better."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import expit, logit

from daf_pipeline import libraries
from daf_pipeline.models.grades import EXACT_TREES, boost_on_grades
from daf_pipeline.models.linear import BLOCK_ROWS, Linear
from daf_pipeline.models.peers import Peers

if TYPE_CHECKING:
    import lightgbm

Floats = NDArray[np.float64]
Labels = NDArray[np.bool_]

RECENCY = "days_since_last_play"
FEWEST_PER_OUTCOME = 30  # Players who churned, and players who stayed, for anything to be learned.
MOST_TREES = 200
MOST_LINEAR_ROWS = 20_000
# Rarer values of a text feature count as missing, so that no model learns or stores a name or an address.
FEWEST_CATEGORY_PLAYERS, MOST_CATEGORIES = 20, 30


class Scorer(BaseModel):
    """A fitted model. Its probability is `expit(slope * log_odds + intercept)`."""

    kind: Literal["lightgbm", "recency"]
    features: list[str]
    categories: dict[str, list[str]] = {}  # By text feature: the values that it knows.
    linear: Linear | None = None  # Its log odds add to those of the trees.
    trees: str = ""  # LightGBM's text format.
    rates: list[float] = []  # By the days that its one feature counts.
    slope: float = 1.0
    intercept: float = 0.0
    peers: Peers = Peers()  # For the reasons.

    @cached_property
    def booster(self) -> "lightgbm.Booster":
        return libraries.load("lightgbm").Booster(model_str=self.trees)

    def inputs(self, rows: pl.DataFrame) -> NDArray[np.float32]:
        """[rows, features], with each category as its number."""
        codes = [
            pl.col(name).cast(pl.String).replace_strict(known, range(len(known)), default=None, return_dtype=pl.Int32)
            for name, known in self.categories.items()
        ]
        return matrix(rows.with_columns(codes), self.features)

    def log_odds(self, rows: pl.DataFrame) -> Floats:
        """Before calibration."""
        if rows.is_empty():
            return np.empty(0)
        if self.kind == "recency":
            return np.asarray(logit(np.take(self.rates, rows[self.features[0]].to_numpy(), mode="clip")))
        inputs = self.inputs(rows)
        start = self.linear.log_odds(inputs) if self.linear else 0
        return np.asarray(start + self.booster.predict(inputs, raw_score=True))

    def predict(self, rows: pl.DataFrame) -> Floats:
        return np.asarray(expit(self.slope * self.log_odds(rows) + self.intercept))


def matrix(rows: pl.DataFrame, features: list[str]) -> NDArray[np.float32]:
    """[rows, features]. Single precision hides the last digits of sums, which vary with the thread count."""
    values = np.empty((rows.height, len(features)), np.float32)
    for start in range(0, rows.height, BLOCK_ROWS):
        block = rows.slice(start, BLOCK_ROWS).select(pl.col(features).cast(pl.Float64).round(7).cast(pl.Float32))
        values[start : start + BLOCK_ROWS] = block.to_numpy(order="c")
    return values


def fit_recency(rows: pl.DataFrame, is_churn: Labels, day_count: int, feature: str = RECENCY) -> Scorer:
    """The churn rate by days away. Without labels it is Laplace's rule of succession, which only ranks."""
    days, prior_rows = rows[feature].to_numpy().astype(int), 5
    prior = (np.arange(day_count) + 1) / (np.arange(day_count) + 2)
    churned = np.bincount(days, weights=is_churn, minlength=day_count)
    rates = (churned + prior_rows * prior) / (np.bincount(days, minlength=day_count) + prior_rows)
    return Scorer(kind="recency", features=[feature], rates=rates.tolist())


def fit_trees(
    rows: pl.DataFrame,
    is_churn: Labels,
    features: list[str],
    stop: Labels | int,
    grades: Floats | None = None,
    is_thorough: bool = False,
    are_new: bool = False,
) -> Scorer:
    """Name the surest feature first. `stop` is the number of trees, or marks the rows to hold out and stop early on.

    With a number of trees, the earlier ones can learn from `grades`, which are less noisy than the labels.
    """
    lightgbm = libraries.load("lightgbm")
    categories = {name: common_values(rows, name) for name in features if rows.schema[name] == pl.String}
    scorer = Scorer(kind="lightgbm", features=features, categories=categories)
    inputs, categorical = scorer.inputs(rows), [features.index(name) for name in categories]
    fitted = slice(None) if isinstance(stop, int) else ~stop
    scorer.linear = _fit_linear(inputs[fitted], is_churn[fitted], categorical)
    start = scorer.linear.log_odds(inputs)

    # A player's first days hold little signal, so the best thresholds would fit noise. Random ones do not.
    boosting = _boosting(rows.height) | {"extra_trees": are_new}
    dataset = lightgbm.Dataset(
        inputs[fitted], is_churn[fitted], init_score=start[fitted], categorical_feature=categorical, params=boosting
    )
    if isinstance(stop, int) and grades is not None and stop > EXACT_TREES:
        booster = lightgbm.Booster(boosting | {"objective": "none"}, dataset)
        scorer.slope, scorer.intercept = boost_on_grades(
            booster, stop, scorer.linear, inputs, is_churn, grades, is_thorough
        )
    elif isinstance(stop, int):
        booster = lightgbm.train(boosting, dataset, stop)
    else:
        held_out = dataset.create_valid(inputs[stop], is_churn[stop], init_score=start[stop])
        early = lightgbm.early_stopping(12, verbose=False, min_delta=5e-5)
        booster = lightgbm.train(boosting, dataset, MOST_TREES, valid_sets=[held_out], callbacks=[early])
    scorer.trees = booster.model_to_string()
    return scorer


def tree_count(trial: Scorer, row_ratio: float) -> int:
    """For `row_ratio` times the rows that a trial stopped early on. More rows bear more trees."""
    return min(round(trial.booster.num_trees() * max(row_ratio, 1) ** 0.35), MOST_TREES)


def _fit_linear(inputs: NDArray[np.float32], is_churn: Labels, categorical: list[int]) -> Linear:
    step = len(inputs) // MOST_LINEAR_ROWS + 1
    # Some rows of each outcome, however rare it is.
    chosen = np.concatenate([np.flatnonzero(is_churn == outcome)[::step] for outcome in (False, True)])
    numbers = inputs[chosen]
    numbers[:, categorical] = np.nan
    return Linear.fit(numbers, is_churn[chosen], share=0.5 + 1000 / (2000 + len(inputs)))


def _boosting(row_count: int) -> dict[str, Any]:
    return {
        "objective": "binary",
        "learning_rate": 0.1,
        "num_leaves": int(np.clip(row_count**0.5 / 20, 6, 24)),
        "min_data_in_leaf": int(np.clip(row_count / 500, 40, 300)),
        "lambda_l2": float(np.clip(row_count / 800, 20, 500)),
        "feature_fraction": float(np.interp(row_count, [100_000, 150_000], [0.3, 0.15])),
        "max_bin": 63 if row_count > 50_000 else 31,
        "max_cat_to_onehot": MOST_CATEGORIES + 1,  # One value against the rest. Free groupings fit noise.
        "bin_construct_sample_cnt": int(np.clip(row_count / 10, 5000, 20_000)),
        "deterministic": True,
        "force_col_wise": True,
        "is_enable_sparse": False,  # A fifth quicker, for the same trees.
        "seed": 0,
        "verbose": -1,
    }


def held_out_players(rows: pl.DataFrame) -> Labels:
    """Marks the rows of a fifth of the players."""
    return np.asarray(rows["player_id"].rank("dense") % 5 == 0)


def cross_fitted(like: Scorer, rows: pl.DataFrame, is_churn: Labels) -> Floats:
    """For one row a new player: the probability from a model like this one that saw only the other half of them."""
    by_outcome = np.argsort(is_churn, kind="stable")
    halves = by_outcome[0::2], by_outcome[1::2]
    probabilities = np.empty(len(is_churn))
    for seen, unseen in (halves, halves[::-1]):
        if like.kind == "recency":
            model = fit_recency(rows[seen], is_churn[seen], len(like.rates), like.features[0])
        else:
            model = fit_trees(rows[seen], is_churn[seen], like.features, like.booster.num_trees(), are_new=True)
        probabilities[unseen] = model.predict(rows[unseen])
    return probabilities


def common_values(rows: pl.DataFrame, name: str) -> list[str]:
    """The values of a text column that enough players share, the commonest first."""
    counts = rows.drop_nulls(name).group_by(value=name).agg(players=pl.col("player_id").n_unique())
    common = counts.filter(pl.col("players") >= FEWEST_CATEGORY_PLAYERS)
    return common.sort("players", "value", descending=[True, False])["value"].head(MOST_CATEGORIES).to_list()
