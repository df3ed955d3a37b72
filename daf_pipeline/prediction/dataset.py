"""Labelled rows for training and studies, from the same SQL that the nightly scores use."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from daf_pipeline.engine.renderer import Slice
from daf_pipeline.engine.workspace import Workspace
from daf_pipeline.models.difficulty import COVARIATES, DifficultyModel, bin_rows
from daf_pipeline.prediction.targets import Target

# Further years teach more than further rows of the same days.
ROWS_PER_YEAR, MOST_TRAINING_ROWS = 150_000, 400_000
YEAR = timedelta(365)
HALF_LIFE_DAYS = 730
ROWS_AT_A_TIME = 250_000  # The features of so many fit in memory.
KEY = ["player_id", "score_date"]


def labels_of(work: Workspace, target: Target, days: Slice) -> str:
    """A select of a target's labels on these days, each with its `score_date`."""
    day = work.catalog[target.labels].date
    return f"select * exclude ({day}), {day} as score_date from ({target.asked_in(work).select(target.labels, days)})"


def sample_labels(
    work: Workspace, target: Target, first: date | None = None, most_rows: int | None = None, where: str = "true"
) -> pl.DataFrame:
    """Trusted labels, drawn without regard to the outcome. Any head of the sample is a smaller sample.

    Where they are too many, a row two years older has half the chance. A row's place does not depend on the watermark.
    """
    days = Slice(first or _first_useful_day(work), work.plan.watermark)
    years = (work.plan.watermark - (days.first or work.plan.facts.log_start)) // YEAR
    most_rows = most_rows or min(ROWS_PER_YEAR * max(years, 1), MOST_TRAINING_ROWS)
    age = "(date '2000-01-01' - score_date)"
    return work.frame(
        f"""
        select player_id, score_date, is_churn from ({labels_of(work, target, days)}) where is_trusted and {where}
        order by log2(hash(player_id, score_date)::double + 1) + {age} / {HALF_LIFE_DAYS}, player_id, score_date
        limit {most_rows}"""
    )


def silent_days(work: Workspace, target: Target, rows: pl.DataFrame) -> pl.Series:
    """How long each row's player then stayed away. Infinite if they are not back by the watermark."""
    wanted = work.keep("wanted_days", rows.select(KEY))
    theirs = Slice(days_of(rows)[0], work.plan.watermark, "select player_id from wanted_days")
    found = work.frame(
        f"""select player_id, score_date, (next_play_date - score_date - 1)::double as days
        from ({target.asked_in(work).select(target.eligible, theirs)})
        semi join ({wanted}) using (player_id, score_date)"""
    )
    return rows.select(KEY).join(found, on=KEY, how="left", maintain_order="left")["days"].fill_null(np.inf)


def sample_active_days(work: Workspace, target: Target) -> pl.DataFrame:
    """What D-Cox-Time is fitted on: the last year's labelled days of play, with their covariates."""
    labels = sample_labels(work, target, work.plan.watermark - YEAR, where="days_since_last_play = 0")
    return with_covariates(work, labels)


def _first_useful_day(work: Workspace) -> date | None:
    """All history, except that a large game fills the sample from its last year or more."""
    enough: date | None = work.value(
        f"""select max(play_date) from (
            select play_date from ({work.select("feed_days", Slice(last=work.plan.watermark))})
            qualify sum(player_count) over (order by play_date desc) >= {MOST_TRAINING_ROWS}
        )"""
    )
    return enough and min(enough, work.plan.watermark - YEAR)


def days_of(rows: pl.DataFrame) -> tuple[date | None, date | None]:
    first, last = rows.select(first=pl.min("score_date"), last=pl.max("score_date")).row(0)
    return first, last


def first_rows(rows: pl.DataFrame, condition: pl.Expr, count: int) -> pl.DataFrame:
    """As `filter` and then `head`, but without a copy of all the others."""
    return rows[rows.select(pl.arg_where(condition).head(count)).to_series()]


def with_features(work: Workspace, rows: pl.DataFrame, are_eligible: bool = False) -> pl.DataFrame:
    """Adds the basic and difficulty features, and the studio's own, to rows of `player_id` and `score_date`.

    If all the rows `are_eligible`, only the days that they need are read.
    """
    rows = _joined(work, rows, "pooled_features", {}, days=days_of(rows) if are_eligible else (None, None))
    return _joined(work, rows, "studio_features", {}) if work.catalog["studio_features"].features else rows


def with_ddi(work: Workspace, rows: pl.DataFrame, model: DifficultyModel | int) -> pl.DataFrame:
    """Adds the DDI features under a model that was just fitted, or under a stored version."""
    if isinstance(model, int):
        return _joined(work, rows, "ddi_features", {}, model)
    given = {
        "ppd_bins": work.keep("fitted_bins", bin_rows(model.edges, 0)),
        "ddi_coefficients": work.keep("fitted_coefficients", model.coefficients(0)),
    }
    return _joined(work, rows, "ddi_features", given)


def with_covariates(work: Workspace, rows: pl.DataFrame) -> pl.DataFrame:
    """Of these rows, the days played that no intervention touched, with what D-Cox-Time needs."""
    wanted = work.keep("wanted_days", rows.select("player_id", play_date="score_date"))
    # Of all players, as it takes several to show which level is the last.
    given = {"finished_players": work.keep("all_finished", work.select("finished_players"))}
    theirs = Slice(*days_of(rows), "select player_id from wanted_days")
    days = work.frame(
        f"""
        select player_id, play_date as score_date, tenure_day, has_known_tenure, ppd, {", ".join(COVARIATES)}
        from ({work.select("cox_days", theirs, given)}) semi join ({wanted}) using (player_id, play_date)"""
    )
    return rows.select(*KEY, "is_churn").join(days, on=KEY, maintain_order="left")


def _joined(
    work: Workspace,
    rows: pl.DataFrame,
    name: str,
    given: dict[str, str],
    version: int = 0,
    days: tuple[date | None, date | None] = (None, None),
) -> pl.DataFrame:
    keys = work.keep("keys", rows.select(KEY).with_columns(model_version=version))
    theirs, parts = Slice(*days, "select player_id from wanted_keys"), []
    for part in range(part_count := rows.height // (ROWS_AT_A_TIME + 1) + 1):
        # As a table, since DuckDB takes a frame for one row and then joins the wrong way round.
        wanted = work.keep("wanted_keys", f"{keys} where hash(player_id) % {part_count} = {part}")
        parts.append(work.frame(work.sql.compute(name, theirs, {"feature_days": wanted, **given})))
    # A payer whose subscription renews may not have been there at all. Their features are unknown.
    return with_columns_of(rows, pl.concat(parts).cast({pl.Decimal: pl.Float64, pl.Int128: pl.Int64}))


def with_columns_of(rows: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """Adds or replaces columns by `KEY`, with null where a row was not found."""
    return rows.with_columns(rows.select(KEY).join(found, on=KEY, how="left", maintain_order="left"))
