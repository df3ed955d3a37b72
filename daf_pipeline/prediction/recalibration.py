"""A week adds little to a long history. Then a due training keeps the trees, and only follows the churn rate."""

from datetime import timedelta

from daf_pipeline.engine.renderer import Slice
from daf_pipeline.engine.versions import Version
from daf_pipeline.engine.workspace import Workspace
from daf_pipeline.models.linear import calibration
from daf_pipeline.models.metrics import auc
from daf_pipeline.models.scorer import Scorer
from daf_pipeline.prediction.dataset import sample_labels
from daf_pipeline.prediction.features import Features, inputs_of
from daf_pipeline.prediction.registry import load_scorer
from daf_pipeline.prediction.targets import Target
from daf_pipeline.prediction.validation import MOST_TRIAL_ROWS, first_of_latest_days
from daf_pipeline.sql import literal

TRAININGS_PER_FIT = 6
MOST_GROWTH = 0.1
MOST_RATE_GAP = 0.05


def recalibrated(work: Workspace, target: Target, standing: Version, features: Features) -> Scorer | None:
    """The standing scorer with a new intercept. `None` if new trees are due."""
    if not _may_keep_trees(work, target, standing):
        return None
    labels = sample_labels(work, target, standing["validation_from"], MOST_TRIAL_ROWS)
    if labels.is_empty():
        return None
    latest = labels.filter(labels["score_date"] >= first_of_latest_days(labels["score_date"], labels.height))
    scorer = load_scorer(work, standing["model_version"], target)
    rows = inputs_of(work, target, standing["model_version"], scorer, features.add_to(work, target, latest))

    is_churn, probability = rows["is_churn"].to_numpy(), scorer.predict(rows)
    beats_baseline = (auc(is_churn, probability) or 0) > (auc(is_churn, rows[target.recency].to_numpy()) or 0)
    if not beats_baseline or abs(probability.mean() - is_churn.mean()) > MOST_RATE_GAP:
        return None  # The game has changed.
    _, scorer.intercept = calibration(scorer.log_odds(rows), is_churn, scorer.slope)
    return scorer


def _may_keep_trees(work: Workspace, target: Target, standing: Version) -> bool:
    plan = work.plan
    is_asked_for = plan.request.retrain or plan.request.full_refresh or plan.previous_watermark == plan.watermark
    if is_asked_for or standing["kind"] != "lightgbm" or standing["definition"] != target.definition(work):
        return False
    if (plan.watermark - standing["fitted_as_of"]).days >= TRAININGS_PER_FIT * work.settings.retrain_days:
        return False
    wait = timedelta(target.days + work.settings.label_delay_days)
    return bool(
        work.value(
            f"""select sum(player_count) <= {1 + MOST_GROWTH}
                * sum(player_count) filter (play_date <= {literal(standing["fitted_as_of"] - wait)})
            from ({work.select("feed_days", Slice(last=plan.watermark - wait))})"""
        )
    )
