"""What similar players look like, so that a reason can compare with them. It is stored with a model."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import polars as pl
from pydantic import BaseModel

MOST_ROWS = 20_000
FEWEST_ROWS = 20
TENURE_STEPS = [1, 2, 3, 5, 7, 10, 14, 21, 30, 60, 120, 365]
GROUP_COUNT = len(TENURE_STEPS) + 2


def peer_groups(rows: pl.DataFrame) -> pl.Series:
    """Players are similar if they began about as long ago. Those who began before the log form the last group."""
    if "tenure_day" not in rows:
        return pl.Series("_group", np.zeros(rows.height, int))
    step = np.searchsorted(TENURE_STEPS, rows["tenure_day"].to_numpy(), side="right")
    return pl.Series("_group", np.where(rows["has_known_tenure"], step, GROUP_COUNT - 1))


class Peers(BaseModel):
    medians: dict[str, list[float | None]] = {}  # By feature and group, over the players who stayed.
    churn_rates: dict[str, dict[str, float]] = {}  # By text feature and value.
    churn_rate: float = 0

    @classmethod
    def of(
        cls, rows: pl.DataFrame, is_churn: np.ndarray, features: Sequence[str], categories: Mapping[str, list[str]]
    ) -> Self:
        if rows.is_empty():
            return cls()
        numbers = [name for name in features if name not in categories]
        stayed = np.flatnonzero(~is_churn)
        found = (
            rows.select(*numbers, peer_groups(rows))[stayed[:: len(stayed) // MOST_ROWS + 1]]
            .group_by("_group")
            .agg(pl.col(numbers).cast(pl.Float64).fill_nan(None).quantile(0.5).round(6), _count=pl.len())
            .filter(pl.col("_count") >= FEWEST_ROWS)
        )
        # A young game has no old players with an outcome yet. They borrow from the oldest who have one.
        groups = pl.DataFrame({"_group": range(GROUP_COUNT)})
        medians = groups.join_asof(found.sort("_group"), on="_group").select(numbers)
        rates = {}
        for name, values in categories.items():
            outcomes = pl.DataFrame({"value": rows[name], "rate": is_churn}).filter(pl.col("value").is_in(values))
            rates[name] = dict(outcomes.group_by("value").mean().sort("value").rows())
        return cls(medians=medians.to_dict(as_series=False), churn_rates=rates, churn_rate=float(is_churn.mean()))
