"""Trains a version of any target's model. The main target's has two parts before it: the PPD bins and D-Cox-Time.

Each step stores its part under the version's number, and fits any earlier part that is missing.
"""

import json
from datetime import timedelta
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from daf_pipeline.engine.renderer import Slice
from daf_pipeline.engine.versions import Version
from daf_pipeline.engine.workspace import Workspace
from daf_pipeline.models.difficulty import bin_rows, fit_difficulty, ppd_edges
from daf_pipeline.models.grades import graded
from daf_pipeline.models.linear import calibration
from daf_pipeline.models.metrics import auc_gain, bin_shares
from daf_pipeline.models.peers import Peers
from daf_pipeline.models.scorer import (
    FEWEST_PER_OUTCOME,
    Floats,
    Scorer,
    fit_recency,
    fit_trees,
    matrix,
    tree_count,
)
from daf_pipeline.prediction.dataset import (
    YEAR,
    days_of,
    first_rows,
    sample_active_days,
    sample_labels,
    silent_days,
    with_ddi,
)
from daf_pipeline.prediction.features import GROUPS, Features, inputs_of, usable_features
from daf_pipeline.prediction.log_features import with_chosen_log_features
from daf_pipeline.prediction.recalibration import recalibrated
from daf_pipeline.prediction.registry import load_scorer, registry_of, standing_model
from daf_pipeline.prediction.targets import Target, main_target
from daf_pipeline.prediction.validation import MOST_TRIAL_ROWS, Validation, has_both_outcomes

# A candidate is refused if its AUC is lower by this many standard errors, and by at least this much.
REFUSAL_DEVIATIONS, REFUSAL_AUC_LOSS = 2.0, 0.005
FEWEST_ROWS_FOR_RATES = 100
SMALL_GAME_DAILY_PLAYERS = 500
SEASON = "game_day_of_year"
DRIFT_FEATURES = [
    "days_since_last_play",
    "last_day_play_count",
    "last_day_session_count",
    "last_day_win_rate",
    "last_day_score_ratio",
]
ONLY_RANKS = "Too little labelled data for a churn rate. The scores only rank players, by their {}."
TOO_LITTLE_DATA = (
    f"Too little labelled data for LightGBM, which needs {FEWEST_PER_OUTCOME} players of each outcome and later "
    "days to validate on. The scores are the churn rates by {}."
)


