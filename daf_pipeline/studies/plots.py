"""The studies' figures. Each draws a result's table on a Matplotlib figure."""

from typing import Any

import numpy as np
import polars as pl

Figure = Any  # Matplotlib is imported only when a result is stored.
BLUE, ORANGE, GREEN, GREY = "#0072b2", "#e69f00", "#009e73", "#999999"


def model_intervals(figure: Figure, table: pl.DataFrame) -> None:
    axes = figure.subplots()
    series = [("validation_auc", "10 folds", BLUE, -0.12), ("test_auc", "Test set", ORANGE, 0.12)]
    for column, label, colour, shift in series:
        places = np.arange(table.height) + shift
        axes.errorbar(table[column], places, xerr=_margins(table, column), fmt="o", color=colour, label=label)
    axes.set_yticks(range(table.height), table["model"])
    axes.set(xlabel="AUC, with its 95% interval", ylim=(table.height - 0.5, -0.5))
    _finish(figure, axes)


def single_features(figure: Figure, table: pl.DataFrame) -> None:
    left, right = figure.subplots(1, 2, sharey=True)
    left.barh(table["feature"], table["correlation"], color=BLUE)
    left.set_xlabel("Absolute correlation with churn")
    right.barh(table["feature"], table["gbdt_auc"] - 0.5, left=0.5, color=BLUE)
    right.set_xlabel("GBDT's AUC on the feature alone")
    left.invert_yaxis()


def subset_sizes(figure: Figure, table: pl.DataFrame) -> None:
    axes = figure.subplots()
    best = table.group_by("feature_count").agg(pl.max("validation_auc")).sort("feature_count")
    axes.plot(table["feature_count"], table["validation_auc"], "_", color=GREY, label="Each subset")
    axes.plot(best["feature_count"], best["validation_auc"], "o-", color=BLUE, label="The best of its size")
    axes.set(xlabel="Number of features", ylabel="AUC over 10 folds", xticks=best["feature_count"])
    _finish(figure, axes)


def period_grid(figure: Figure, table: pl.DataFrame) -> None:
    rows, columns = table["observation_days"].to_numpy(), table["churn_days"].to_numpy()
    grid = np.full((rows.max(), columns.max()), np.nan)
    grid[rows - 1, columns - 1] = table["auc"].to_numpy()
    axes = figure.subplots()
    extent = (0.5, columns.max() + 0.5, 0.5, rows.max() + 0.5)
    figure.colorbar(axes.imshow(grid, origin="lower", extent=extent, aspect="auto"), label="AUC over 10 folds")
    axes.set(xlabel="Churn period (days)", ylabel="Observation period (days)")


def feature_groups(figure: Figure, table: pl.DataFrame, category: str) -> None:
    """AUC by feature group for each value of the column `category`, with a panel for each protocol."""
    protocols = table.partition_by("protocol")
    panels = figure.subplots(1, len(protocols), sharey=True, squeeze=False)[0]
    for axes, rows in zip(panels, protocols, strict=True):
        names = rows[category].unique(maintain_order=True).to_list()
        for index, group in enumerate(rows.partition_by("features")):
            places = [names.index(name) + 0.2 * (index - 1) for name in group[category]]
            style = {
                "fmt": "os^"[index],
                "color": (BLUE, ORANGE, GREEN)[index],
                "label": group["features"][0],
            }
            axes.errorbar(places, group["auc"], yerr=_margins(group, "auc"), **style)
        axes.set_xticks(range(len(names)), names, **({"rotation": 30, "ha": "right"} if len(names) > 3 else {}))
        axes.set(title=rows["protocol"][0], xlim=(-0.5, len(names) - 0.5))
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("AUC over 5 folds, with its 95% interval")
    _finish(figure, panels[0])


def _margins(table: pl.DataFrame, column: str) -> list[pl.Series]:
    return [table[column] - table[f"{column}_low"], table[f"{column}_high"] - table[column]]


def _finish(figure: Figure, axes: Any) -> None:
    axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
