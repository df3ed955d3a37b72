"""The figures that a run shows on its assets. Dagster plots each number over the nights."""

from typing import Any

from daf_pipeline.engine.building import dirty_cohorts, planned_slices
from daf_pipeline.engine.renderer import Slice
from daf_pipeline.engine.workspace import Workspace
from daf_pipeline.prediction.registry import MODELS, model_in_use
from daf_pipeline.quality.monitoring import RECENT_DAYS

Figures = dict[str, Any]


def model_figures(work: Workspace, was_trained: bool) -> Figures:
    model = model_in_use(work)
    assert model
    version = model["model_version"]
    auc, baseline = work.connection.sql(
        f"""select max(value) filter (is_scorer), max(value) filter (feature_group = 'recency')
        from ({work.select("model_evaluations")})
        where model_version = {version} and segment = 'all' and metric = 'auc'"""
    ).fetchall()[0]
    newest = MODELS.standing(work) or model
    refused = "" if newest["is_promoted"] else f" It is not in use. {newest['note']}"
    return {
        "in use": f"Version {version} ({model['kind']}), trained as of {model['trained_as_of']}.",
        "this run": f"Trained version {newest['model_version']}.{refused}" if was_trained else "No training was due.",
        "model version": version,
        "age in days": (work.plan.watermark - model["trained_as_of"]).days,
        "validation AUC": auc,
        "validation AUC of the baseline": baseline,
    }


def realised_figures(work: Workspace) -> Figures:
    recent = f"{work.select('realised_quality')} and auc is not null order by score_date desc limit {RECENT_DAYS}"
    auc, baseline = work.connection.sql(f"select avg(auc), avg(baseline_auc) from ({recent})").fetchall()[0]
    return {"AUC": auc, "AUC of the baseline": baseline}


def cohort_figures(work: Workspace) -> dict[str, Figures]:
    """By cohort, in order of time."""
    tonight = work.select("churn_scores", Slice(work.plan.watermark, work.plan.watermark))
    rows = work.frame(
        f"""select cohorts.cohort, count(*) as players, count(churn_probability) as "players scored",
            avg(churn_probability) filter (has_rates) as "mean churn probability"
        from ({work.select("player_cohorts")}) as cohorts left join ({tonight}) using (player_id)
        left join ({work.select("scoring_models")}) using (model_version)
        group by all order by all"""
    )
    return {row.pop("cohort"): row for row in rows.to_dicts()}


def changed_cohorts(work: Workspace) -> list[str]:
    return work.plan.cohorts or dirty_cohorts(work, planned_slices("daily_covariates", work))
