"""Any target's features for rows of `player_id` and `score_date`. Targets and trainings share what was computed."""

from functools import partial

import polars as pl

from daf_pipeline.engine.catalog import feature_columns
from daf_pipeline.engine.renderer import Slice
from daf_pipeline.engine.workspace import Workspace
from daf_pipeline.models.scorer import RECENCY, Scorer
from daf_pipeline.prediction.dataset import KEY, days_of, with_columns_of, with_ddi, with_features
from daf_pipeline.prediction.log_features import parts_of, with_log_features
from daf_pipeline.prediction.targets import Target

GROUPS = ("basic", "difficulty", "ddi", "events")
# On a shorter history, trees would only learn the dates by the game's state.
GAME_PREFIX, LEAST_DAYS_FOR_GAME_STATE = "game_", 365


class Features:
    def __init__(self) -> None:
        self._known: dict[int, pl.DataFrame] = {}  # By the days that they are pooled over.

    def add_to(self, work: Workspace, target: Target, rows: pl.DataFrame, keep: bool = False) -> pl.DataFrame:
        """All but DDI, events and attributes, which depend on a model. `keep` holds them for later calls."""
        if not target.is_daily:
            return _with_first_days(work, target, rows)
        window = _window(work, target)
        compute = partial(with_features, work.varied(eligible_days=window), are_eligible=True)
        if (known := self._known.get(window)) is None:
            rows = rows.with_columns(known := compute(rows.select(KEY)))
        else:
            if (missing := rows.select(KEY).join(known, on=KEY, how="anti")).height:
                known = pl.concat([known, compute(missing)], how="diagonal_relaxed")
            rows = with_columns_of(rows, known)
        if keep:
            self._known[window] = known
        return _with_payments(work, target, rows) if target.kind == "no_purchase" else rows

    def reuse(self, work: Workspace, main: Target, stored: pl.DataFrame) -> None:
        """Takes rows of `churn_features` as computed."""
        of_a_model = work.catalog["ddi_features"].columns.keys() - set(KEY)
        self._known[_window(work, main)] = stored.drop(of_a_model).cast({pl.Decimal: pl.Float64})


def inputs_of(work: Workspace, target: Target, version: int, scorer: Scorer, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds the features that depend on a stored model: DDI, and the events and attributes that it names."""
    if target.is_main and set(scorer.features) & set(work.catalog["ddi_features"].features):
        rows = with_ddi(work, rows, version)
    return with_log_features(target.asked_in(work), rows, scorer.features)


def usable_features(work: Workspace, target: Target, rows: pl.DataFrame, *groups: str) -> list[str]:
    """The features of these groups that tell some of the rows apart. Each table declares its recency first."""
    names = [name for name, it in work.catalog[target.eligible].columns.items() if it.feature in groups]
    if target.is_daily:
        names += feature_columns(work.catalog, *groups)
        names += [name for name in rows.columns if "events" in groups and parts_of(name)]
    first, last = days_of(rows)
    if not (first and last and (last - first).days >= LEAST_DAYS_FOR_GAME_STATE):
        own = work.catalog["studio_features"].columns
        names = [name for name in names if name in own or not name.startswith(GAME_PREFIX) or parts_of(name)]
    present = [name for name in names if name in rows]
    varies = rows.select(present).select(pl.all().ne_missing(pl.all().first()).any())
    return [name for name in present if varies[name].item()]


def _window(work: Workspace, target: Target) -> int:
    return max(work.settings.pooling_days, target.eligible_days)


def _with_payments(work: Workspace, target: Target, rows: pl.DataFrame) -> pl.DataFrame:
    names = work.catalog[target.eligible].features
    wanted = work.keep("wanted_payers", rows.select(KEY))
    payers = target.asked_in(work).select(target.eligible, Slice(*days_of(rows)))
    found = work.frame(
        f"select {', '.join(KEY + names)} from ({payers}) semi join ({wanted}) using (player_id, score_date)"
    )
    return rows.drop(names, strict=False).join(found, on=KEY, maintain_order="left")


def _with_first_days(work: Workspace, target: Target, rows: pl.DataFrame) -> pl.DataFrame:
    wanted = work.keep("wanted_players", rows.select("player_id"))
    found = work.frame(
        f"""select player_id, {", ".join(work.catalog[target.eligible].features)},
            ceil({target.eligible_days} - active_duration_seconds / 86400)::integer - 1 as {RECENCY}
        from ({work.select(target.eligible, Slice(*days_of(rows), wanted))})"""
    )
    return rows.join(found, on="player_id", maintain_order="left")
