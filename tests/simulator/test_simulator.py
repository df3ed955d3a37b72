import copy
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daf_pipeline.errors import DafError
from daf_pipeline.simulator.design import GameDesign
from daf_pipeline.simulator.game import Game
from daf_pipeline.simulator.log import simulate, write_log


def play(**options):
    game = Game(GameDesign(**{"players": 600, "days": 12, "plays_per_day": 25} | options))
    plays = pl.concat([game.play_day()[0] for _ in range(game.design.days)])
    return game, plays.with_columns(day=pl.col("time").dt.date())


def test_the_command_writes_the_kdd_format_and_a_seed_fixes_it(game):
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        game.daf("simulate", folder, "--players", 20, "--days", 3, "--seed", seed)
    a, b, c = ((game.folder / folder / "interactions.csv").read_text() for folder in "abc")
    assert a == b != c
    assert a.startswith(
        "user_id,session_id,level_id,win,duration,energy,retry_time,timestamp,item_all,session_depth,time\n"
    )
    assert (game.folder / "a/payment.csv").read_text().startswith("gold_amount,coin_amount,level,timestamp,user_id\n")


def test_a_log_is_never_overwritten_or_left_half_written(tmp_path):
    (tmp_path / "payment.csv").write_text("real")
    with pytest.raises(DafError, match="exists"):
        simulate(tmp_path, GameDesign(players=1, days=1))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["real"]

    def interrupted():
        yield Game(GameDesign(players=1, days=1)).play_day()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_log(tmp_path / "log", interrupted())
    assert not list((tmp_path / "log").iterdir())


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(1, 30), st.sampled_from([1, 8, 1000]), st.sampled_from([0, 0.3, 1]))
def test_the_log_is_consistent(seed, players, levels, quit_chance):
    _, plays = play(seed=seed, players=players, days=4, levels=levels, quit_chance=quit_chance, plays_per_day=12)
    assert plays["user_id"].n_unique() == players
    assert plays["timestamp"].is_sorted()
    assert plays["day"].max() <= date(2020, 2, 4)
    checks = plays.select(
        level=pl.col("level_id") == (pl.col("win").cast(int).cum_sum() - pl.col("win") + 1).over("user_id"),
        retry=pl.col("retry_time") == pl.int_range(pl.len()).over("user_id", "level_id"),
        depth=pl.col("session_depth") == pl.int_range(pl.len()).over("user_id", "session_id") + 1,
        pause=(pl.col("timestamp").diff().over("user_id", "day") > 1800) == (pl.col("session_depth") == 1),
        content=pl.col("level_id") <= levels,
    )
    assert all(checks.select(pl.all().all()).row(0))


def test_identical_players_quit_at_the_stated_chance_at_any_tenure():
    game, plays = play(players=4000, identical_players=True, effect="none", quit_chance=0.1, registration_days=1)
    active = plays.group_by("day").agg(pl.col("user_id").n_unique()).sort("day")["user_id"].to_numpy()
    np.testing.assert_allclose(np.bincount(game.quit_day[game.quit_day >= 0]) / active, 0.1, atol=0.025)


@pytest.mark.parametrize(("effect", "easy_hurts", "hard_hurts"), [("both", 1, 1), ("hard", 0, 1), ("none", 0, 0)])
def test_players_react_to_the_side_that_is_planted(effect, easy_hurts, hard_hurts):
    history, _ = play(players=3000, days=3, registration_days=1, effect=effect)
    quits = []
    for scale in (1, 0, 4):
        game = copy.deepcopy(history)
        plays, _ = game.play_day(lambda now, scale=scale: np.full(now.player.size, scale))
        assert set(plays["is_adjusted"]) == {scale != 1}
        quits.append((game.quit_day == 3).sum())
    assert (quits[1] > 1.3 * quits[0], quits[2] > 1.3 * quits[0]) == (easy_hurts, hard_hurts)


def test_planted_levels_lose_the_most_players():
    game, plays = play(
        players=2500, days=25, registration_days=1, levels=60, hard_levels=2, easy_levels=1, effect="none"
    )
    last_levels = plays.group_by("user_id").agg(pl.col("level_id").max())["level_id"].to_numpy()
    left = np.bincount(last_levels[game.quit_day >= 0])
    assert left[60] > 500, "many ran out of content"
    assert sorted(np.argsort(left[:60])[-3:]) == sorted(game.levels.too_hard + game.levels.too_easy)


def test_a_launch_cohort_and_the_daily_rhythm():
    game, plays = play(launch_share=0.75)
    assert (game.players.first_day[plays["user_id"].to_numpy() - 1] == 0).mean() > 0.75
    by_hour = np.bincount(plays["time"].dt.hour())
    assert by_hour[20] > 4 * by_hour[3] > 0