class Training:
    def __init__(self, work: Workspace, target: Target | None = None, features: Features | None = None) -> None:
        self._work, self._target, self._features = work, target or main_target(work.settings), features or Features()
        self._models, self._artifacts = registry_of(self._target)
        self._standing = standing_model(work, target=self._target)
        self.version = self._models.next_number(work)

    def using(self, work: Workspace) -> Self:
        """Each step has a workspace of its own."""
        self._work = work
        return self

    @cached_property
    def _recalibrated(self) -> Scorer | None:
        return recalibrated(self._work, self._target, self._standing, self._features) if self._standing else None

    @cached_property
    def _labels(self) -> pl.DataFrame:
        return sample_labels(self._work, self._target)

    @cached_property
    def _active_days(self) -> pl.DataFrame:
        return sample_active_days(self._work, self._target)

    @cached_property
    def _validation(self) -> Validation:
        validation = Validation(self._target, self._labels)
        if self._target.is_main:
            validation.fit_difficulty(self._work, self._active_days)
        return validation

    @property
    def _smoothing(self) -> float | None:
        """D-Cox-Time's, as chosen on the earlier days."""
        return self._validation.difficulty.cox.smoothing_ if self._validation.difficulty else None

    def fit_bins(self) -> None:
        if self._recalibrated:
            self._store("ppd_bins", self._copied("ppd_bins"))
        else:
            self._store("ppd_bins", bin_rows(ppd_edges(self._active_days, self._work.settings.ppd_bins), self.version))
        self._store("ddi_coefficients", pl.DataFrame())

    def fit_d_cox_time(self) -> None:
        if self._stored("ppd_bins").is_empty():
            self.fit_bins()
        if self._recalibrated:
            self._store("ddi_coefficients", self._copied("ddi_coefficients"))
        elif (bins := self._stored("ppd_bins").sort("ppd_bin")).height:
            edges = np.append(bins["lower_edge"], np.inf)
            fitted = fit_difficulty(self._active_days, edges, self._work.settings.tenure_days, self._smoothing)
            self._store("ddi_coefficients", fitted.coefficients(self.version))

    def fit_scorer(self) -> None:
        """Validates forward, refits the better predictor on all labelled days, and promotes it or not."""
        work, target = self._work, self._target
        if target.is_main and self._stored("ddi_coefficients").is_empty():
            self.fit_d_cox_time()
        if self._recalibrated and self._standing:
            kept = {name: it for name, it in self._standing.items() if name not in ("model_version", "trained_as_of")}
            evaluations = self._copied("model_evaluations") if target.is_main else pl.DataFrame()
            self._register(self._recalibrated, kept, evaluations, self._copied(self._artifacts).row(0, named=True))
        elif target.is_daily or has_both_outcomes(self._labels):  # A new player is scored once, so they wait.
            self._fit_anew(work, target, self._validation)

    def _fit_anew(self, work: Workspace, target: Target, validation: Validation) -> None:
        rows = self._features.add_to(work, target, self._labels)
        if target.is_daily and validation.is_possible:
            rows = with_chosen_log_features(target.asked_in(work), rows)
        validation.compare_predictors(work, rows)
        refusal = self._refusal(rows)
        if target.is_main and validation.winner != "recency" and self._stored("ddi_coefficients").height:
            rows = with_ddi(work, rows, self.version)
        scorer = self._refit(rows, is_final=True)
        self._calibrate(scorer, rows)
        if target.is_main:
            scorer.peers = Peers.of(rows, rows["is_churn"].to_numpy(), scorer.features, scorer.categories)

        has_rates = rows.height >= FEWEST_ROWS_FOR_RATES or not target.is_daily
        model = {
            "target": target.name,
            "kind": scorer.kind,
            "churn_days": target.days,
            "observation_days": None if target.is_daily else target.eligible_days,
            "is_promoted": refusal is None,
            "note": refusal or (self._why_baseline(has_rates) if scorer.kind == "recency" else None),
            "labels_through": days_of(rows)[1],
            "training_row_count": rows.height,
            "validation_from": validation.first_day,
            "definition": target.definition(work),
            "label": target.label_key(work),
            "has_rates": has_rates,
            "fitted_as_of": work.plan.watermark,
            "validation_auc": validation.trial_auc,
            "baseline_auc": validation.aucs.get("recency"),
        }
        evaluations = [
            row | {"model_version": self.version, "is_scorer": row["feature_group"] == validation.winner}
            for row in validation.evaluations
        ]
        deciles = _deciles(validation.rows) if target.is_main and validation.trial else "{}"
        self._register(scorer, model, pl.DataFrame(evaluations, infer_schema_length=None), {"feature_deciles": deciles})

    def _why_baseline(self, has_rates: bool) -> str:
        if (trial_auc := self._validation.trial_auc) is None:
            return (TOO_LITTLE_DATA if has_rates else ONLY_RANKS).format(self._target.recency_words)
        return (
            f"LightGBM's validation AUC of {trial_auc:.3f} did not beat the recency baseline's "
            f"{self._validation.aucs['recency']:.3f}. The scores are the churn rates by {self._target.recency_words}."
        )

    def _register(self, scorer: Scorer, model: Version, evaluations: pl.DataFrame, artifact: Version) -> None:
        artifact = artifact | {"model_version": self.version, "scorer": scorer.model_dump_json()}
        if self._target.is_main:
            self._work.write("model_evaluations", evaluations, replacing=None)
        self._work.write(self._artifacts, pl.DataFrame([artifact]), replacing=None)
        self._models.add(self._work, model)

    def _stored(self, table: str, version: int | None = None) -> pl.DataFrame:
        return self._work.frame(f"{self._work.select(table)} and model_version = {version or self.version}")

    def _copied(self, table: str) -> pl.DataFrame:
        """The standing version's rows, as this one's."""
        assert self._standing
        return self._stored(table, self._standing["model_version"]).with_columns(model_version=self.version)

    def _store(self, table: str, rows: pl.DataFrame) -> None:
        """In place of what an earlier, unfinished training left under this number."""
        earlier = self._work.frame(f"{self._work.select(table)} and model_version < {self.version}")
        self._work.write(table, pl.concat([earlier, rows], how="diagonal_relaxed"))

    def _refit(self, rows: pl.DataFrame, is_final: bool = False) -> Scorer:
        """Only a final fit learns how long each silence lasted, which would give away the days that judge a trial."""
        is_churn, target, validation = rows["is_churn"].to_numpy(), self._target, self._validation
        if validation.trial is None or validation.winner == "recency":
            return fit_recency(rows, is_churn, target.eligible_days, target.recency)
        trees = tree_count(validation.trial, rows.height / validation.trial_row_count)
        grades = None
        if is_final and target.kind == "inactivity":
            grades = graded(is_churn, silent_days(self._work, target, rows).to_numpy(), target.days)
        features = usable_features(self._work, target, rows, *GROUPS)
        return fit_trees(rows, is_churn, features, trees, grades, self._is_small_game, are_new=not target.is_daily)

    @property
    def _is_small_game(self) -> bool:
        """It has few players to score, so it can afford a more thorough model."""
        month = self._work.select("feed_days", Slice(self._work.plan.watermark - timedelta(28)))
        return bool(self._work.value(f"select avg(player_count) <= {SMALL_GAME_DAILY_PLAYERS} from ({month})"))

    def _calibrate(self, scorer: Scorer, rows: pl.DataFrame) -> None:
        """The slope comes from predictions out of sample. The intercept then matches the latest days' churn rate.

        A model that knows the state of the game follows the seasons itself, and is matched over a whole year.
        """
        validation, slope = self._validation, 1.0
        if validation.trial is None:
            return
        if scorer.kind == "lightgbm":
            slope, _ = calibration(validation.trial.log_odds(validation.rows), validation.rows["is_churn"].to_numpy())
            slope *= scorer.slope  # The fit's own, from grades to labels.
        first = self._work.plan.watermark - YEAR if SEASON in scorer.features else validation.first_day
        is_latest = (pl.col("score_date") >= first) | (pl.col("score_date") >= validation.first_day)
        latest = first_rows(rows, is_latest, MOST_TRIAL_ROWS)
        scorer.slope, scorer.intercept = calibration(scorer.log_odds(latest), latest["is_churn"].to_numpy(), slope)

    def _refusal(self, rows: pl.DataFrame) -> str | None:
        """Why the standing model stays, if it does. The two meet on the latest labelled days that neither saw."""
        work, target, validation, standing = self._work, self._target, self._validation, self._standing
        if standing is None or standing["definition"] != target.definition(work) or standing["kind"] == "recency":
            return None
        version = standing["model_version"]
        if validation.trial is None or validation.first_day is None:
            return f"There was too little recent data to replace model {version}."
        seen = pl.col("score_date") <= max(standing["labels_through"], validation.first_day - timedelta(1))
        unseen = validation.rows.filter(~seen)
        if unseen["is_churn"].n_unique() < 2:
            return None
        scorer = load_scorer(work, version, target)
        old = scorer.predict(inputs_of(work, target, version, scorer, unseen))
        if validation.winner != "recency" and not _shortfall(unseen, validation.trial.predict(unseen), old):
            return None

        # The trial saw a sample and stopped a label window short, so only a full fit may lose.
        earlier = rows.filter(seen)
        if validation.difficulty and len(edges := ppd_edges(self._active_days.filter(seen), work.settings.ppd_bins)):
            fitted = fit_difficulty(self._active_days.filter(seen), edges, work.settings.tenure_days, self._smoothing)
            earlier, unseen = with_ddi(work, earlier, fitted), with_ddi(work, unseen, fitted)
        shortfall = _shortfall(unseen, self._refit(earlier).predict(unseen), old)
        return shortfall and f"Its AUC was {shortfall} below that of model {version}, which stays."


def _shortfall(rows: pl.DataFrame, new: Floats, old: Floats) -> str | None:
    """By how much the new probabilities rank worse than the old, if that is beyond noise."""
    gain, error = auc_gain(rows["is_churn"].to_numpy(), new, old, rows["player_id"].rank("dense").to_numpy())
    is_worse = gain < -max(REFUSAL_DEVIATIONS * error, REFUSAL_AUC_LOSS)
    return f"{-gain:.3f} (standard error {error:.3f})" if is_worse else None


def _deciles(rows: pl.DataFrame) -> str:
    """By feature: the decile edges, and the share of rows between them."""
    profile = {}
    for name, values in zip(DRIFT_FEATURES, matrix(rows, DRIFT_FEATURES).T.astype(float), strict=True):
        if not np.isnan(values).all():
            edges = np.unique(np.nanquantile(values, np.linspace(0.1, 0.9, 9))).tolist()
            profile[name] = {"edges": edges, "shares": bin_shares(edges, values)}
    return json.dumps(profile)
