from datetime import date, timedelta

import numpy as np
import pytest

from daf_pipeline.models.feed import Volume, believable_days, judge_days, watermark

START, TODAY = date(2024, 1, 1), date(2026, 1, 1)


def calendar(players, seed=0, noise=0.03, reach=23.5):
    rng = np.random.default_rng(seed)
    weekend = np.resize([1, 1, 1, 1, 1, 1.5, 1.5], len(players))
    counts = rng.poisson(np.array(players) * weekend * rng.lognormal(0, noise, len(players)))
    return [Volume(START + timedelta(day), int(count), int(count) * 9, reach) for day, count in enumerate(counts)]


def faults(days, accepted=(), excluded=()):
    return {
        day: verdict.status for day, verdict in enumerate(judge_days(days, accepted, excluded)) if verdict.is_faulty
    }


def test_missing_and_half_days_are_named():
    players = [2000] * 60
    players[3], players[30], players[40], players[44] = 0, 0, 1000, 1000
    assert faults(calendar(players)) == {3: "missing", 30: "missing", 40: "low", 44: "low"}


def test_half_of_the_rows_from_all_of_the_players_is_low():
    days = calendar([2000] * 40)
    days[30] = Volume(days[30].day, days[30].player_count, days[30].play_count // 2)
    assert faults(days) == {30: "low"}


def test_a_long_outage_never_becomes_normal_but_a_lasting_drop_does():
    assert faults(calendar([2000] * 30 + [0] * 20 + [2000] * 10)) == dict.fromkeys(range(30, 50), "missing")
    assert faults(calendar([2000] * 30 + [900] * 30)) == dict.fromkeys(range(30, 34), "low")


@pytest.mark.parametrize("seed", range(5))
def test_quiet_days_launches_and_spikes_are_no_fault(seed):
    assert not faults(calendar([4] * 200, seed, noise=0.6))
    assert not faults(calendar([60] * 200, seed, noise=0.2))
    assert not faults(calendar([9000 * 0.8**day + 500 for day in range(60)], seed))
    assert not faults(calendar([2000] * 30 + [8000, 5000] + [2000] * 20, seed))


def test_an_operator_accepts_and_excludes_days():
    days = calendar([2000] * 30 + [900] * 10)
    assert faults(days, accepted=[days[30].day], excluded=[days[5].day]) == {5: "excluded"}


def test_a_verdict_depends_on_no_later_day():
    days = calendar([2000] * 30 + [900] * 10)
    assert judge_days(days, (), ())[:32] == judge_days(days[:32], (), ())


def test_the_watermark_waits_for_a_whole_day():
    days = calendar([200] * 20)
    assert watermark(days, TODAY) == days[-1].day
    assert watermark(days, today=days[-1].day) == days[-2].day
    assert watermark([*days[:-1], Volume(days[-1].day, 120, 900, reach_hour=14)], TODAY) == days[-2].day
    assert watermark(days[:1], today=START) is None


@pytest.mark.parametrize("players", [200, 3])
def test_wrong_clocks_move_neither_end_of_the_log(players):
    days = [day for day in calendar([players] * 20) if day.player_count]
    strays = [Volume(START + timedelta(offset), 1, 1, 23.9) for offset in (-900, 200, 300, 385)]
    assert believable_days([strays[0], *days, *strays[1:]]) == days


def test_a_game_that_shrinks_for_good_keeps_its_watermark_moving():
    days = calendar([5000] * 20 + [100] * 10)
    assert believable_days(days) == days
