"""Scores the days that a run was given, each with its own model."""

from collections.abc import Sequence

import polars as pl

from daf_pipeline.churn.registry import load_scorer
from daf_pipeline.errors import DafError
from daf_pipeline.models.scorer import Scorer
from daf_pipeline.warehouse.renderer import Slice
from daf_pipeline.warehouse.table import Snapshot
from daf_pipeline.warehouse.workspace import Workspace

ROWS_AT_A_TIME = 250_000


def stage_scores(work: Workspace, slices: Sequence[Slice]) -> list[Snapshot]:
    staged = [work.stage("churn_scores", pl.DataFrame())]
    for rows in slices:
        features = work.select("churn_features", rows)
        for version, count in work.frame(
            f"select model_version, count(*) from ({features}) group by all"
        ).iter_rows():
            scorer = load_scorer(work, version)
            part_count = count // ROWS_AT_A_TIME + 1
            for part in range(part_count):
                wanted = f"model_version = {version} and hash(player_id) % {part_count} = {part}"
                scores = _scores(work, scorer, work.frame(f"select * from ({features}) where {wanted}"))
                staged.append(work.stage("churn_scores", scores))
    return staged


def _scores(work: Workspace, scorer: Scorer, features: pl.DataFrame) -> pl.DataFrame:
    if lost := set(scorer.features) - set(features.columns):
        raise DafError(
            f"The model needs the feature `{lost.pop()}`, which is gone. Unpin it and run with --retrain."
        )
    medium, high = work.settings.risk_band_edges
    probability = pl.col("churn_probability")
    band = (
        pl.when(probability >= high).then(pl.lit("high")).when(probability >= medium).then(pl.lit("medium"))
    )
    return (
        features.select("score_date", "player_id", "model_version", "cohort")
        .with_columns(churn_probability=pl.Series(scorer.predict(features)))
        .with_columns(risk_band=band.otherwise(pl.lit("low")))
    )
