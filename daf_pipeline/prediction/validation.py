"""Forward validation: fit on earlier days, leave a label window's gap, and judge on the latest labelled days."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from functools import partial

import polars as pl

from daf_pipeline.engine.workspace import Workspace
from daf_pipeline.models.difficulty import DifficultyModel, fit_difficulty, ppd_edges
from daf_pipeline.models.metrics import auc, quality
from daf_pipeline.models.scorer import FEWEST_PER_OUTCOME, Floats, Scorer, fit_recency, fit_trees, held_out_players
from daf_pipeline.prediction.dataset import KEY, first_rows, with_covariates, with_ddi
from daf_pipeline.prediction.features import GROUPS, usable_features
from daf_pipeline.prediction.targets import Target

VALIDATION_ROWS = 10_000
MOST_TRIAL_ROWS = 20_000  # The trials only compare and choose, so a sample does.
FEWEST_VALIDATION_ROWS = 10  # Of each outcome.

_tenure = pl.when("has_known_tenure").then("tenure_day")
_silence = (pl.col("score_date") - pl.col("last_play_date")).dt.total_days()
SEGMENTS = {
    "all": pl.col("is_churn").is_not_null(),
    "tenure 0-6": _tenure < 7,
    "tenure 7-29": _tenure.is_between(7, 29),
    "tenure 30+": _tenure >= 30,
    "tenure unknown": _tenure.is_null(),
    "played that day": _silence == 0,
    "silent 1-2 days": _silence.is_between(1, 2),
    "silent 3+ days": _silence >= 3,
    "payer": pl.col("first_purchase_interval_days").is_not_null(),
    "non-payer": pl.col("purchase_count").is_not_null() & pl.col("first_purchase_interval_days").is_null(),
}


def segments_of(rows: pl.DataFrame) -> dict[str, pl.Series]:
    """Marks the members of each segment that the rows can tell and have."""
    known = {name: it for name, it in SEGMENTS.items() if set(it.meta.root_names()) <= set(rows.columns)}
    return {it.name: it for it in rows.select(**known).fill_null(False) if it.any()}


class Validation:
    """Everything that is fitted here, bins and D-Cox-Time included, sees the earlier days only."""

    def __init__(self, target: Target, labels: pl.DataFrame) -> None:
        self._target = target
        self.first_day = first_of_latest_days(labels["score_date"], labels.height // 4) if labels.height else None
        first_day = self.first_day or date.max
        self._is_earlier = pl.col("score_date") < first_day - timedelta(target.days if target.is_daily else 0)
        self._is_latest = pl.col("score_date") >= first_day
        outcomes = labels.filter(self._is_latest)["is_churn"]
        self.is_possible = (
            has_both_outcomes(labels.filter(self._is_earlier))
            and min(outcomes.sum(), (~outcomes).sum()) >= FEWEST_VALIDATION_ROWS
        )
        self.difficulty: DifficultyModel | None = None
        self.rows = pl.DataFrame()  # The latest labelled days.
        self.trial: Scorer | None = None  # LightGBM on all features. None with too little data.
        self.trial_row_count = 0
        self.aucs: dict[str, float | None] = {}  # By predictor.
        self.evaluations: list[dict[str, object]] = []
        self._trial_group = ""

    @property
    def trial_auc(self) -> float | None:
        return self.aucs.get(self._trial_group)

    @property
    def winner(self) -> str:
        """The predictor that is to give the scores."""
        return self._trial_group if (self.trial_auc or 0) > (self.aucs.get("recency") or 0) else "recency"

    def fit_difficulty(self, work: Workspace, active_days: pl.DataFrame) -> None:
        if self.is_possible and (earlier := active_days.filter(self._is_earlier)).height:
            edges = ppd_edges(earlier, work.settings.ppd_bins)
            self.difficulty = fit_difficulty(earlier, edges, work.settings.tenure_days)

    def compare_predictors(self, work: Workspace, rows: pl.DataFrame) -> None:
        """Judges the baseline and LightGBM. For the main target also D-Cox-Time, and fewer groups of features."""
        if rows.is_empty():
            return
        target = self._target
        self.rows = first_rows(rows, self._is_latest, MOST_TRIAL_ROWS)
        earlier = rows.select("score_date", "is_churn", target.recency).filter(self._is_earlier)
        baseline = fit_recency(earlier, earlier["is_churn"].to_numpy(), target.eligible_days, target.recency)
        self._judge("recency", self.rows, baseline.predict(self.rows))
        if not self.is_possible:
            return
        # A rare outcome keeps enough of its rows.
        enough = max(earlier.select(pl.arg_where(pl.col("is_churn") == it).head(300).max()).item() for it in (0, 1))
        earlier = first_rows(rows, self._is_earlier, max(MOST_TRIAL_ROWS, enough + 1))
        if self.difficulty:
            if (active := with_covariates(work, self.rows)).height:
                judged = self.rows.join(active, on=KEY, how="semi", maintain_order="left")
                self._judge("dcox", judged, self.difficulty.predict(active))
            both = with_ddi(work, pl.concat([earlier, self.rows]), self.difficulty)
            earlier, self.rows = both.filter(self._is_earlier), both.filter(self._is_latest)

        groups = [group for group in GROUPS if usable_features(work, target, earlier, group)]
        is_churn, is_held_out = earlier["is_churn"].to_numpy(), held_out_players(earlier)
        self.trial_row_count, self._trial_group = int((~is_held_out).sum()), "+".join(groups)
        fit = partial(fit_trees, earlier, is_churn, stop=is_held_out, are_new=not target.is_daily)
        counts = range(1 if target.is_main else max(len(groups), 1), len(groups) + 1)
        with ThreadPoolExecutor(2) as pool:  # A fit this small cannot keep two cores busy.
            trials = pool.map(fit, [usable_features(work, target, earlier, *groups[:count]) for count in counts])
            for count, self.trial in zip(counts, trials, strict=True):
                self._judge("+".join(groups[:count]), self.rows, self.trial.predict(self.rows))

    def _judge(self, group: str, rows: pl.DataFrame, probability: Floats) -> None:
        is_churn = rows["is_churn"].to_numpy()
        self.aucs[group] = auc(is_churn, probability)
        for segment, members in segments_of(rows).items() if self._target.is_main else ():
            mask = members.to_numpy()
            self.evaluations += [
                {"feature_group": group, "segment": segment, "metric": name, "value": value, "row_count": mask.sum()}
                for name, value in quality(is_churn[mask], probability[mask]).items()
            ]


def first_of_latest_days(days: pl.Series, most_rows: int) -> date:
    """The last week, or as many more days as a steady figure needs."""
    ordered = days.sort(descending=True)
    in_last_week = int((ordered > ordered[0] - timedelta(7)).sum())
    first: date = ordered[max(min(max(in_last_week, VALIDATION_ROWS), most_rows) - 1, 0)]
    return first


def has_both_outcomes(labels: pl.DataFrame) -> bool:
    players = labels.group_by("is_churn").agg(pl.n_unique("player_id"))["player_id"].to_list()
    return len(players) == 2 and min(players) >= FEWEST_PER_OUTCOME
