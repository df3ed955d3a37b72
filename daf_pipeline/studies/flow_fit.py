"""How well a straight line explains a player's effort by the levels' challenge (Li et al., section 5.1)."""

import polars as pl

from daf_pipeline.studies.results import Result

NEIGHBOURS = 5
FEWEST_LEVELS = 4 * NEIGHBOURS  # With fewer, smoothing leaves little but the mean.


def flow_fit(clears: pl.DataFrame) -> Result:
    """The R² of each player's own least-squares line, from rows of player, level, challenge and effort."""
    table = _fit_quality(clears)
    note = (
        f"Over players with {FEWEST_LEVELS} clears or more. Smoothing averages effort over {NEIGHBOURS} "
        "levels on either side by challenge, which removes noise that a forecast still has to face."
    )
    shown = table.rename(
        {"effort": "Effort", "player_count": "Players", "mean_r2": "Mean R²", "median_r2": "Median R²"}
    )
    return Result("flow", "The fit of the difficulty flow", table, note, shown)


def _fit_quality(clears: pl.DataFrame) -> pl.DataFrame:
    effort = pl.col("effort").cast(pl.Float64)
    smoothed = effort.rolling_mean(2 * NEIGHBOURS + 1, min_samples=1, center=True)
    fits = (
        clears.sort(pl.col("challenge").round(9), "level_id")
        .group_by("player_id")
        .agg(pl.len(), raw=pl.corr("challenge", effort) ** 2, smoothed=pl.corr("challenge", smoothed) ** 2)
        .filter(pl.col("len") >= FEWEST_LEVELS, pl.col("raw").is_finite(), pl.col("smoothed").is_finite())
    )
    return pl.DataFrame(
        {
            "effort": name,
            "player_count": fits.height,
            "mean_r2": fits[name].mean(),
            "median_r2": fits[name].median(),
        }
        for name in ("raw", "smoothed")
    )
