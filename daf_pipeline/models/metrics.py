"""How good a set of churn probabilities is."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def quality(is_churn: NDArray[np.bool_], probability: Floats) -> dict[str, float | None]:
    """Every reported metric. Those that rank are `None` when there is only one outcome."""
    from sklearn.metrics import average_precision_score, brier_score_loss, log_loss, roc_auc_score

    outcome = is_churn.astype(np.int8)
    has_both = 0 < outcome.sum() < len(outcome)
    return {
        "auc": float(roc_auc_score(outcome, probability)) if has_both else None,
        "pr_auc": float(average_precision_score(outcome, probability)) if has_both else None,
        "log_loss": float(log_loss(outcome, probability, labels=[0, 1])),
        "brier": float(brier_score_loss(outcome, probability, pos_label=1)),
        "calibration_error": calibration_error(is_churn, probability),
        "top_decile_lift": top_decile_lift(is_churn, probability) if has_both else None,
    }


def calibration_error(is_churn: NDArray[np.bool_], probability: Floats) -> float:
    """The mean gap between predicted and real rate over the deciles of probability. Ties share a bin."""
    bins = np.searchsorted(np.quantile(probability, np.linspace(0.1, 0.9, 9)), probability)
    return float(np.abs(np.bincount(bins, weights=probability - is_churn)).sum() / len(probability))


def top_decile_lift(is_churn: NDArray[np.bool_], probability: Floats) -> float:
    """The churn rate of the riskiest tenth over everyone's. Ties at the cut count in proportion."""
    size = max(len(probability) // 10, 1)
    cut = np.partition(probability, -size)[-size]
    above = probability > cut
    churners = is_churn[above].sum() + (size - above.sum()) * is_churn[probability == cut].mean()
    return float(churners / size / is_churn.mean())


def auc_gain(is_churn: NDArray[np.bool_], new: Floats, old: Floats, player: NDArray[np.integer]) -> tuple[float, float]:
    """How much higher `new`'s AUC is than `old`'s, and the standard error, clustered by player (DeLong)."""
    gain = placements(is_churn, new) - placements(is_churn, old)
    mean = gain[is_churn].mean()
    influence = (gain - mean) / np.where(is_churn, is_churn.sum(), (~is_churn).sum())
    _, cluster = np.unique(player, return_inverse=True)
    return float(mean), float(np.sqrt((np.bincount(cluster, weights=influence) ** 2).sum()))


def placements(is_churn: NDArray[np.bool_], score: Floats) -> Floats:
    """For each row, the share of the other outcome's rows that it is ranked rightly against."""

    def share_below(others: Floats) -> Floats:
        others = np.sort(others)
        return (np.searchsorted(others, score, "left") + np.searchsorted(others, score, "right")) / (2 * len(others))

    return np.where(is_churn, share_below(score[~is_churn]), 1 - share_below(score[is_churn]))


def population_stability(deciles: list[float], shares: list[float], values: Floats) -> float:
    """The population stability index of `values` against the shares that `bin_shares` once gave."""
    then, now = np.maximum(shares, 0.005), np.maximum(bin_shares(deciles, values), 0.005)
    return float(((now - then) * np.log(now / then)).sum())


def bin_shares(edges: list[float], values: Floats) -> list[float]:
    """The share of the values in each bin, and last the share that is missing."""
    bins = np.where(np.isnan(values), len(edges) + 1, np.searchsorted(edges, values))
    return [float(share) for share in np.bincount(bins, minlength=len(edges) + 2) / len(values)]
