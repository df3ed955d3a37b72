"""Plays a simulated game day by day. Each step is one attempt by every player who is still at it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from daf_pipeline.simulator.design import GameDesign, draw_levels, draw_players

_DAY_SECONDS = 86_400
_BREAK_SECONDS = 2_000  # the shortest break between sessions
_HOURLY_RHYTHM = np.array([3, 2, 1, 1, 1, 2, 4, 7, 8, 7, 6, 7, 10, 9, 7, 7, 8, 9, 11, 13, 14, 13, 10, 6])
_HABITUATION = 0.01  # how far one level moves what a player expects
_HARD_LEVEL_QUIT_CHANCE = 0.012  # at each failure
_EASY_LEVEL_QUIT_CHANCE = 0.1  # on clearing it


@dataclass(frozen=True)
class Attempts:
    """The attempts about to be played, one per player."""

    player: np.ndarray  # the player's number: `user_id` - 1
    level: np.ndarray
    level_attempt: np.ndarray  # 1 is the player's first at this level
    session_attempt: np.ndarray  # 1 is the session's first
    adjusted_today: np.ndarray


Adjuster = Callable[[Attempts], np.ndarray]
"""Gives each attempt a difficulty scale, which divides its chance to pass: 1 is none, 0 passes, inf fails."""


class Game:
    """A running game. `copy.deepcopy` forks it, to play the same days under different policies.

    A player's *surprise* is the attempts a level took minus the attempts they have come to expect of
    such a level. Each attempt's surprise raises the chance of ending the session, and the day's mean
    surprise the chance of quitting for good.
    """

    def __init__(self, design: GameDesign) -> None:
        self.design = design
        self.levels = draw_levels(design, np.random.default_rng([design.seed, 0]))
        self.players = draw_players(design, np.random.default_rng([design.seed, 1]))
        self.day = 0
        self.quit_day = np.full(design.players, -1)  # the last day played, or -1 for those who stay
        self.level = np.ones(design.players, np.int32)
        self._failures = np.zeros(design.players, np.int32)
        self._sessions = np.zeros(design.players, np.int32)
        self._habituation = np.ones(design.players)
        self.day_surprise = np.zeros(design.players)  # summed over the levels cleared today
        self._day_levels = np.zeros(design.players)
        self._quit_on_result = np.zeros((2, design.levels + 1))  # by is_win and level
        self._quit_on_result[0, self.levels.too_hard] = _HARD_LEVEL_QUIT_CHANCE
        self._quit_on_result[1, self.levels.too_easy] = _EASY_LEVEL_QUIT_CHANCE

    @property
    def date(self) -> date:
        """The date of the next day to be played."""
        return self.design.start_date + timedelta(days=self.day)

    def pass_chance(self, player: np.ndarray) -> np.ndarray:
        """Of an unadjusted attempt at the player's current level."""
        return 1 / (1 + (self.levels.attempts[self.level[player]] - 1) * self.players.clumsiness[player])

    def expected_attempts(self, player: np.ndarray) -> np.ndarray:
        """What the player expects the current level to take."""
        failures = (self.levels.designed_attempts[self.level[player]] - 1) * self.players.clumsiness[player]
        return (1 + failures) * self._habituation[player]

    def surprise(self, player: np.ndarray, is_win: np.ndarray | bool) -> np.ndarray:
        """How the next attempt would feel. A failure stings only once the level has taken too long."""
        gap = self._failures[player] + 1 - self.expected_attempts(player)
        return np.where(is_win, gap, np.maximum(gap + 1, 0))

    def stop_ratio(self, surprise: np.ndarray) -> np.ndarray:
        """The factor on the chance that an attempt ends the session."""
        return np.exp(1.3 * self._misfit(surprise / 3))

    def quit_ratio(self, mean_surprise: np.ndarray) -> np.ndarray:
        """The factor on the chance that a day is the player's last."""
        return np.exp(2.4 * self._misfit(mean_surprise))

    def play_day(self, adjust: Adjuster | None = None) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The next day's plays and payments in the KDD'21 format, in order of time."""
        random = np.random.default_rng([self.design.seed, 2, self.day])
        first_day = self.players.first_day
        returns = (first_day < self.day) & (random.random(first_day.size) < self.players.play_chance)
        active = np.flatnonzero((self.quit_day < 0) & (returns | (first_day == self.day)))
        quit_draw = random.random(first_day.size)[active]

        self.day_surprise[active] = self._day_levels[active] = 0
        plays = self._play_sessions(active, adjust, random)
        self.quit_day[active[quit_draw < self._quit_chance(active)]] = self.day
        tables = self._as_kdd_tables(plays, random)
        self.day += 1
        return tables if adjust else (tables[0].drop("is_adjusted"), tables[1])

    def _misfit(self, surprise: np.ndarray) -> np.ndarray:
        """Lowest for an effort as expected, up to 1 higher on a side that matters, and about 0 on average."""
        if self.design.effect == "none":
            return np.zeros_like(surprise)
        squared = (np.maximum(surprise, 0) if self.design.effect == "hard" else surprise) ** 2
        return squared / (1 + squared) - 0.3

    def _quit_chance(self, player: np.ndarray) -> np.ndarray:
        unfinished = self._failures[player] > 0
        overrun = self._failures[player] - self.expected_attempts(player)
        is_stuck = unfinished & (overrun > 0)
        levels = np.maximum(self._day_levels[player] + is_stuck, 1)
        chance = self.design.quit_chance * self.quit_ratio((self.day_surprise[player] + overrun * is_stuck) / levels)
        if self.design.identical_players:
            return chance
        return chance * (0.7 + 2 * np.exp((self.players.first_day[player] - self.day) / 2))

    def _play_sessions(self, player: np.ndarray, adjust: Adjuster | None, random: np.random.Generator) -> pl.DataFrame:
        """Plays until everyone has finished their last session, or it is midnight."""
        starts, next_start = self._session_starts(player, random)
        clock = starts[next_start]
        depth = np.ones(player.size, np.int32)
        adjusted = np.zeros(player.size, np.int32)
        self._sessions[player] += 1
        steps = []
        while True:
            level, failures = self.level[player], self._failures[player]
            win_draw, stop_draw, quit_draw, pace = random.random((4, player.size))
            scale = np.ones(player.size)
            if adjust and player.size:
                scale = adjust(Attempts(player, level, failures + 1, depth, adjusted))
            is_adjusted = scale != 1
            is_win = (1 - win_draw) * scale <= self.pass_chance(player)
            duration = (25 + 50 * pace).astype(np.int32)
            steps.append(
                {
                    "player": player,
                    "session_id": self._sessions[player],
                    "level_id": level,
                    "win": is_win,
                    "duration": duration,
                    "retry_time": failures,
                    "second": clock,
                    "session_depth": depth,
                    "is_adjusted": is_adjusted,
                }
            )

            surprise = self.surprise(player, is_win)
            stops = stop_draw < self.players.stop_chance[player] * self.stop_ratio(surprise)
            self._failures[player] += 1
            self._clear_level(player[is_win], surprise[is_win])
            quits = quit_draw < self._quit_on_result[is_win.view(np.int8), level]
            quits |= is_win & (level == self.design.levels)
            self.quit_day[player[quits]] = self.day

            next_start = next_start + stops
            clock = clock + duration + 5
            clock = np.where(stops, np.maximum(starts[next_start], clock + _BREAK_SECONDS), clock)
            depth = np.where(stops, 1, depth + 1)
            stays = (clock < _DAY_SECONDS) & ~quits
            self._sessions[player[stops & stays]] += 1
            player, clock, depth, next_start = player[stays], clock[stays], depth[stays], next_start[stays]
            adjusted = (adjusted + is_adjusted)[stays]
            if not player.size:
                break
        return pl.DataFrame({name: np.concatenate([step[name] for step in steps]) for name in steps[0]})

    def _session_starts(self, player: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Each player's planned starts in order, closed by midnight; and where each player's run begins."""
        weekend = 1.2 if self.date.weekday() >= 5 else 1
        slots = 2 + random.poisson(self.players.extra_sessions[player] * weekend)
        hours = random.choice(24, slots.sum(), p=_HOURLY_RHYTHM / _HOURLY_RHYTHM.sum())
        starts = hours * 3600 + random.integers(3600, size=hours.size)
        first_slot = np.cumsum(slots) - slots
        starts[first_slot] = _DAY_SECONDS
        return starts[np.lexsort((starts, np.repeat(player, slots)))], first_slot

    def _clear_level(self, player: np.ndarray, surprise: np.ndarray) -> None:
        self.day_surprise[player] += surprise
        self._day_levels[player] += 1
        self._habituation[player] *= 1 + _HABITUATION * surprise / (self._failures[player] - surprise)
        self._failures[player] = 0
        self.level[player] = np.minimum(self.level[player] + 1, self.design.levels)

    def _as_kdd_tables(self, plays: pl.DataFrame, random: np.random.Generator) -> tuple[pl.DataFrame, pl.DataFrame]:
        midnight = (self.date - date(1970, 1, 1)).days * _DAY_SECONDS
        help_draw, purchase_draw = random.random((2, plays.height))
        plays = plays.sort("second", "player").with_columns(
            user_id=pl.col("player") + 1, timestamp=pl.col("second") + midnight
        )
        buys = ~plays["win"].to_numpy() & (purchase_draw < self.players.purchase_chance[plays["player"].to_numpy()])
        payments = plays.filter(buys).select(
            gold_amount=pl.Series(random.choice([6, 6, 6, 12, 30, 68], int(buys.sum()))),
            coin_amount=0,
            level="level_id",
            timestamp="timestamp",
            user_id="user_id",
        )
        interactions = plays.select(
            "user_id",
            "session_id",
            "level_id",
            pl.col("win").cast(pl.Int8),
            "duration",
            (30 - 5 * (pl.col("retry_time") % 6)).alias("energy"),
            "retry_time",
            "timestamp",
            pl.Series("item_all", help_draw < 0.04).cast(pl.Int8),
            "session_depth",
            pl.from_epoch("timestamp").alias("time"),
            pl.col("is_adjusted").cast(pl.Int8),
        )
        return interactions, payments
