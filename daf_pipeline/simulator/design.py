"""What a simulated game is made of: its options, its levels and its players."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from daf_pipeline.errors import DafError

# Planted levels lie past the tutorial, and early enough that most players reach them.
_PLANTED_LEVELS = range(20, 150)


class GameDesign(BaseModel):
    """The options of a simulated game. The defaults give a log the size of Li et al.'s."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    players: int = Field(default=4089, ge=1, le=10_000_000)
    days: int = Field(default=60, ge=1, le=10_000)
    seed: int = Field(default=0, ge=0)
    effect: Literal["both", "hard", "none"] = Field(default="both", description="Which misfits drive players away.")
    levels: int = Field(default=10_000, ge=1, le=1_000_000, description="Whoever clears the last one leaves.")
    start_date: date = date(2020, 2, 1)
    registration_days: int | None = Field(default=None, ge=1, description="Players join in this many first days.")
    launch_share: float = Field(default=0, ge=0, le=1, description="The share of players who join on the first day.")
    plays_per_day: float = Field(default=87, ge=1, le=300, description="Of a typical player, on a day played.")
    quit_chance: float = Field(default=0.04, ge=0, le=1, description="Of the same player, after each day played.")
    identical_players: bool = Field(
        default=False, description="One skill, one habit, one chance to quit at any tenure."
    )
    hard_levels: int = Field(default=0, ge=0, le=20, description="Planted levels that are too hard and lose players.")
    easy_levels: int = Field(default=0, ge=0, le=20, description="Planted levels that are too easy and lose players.")


@dataclass(frozen=True)
class Levels:
    """Arrays are indexed by level id. Ids start at 1."""

    designed_attempts: np.ndarray  # what the level looks like it should take a typical player
    attempts: np.ndarray  # what it takes: the same, but for planted levels
    too_hard: list[int]
    too_easy: list[int]


@dataclass(frozen=True)
class Players:
    """Arrays are indexed by player number, which is `user_id` - 1 and follows the order of joining."""

    first_day: np.ndarray
    clumsiness: np.ndarray  # multiplies a level's failures
    play_chance: np.ndarray  # of playing on a given day
    extra_sessions: np.ndarray  # mean sessions on a day played, after the first
    stop_chance: np.ndarray  # of ending the session after a typical attempt
    purchase_chance: np.ndarray  # after a failure


def draw_levels(design: GameDesign, random: np.random.Generator) -> Levels:
    """An easy start, then a mix of breathers and walls."""
    ids = np.arange(design.levels + 1)
    failures = 2.2 * (1.05 - np.exp(-ids / 20)) * np.exp(0.7 * random.normal(size=ids.size).clip(-2.2, 2.2))
    designed = 1 + failures

    candidates = np.intersect1d(_PLANTED_LEVELS, ids[:-1])
    if len(candidates) < (count := design.hard_levels + design.easy_levels):
        raise DafError(f"Planting {count} levels takes a game of {_PLANTED_LEVELS.start + count} or more.")
    too_hard, too_easy = np.split(random.choice(candidates, count, replace=False), [design.hard_levels])
    designed[too_hard] = designed[too_easy] = 4
    attempts = designed.copy()
    attempts[too_hard], attempts[too_easy] = 14, 1.02
    return Levels(designed, attempts, sorted(too_hard.tolist()), sorted(too_easy.tolist()))


def draw_players(design: GameDesign, random: np.random.Generator) -> Players:
    """Skill is independent of habit, so that difficulty says nothing of churn unless an effect is planted."""
    count = design.players
    first_day = random.integers(min(design.registration_days or design.days, design.days), size=count)
    first_day[: max(1, round(design.launch_share * count))] = 0
    variety = 0 if design.identical_players else 1
    skill, frequency, appetite, patience, spending = variety * random.normal(size=(5, count)).clip(-2.5, 2.5)
    sessions = max(1, np.sqrt(design.plays_per_day / 5))
    return Players(
        first_day=np.sort(first_day),
        clumsiness=np.exp(-0.25 * skill),
        play_chance=1 / (1 + np.exp(-1.1 - 1.2 * frequency)),
        extra_sessions=(sessions - 1) * np.exp(0.15 * frequency + 0.3 * appetite),
        stop_chance=sessions / design.plays_per_day * np.exp(-0.2 * patience),
        purchase_chance=np.where(spending > 1, 0.004 * spending**2, 0.004 * (1 - variety)),
    )
