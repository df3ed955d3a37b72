"""Reads a studio's own CSV files: an assignment to groups, or results with one row per player."""

import re
from pathlib import Path

import polars as pl

from daf_pipeline.errors import DafError
from daf_pipeline.intervention.readout import Metric

_ID_NAME = re.compile(r"((user|player|device|account)[ _]?|.*[ _])?id|u?uid|user|player", re.IGNORECASE)
_GROUP_NAME = re.compile(r"(.*[ _])?(group|variant|version|arm|bucket|treatment|treated)(_name)?", re.IGNORECASE)
_TRUTH = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_MOST_GROUPS = 20


def read_assignment(path: Path, control: str) -> pl.DataFrame:
    """`player_id` and `group_name`, one row per player."""
    table = _read_text(path)
    if not {"player_id", "group"} <= set(table.columns):
        raise DafError(f"{path} needs the columns `player_id` and `group`. It has {table.columns}.")
    table = table.select("player_id", "group").unique()
    _require_one_row_each(table, "player_id", path)
    _control_group(table["group"], control, path)
    return table.rename({"group": "group_name"})


def read_results(path: Path, group: str | None, control: str | None) -> tuple[pl.DataFrame, list[Metric], str]:
    """The players, a metric for each column of numbers or truth values, and the control group's name."""
    table = _read_text(path)
    group = group or _group_column(table)
    if group is None or group not in table.columns:
        raise DafError(f"Say with --group which column of {path} holds the group: {table.columns}.")
    ids = [name for name in table.columns if _ID_NAME.fullmatch(name) and name != group]
    numbers = {name: _numbers(table[name]) for name in table.columns if name not in ids and name != group}
    if ids:
        _require_one_row_each(table, max(ids, key=lambda name: table[name].n_unique()), path)
    control = _control_group(table[group], control, path)

    metrics = {name: parsed for name, parsed in numbers.items() if parsed.count() > table[name].count() / 2}
    for name, parsed in metrics.items():
        if len(bad := table[name].filter(parsed.is_null()).drop_nulls()):
            raise DafError(f"Column `{name}` of {path} holds {bad[0]!r}, which is no number.")
    if not metrics:
        raise DafError(f"{path} has no column of numbers to compare.")
    players = pl.DataFrame({str(place): parsed for place, parsed in enumerate(metrics.values())})
    return (
        players.with_columns(group_name=table[group]),
        [
            Metric(name, pl.col(str(place)), is_rate=set(parsed.unique()) <= {0, 1, None})
            for place, (name, parsed) in enumerate(metrics.items())
        ],
        control,
    )


def _group_column(table: pl.DataFrame) -> str | None:
    candidates = [it.name for it in table if _GROUP_NAME.fullmatch(it.name) and it.n_unique() > 1]
    return candidates[0] if len(candidates) == 1 else None


def _read_text(path: Path) -> pl.DataFrame:
    try:
        return pl.read_csv(path.read_bytes(), infer_schema=False, null_values=[""])
    except (OSError, pl.exceptions.PolarsError) as error:
        raise DafError(f"Cannot read {path} as CSV: {str(error).splitlines()[0]}") from None


def _numbers(column: pl.Series) -> pl.Series:
    """Null where a cell is empty or no finite number."""
    parsed = column.str.strip_chars().str.to_lowercase().replace(_TRUTH).cast(pl.Float64, strict=False)
    return parsed.replace([float("inf"), float("-inf")], None).fill_nan(None)


def _require_one_row_each(table: pl.DataFrame, column: str, path: Path) -> None:
    if len(repeated := table[column].filter(table[column].is_duplicated())):
        raise DafError(f"{path} must have one row per player, but `{column}` repeats {repeated[0]!r}.")


def _control_group(groups: pl.Series, wanted: str | None, path: Path) -> str:
    """Unless one is wanted: the group named like a control, or else the first by name."""
    names = sorted(groups.drop_nulls().unique())
    if groups.has_nulls() or not 2 <= len(names) <= _MOST_GROUPS:
        raise DafError(f"Column `{groups.name}` of {path} must put each player in one of 2 to {_MOST_GROUPS} groups.")
    if wanted is not None and wanted not in names:
        raise DafError(f"{path} has no control group {wanted!r}. Its groups are {names}.")
    return wanted or next((name for name in names if name.lower() in ("control", "holdout")), names[0])
