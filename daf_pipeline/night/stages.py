"""What a run does for each table. Heavy libraries load only in the stages that use them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from daf_pipeline.engine.building import build
from daf_pipeline.engine.catalog import Catalog, Declaration
from daf_pipeline.engine.workspace import Workspace
from daf_pipeline.night.figures import Figures, model_figures, realised_figures
from daf_pipeline.prediction.registry import MODELS, assign_days, needs_training, newly_scored_days
from daf_pipeline.quality import studio_models
from daf_pipeline.quality.monitoring import update_realised_quality
from daf_pipeline.quality.shifts import update_churn_shifts, update_segment_churn

if TYPE_CHECKING:
    from daf_pipeline.prediction.training import Training

# These are built before it is known which model scores, and again if it turns out to be another.
BUILT_FOR_A_MODEL = ("ddi_features", "churn_features")


@dataclass
class Night:
    """What the stages of one run share."""

    is_whole: bool
    file_count: int | None = None  # The source files that it read.
    training: "Training | None" = None


@dataclass(frozen=True)
class Stage:
    tables: tuple[str, ...]  # What it writes. Its figures are shown on the first.
    run: Callable[[Night, Workspace], Figures | None]

    @property
    def finished_tables(self) -> list[str]:
        """Those that are ready for their checks after it."""
        if "churn_scores" in self.tables:
            return [*self.tables, *BUILT_FOR_A_MODEL]
        return [name for name in self.tables if name not in BUILT_FOR_A_MODEL]


def stage_of(catalog: Catalog, name: str) -> Stage | None:
    """None for a table that ingest, planning, the checks or a command writes, and for an inlined query."""
    table = catalog[name]
    if table.is_studios:
        return Stage((name,), partial(_studio_model, table))
    if name in PYTHON_STAGES:
        return PYTHON_STAGES[name]
    if table.is_built_from_sql:
        return Stage((name,), partial(_sql_model, name))
    return None


def _sql_model(name: str, night: Night, work: Workspace) -> None:
    build(name, work)


def _studio_model(table: Declaration, night: Night, work: Workspace) -> None:
    with studio_models.blamed_on(table):
        studio_models.require_declared_columns(work, table)
        if table.is_stored:
            build(table.name, work)
        if table.features:
            studio_models.require_one_row_a_day(work, table)
            if work.plan.is_training_overdue or needs_training(work):
                studio_models.require_no_look_ahead(work, table)


def _training(night: Night, work: Workspace) -> "Training | None":
    if night.training is None and needs_training(work):
        from daf_pipeline.prediction.training import Training

        night.training = Training(work)
    return night.training and night.training.using(work)


def _ppd_bins(night: Night, work: Workspace) -> Figures:
    if training := _training(night, work):
        training.fit_bins()
    return _fitted(night)


def _d_cox_time(night: Night, work: Workspace) -> Figures:
    if training := _training(night, work):
        training.fit_d_cox_time()
    return _fitted(night)


def _fitted(night: Night) -> Figures:
    kept = "Not this time: the model in use keeps its own."
    return {"fitted": f"For model version {night.training.version}." if night.training else kept}


def _ddi_features(night: Night, work: Workspace) -> None:
    if night.is_whole:
        assign_days(work, candidate=MODELS.next_number(work) if needs_training(work) else None)
    build("ddi_features", work)


def _churn_model(night: Night, work: Workspace) -> Figures:
    if training := _training(night, work):
        training.fit_scorer()
        night.training = None
    return model_figures(work, was_trained=training is not None)


def _churn_scores(night: Night, work: Workspace) -> None:
    from daf_pipeline.prediction.scoring import stage_scores

    if assign_days(work):  # The new version was refused, or one was trained by hand since.
        for name in BUILT_FOR_A_MODEL:
            build(name, work)
    days, workers = newly_scored_days(work), work.project.workers
    work.commit("churn_scores", workers.score(work) if workers and days else stage_scores(work, days), days)


def _realised_quality(night: Night, work: Workspace) -> Figures:
    update_realised_quality(work)
    return realised_figures(work)


def _target_models(night: Night, work: Workspace) -> Figures:
    from daf_pipeline.prediction.further_targets import update_models

    return {"due for training": ", ".join(update_models(work)) or "None."}


def _target_scores(night: Night, work: Workspace) -> None:
    from daf_pipeline.prediction.further_targets import update_scores

    update_scores(work)


def _new_player_scores(night: Night, work: Workspace) -> Figures:
    from daf_pipeline.prediction.new_players import update_scores

    return {"newly scored": update_scores(work)}


def _level_hotspots(night: Night, work: Workspace) -> Figures:
    from daf_pipeline.insights.hotspots import level_hotspots

    work.write("level_hotspots", levels := level_hotspots(work))
    return {"flagged levels": int((levels["verdict"] != "fine").sum())}


def _retention(night: Night, work: Workspace) -> None:
    from daf_pipeline.insights.retention import retention

    for name, rows in zip(("retention_rates", "retention_curves"), retention(work), strict=True):
        work.write(name, rows)


def _evidence(night: Night, work: Workspace) -> None:
    from daf_pipeline.insights.evidence import calibration_bins, example_flow

    work.write("calibration_bins", calibration_bins(work))
    work.write("example_flow", example_flow(work))


def _policies(night: Night, work: Workspace) -> dict[str, Any]:
    from daf_pipeline.intervention.registry import update_policy

    return update_policy(work)


def _experiment(night: Night, work: Workspace) -> None:
    import polars as pl

    if experiment := work.settings.experiment:
        from daf_pipeline.experiments.experiment import enrolled_players, experiment_readout

        work.write("experiment_players", enrolled_players(work, experiment))
        rows = experiment_readout(work, experiment, work.select("experiment_players"))
        work.write("experiment_readout", pl.DataFrame(rows, infer_schema_length=None))
    elif work.store.table("experiment_readout").snapshot.rows:
        work.write("experiment_players", pl.DataFrame())
        work.write("experiment_readout", pl.DataFrame())


def _campaigns(night: Night, work: Workspace) -> None:
    recorded = ("audience_members", "campaign_members", "campaign_readout")
    if work.settings.campaigns or any(work.store.table(name).snapshot.rows for name in recorded):
        from daf_pipeline.experiments.audiences import record_sends
        from daf_pipeline.experiments.campaigns import update_readouts

        if night.is_whole:
            record_sends(work)
        update_readouts(work)


PYTHON_STAGES = {
    table: stage
    for stage in [
        Stage(("ppd_bins",), _ppd_bins),
        Stage(("ddi_coefficients",), _d_cox_time),
        Stage(("ddi_features",), _ddi_features),
        Stage(("models", "model_artifacts", "model_evaluations"), _churn_model),
        Stage(("churn_scores",), _churn_scores),
        Stage(("realised_quality",), _realised_quality),
        Stage(("target_models", "target_artifacts"), _target_models),
        Stage(("target_scores",), _target_scores),
        Stage(("new_player_scores",), _new_player_scores),
        Stage(("segment_churn",), lambda night, work: update_segment_churn(work)),
        Stage(("churn_shifts",), lambda night, work: update_churn_shifts(work)),
        Stage(("level_hotspots",), _level_hotspots),
        Stage(("retention_rates", "retention_curves"), _retention),
        Stage(("calibration_bins", "example_flow"), _evidence),
        Stage(("policies",), _policies),
        Stage(("experiment_readout", "experiment_players"), _experiment),
        Stage(("campaign_sends", "campaign_members", "campaign_readout"), _campaigns),
    ]
    for table in stage.tables
}
