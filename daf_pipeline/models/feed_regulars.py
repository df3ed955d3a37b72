"""Finds gaps in a feed by the regulars who did not come.

Installs come and go with advertising, so the count of players says little. Regulars are steady.
"""

import math
from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np

from daf_pipeline.models.feed import STRAY_SHARE
from daf_pipeline.models.feed_verdicts import LOW_DEVIATIONS, LOW_SHARE, Gap, Verdict, robust_deviation
from daf_pipeline.models.returns import FOLLOW_UP_DAYS, REGULARS, Returns

SEGMENT_LOW_SHARE, SEGMENT_DEVIATIONS = 0.6, 5.0
THIN_SHARE, AGAIN_DEVIATIONS = 0.85, 3.5
# A loss is sudden if the turnout is under this share of the last few days', and this many deviations below.
SUDDEN_SHARE, SUDDEN_DEVIATIONS, LATELY_DAYS = 0.7, 3.5, 3
HEALED_SHARE = 0.8
# A day that kept this share of its regulars may be a holiday, if the absent then return by this many deviations.
HOLIDAY_SHARE, HOLIDAY_DEVIATIONS = 0.4, 2.0
LEAST_REGULARS = 8
REFERENCE_WEEKS = 8


class Regulars:
    """By segment, day, stratum and days away: the regulars who were due on that day, and those who came.

    A lost feed takes players away from one day to the next, and a bad release thins them over days. Both fall ever
    further short of those due, among whom the leavers pile up. So a gap also needs a sudden fall in the turnout:
    those who came, against what the last week's visits usually bring. Steady leaving lowers that once, and by little.
    """

    def __init__(self, returns: Returns) -> None:
        self._returns = returns
        back = returns.back[:, :, REGULARS]
        visits = returns.visits[:, :, REGULARS]
        waiting = visits[..., None] - back.cumsum(-1, dtype=back.dtype) + back
        self._visited, self._due, self._came = np.zeros_like(back), np.zeros_like(back), np.zeros_like(back)
        for away in range(1, FOLLOW_UP_DAYS + 1):
            self._visited[:, away:, :, away - 1] = visits[:, :-away]
            self._due[:, away:, :, away - 1] = waiting[:, :-away, :, away - 1]
            self._came[:, away:, :, away - 1] = back[:, :-away, :, away - 1]

    def find_gaps(self, today: Verdict, days: Sequence[Verdict], standing: Sequence[Gap]) -> list[Gap]:
        """Also notes the day's count of regulars, and the expected one, in its verdict."""
        day, now = today.volume.day, self._returns.index(today.volume.day)
        same_weekday = _same_weekday(days, now)
        if self._due[0, same_weekday].sum() < LEAST_REGULARS:
            return []
        chance, own_level = self._chances(self._due, same_weekday)

        # Whoever went missing earlier says nothing about today.
        restarts = [gap.since for gap in standing] + [it.volume.day for it in days[-7:] if it.status == "accepted"]
        recent = slice(min(((day - since).days for since in restarts), default=None))
        due, chance = self._due[:, now, :, recent], chance[:, recent]
        came, expected = self._came[:, now, :, recent].sum((1, 2)), (due * chance).sum((1, 2)) * own_level
        today.regular_count, today.expected_regular_count = int(came[0]), float(expected[0])
        if expected[0] < LEAST_REGULARS:
            return []

        def gap(number: int) -> Gap:
            return Gap(day, self._returns.segments[number], float(expected[number]), int(came[number]))

        lately = self._turnout_before(days, now)
        steady = self._brought_by_visits(days, now)[:, recent].sum(1) * lately
        lost = self._lost_segments(came, expected, _is_sudden(came, steady))
        rest_came, rest_expected = came[0] - came[lost].sum(), expected[0] - expected[lost].sum()
        by_chance = math.sqrt((due[0] * chance * (1 - chance)).sum() / expected[0] * (1 + 1 / len(same_weekday)))
        is_low = rest_expected >= LEAST_REGULARS and rest_came < LOW_SHARE * rest_expected
        is_low = is_low and _is_sudden(rest_came, steady[0] - steady[lost].sum())
        if is_low and _shortfall(rest_came, rest_expected) > LOW_DEVIATIONS * max(_usual_error(days), by_chance):
            return [gap(0)]
        by_days_away = self._came[0, now, :, recent].sum(0), (due[0] * chance).sum(0)
        if not lost and _stay_away_again(days, *by_days_away) and self._fell_only_yesterday(days, now):
            return [gap(0)]
        return [gap(number) for number in lost]

    def has_ended(self, gap: Gap, days: Sequence[Verdict], day: date) -> bool:
        if gap.segment not in self._returns.segments:
            return False
        segment = self._returns.segments.index(gap.segment)
        since, now = self._returns.index(gap.since), self._returns.index(day)
        may_be_holiday = gap.seen_count >= HOLIDAY_SHARE * gap.expected_count
        return self._are_back(segment, since, now) or (
            may_be_holiday and self._are_returning(segment, days, since, now)
        )

    def _are_returning(self, segment: int, days: Sequence[Verdict], since: int, now: int) -> bool:
        """Whether more of those absent since the gap began came today than a feed that had lost them could show.

        After a holiday they return at their own pace, which may take a week to restore the count.
        """
        absent = slice(now - since, None)
        chance, own_level = self._chances(self._due, _same_weekday(days, now))
        due = (self._due[segment, now] * chance)[:, absent].sum() * own_level[segment]
        despite_a_loss = LOW_SHARE * self._brought_by_visits(days, now)[segment, absent].sum()
        came = self._came[segment, now, :, absent].sum()
        is_beyond_chance = due >= LEAST_REGULARS and -_shortfall(came, despite_a_loss) > HOLIDAY_DEVIATIONS
        return bool(is_beyond_chance and came >= SEGMENT_LOW_SHARE * due)

    def _are_back(self, segment: int, since: int, now: int) -> bool:
        """Whether the segment has about as many regulars as on this weekday before the gap, allowing for growth."""
        came = self._came[segment].sum((1, 2))
        last_week, week_before = came[since - 7 : since], came[max(since - 14, 0) : since - 7]
        growth = np.clip(last_week.sum() / max(week_before.sum(), 1), 1, 1.2)
        usual = max(last_week[(now - since) % 7] * growth, *week_before[(now - since) % 7 :][:1], 0)
        return bool(usual >= LEAST_REGULARS / 2 and came[now] >= HEALED_SHARE * usual)

    def _chances(self, pool: np.ndarray, reference_days: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The share of a pool that came on those days, by stratum and days away, and each segment's factor on it."""
        pool, came = pool[:, reference_days].sum(1), self._came[:, reference_days].sum(1)
        # A thin cell leans on its stratum's rate over all days away, halved for each day.
        leaning = np.minimum((came[0].sum(1) / (pool[0].sum(1) + 1))[:, None] * 0.5 ** np.arange(FOLLOW_UP_DAYS), 1)
        chance = (came[0] + leaning) / (pool[0] + 1)
        return chance, (came.sum((1, 2)) + 1) / ((pool * chance).sum((1, 2)) + 1)

    def _brought_by_visits(self, days: Sequence[Verdict], now: int) -> np.ndarray:
        """By segment and days away: how many regulars the last week's visits usually bring on the day after `days`."""
        chance, own_level = self._chances(self._visited, _same_weekday(days, now))
        return (self._visited[:, now] * chance).sum(1) * own_level[:, None]

    def _turnout(self, days: Sequence[Verdict], now: int, away: slice = slice(None)) -> np.ndarray:
        brought = self._brought_by_visits(days, now)[:, away].sum(1)
        return (self._came[:, now, :, away].sum((1, 2)) + 1) / (brought + 1)

    def _turnout_before(self, days: Sequence[Verdict], now: int) -> np.ndarray:
        """By segment, and 1 at most. A day with a fault counts as usual, so that it hides no second one."""
        usual = np.ones(len(self._returns.segments))
        turnouts = [
            usual if days[-back].is_faulty else self._turnout(days[:-back], now - back)
            for back in range(1, LATELY_DAYS + 1)
        ]
        return np.minimum(np.median(turnouts, axis=0), 1)

    def _fell_only_yesterday(self, days: Sequence[Verdict], now: int) -> bool:
        """After a loss, those who are left come as usual. After a bad release, they go on leaving."""
        yesterday, of_those_left = self._turnout(days[:-1], now - 1), self._turnout(days, now, away=slice(1))
        return bool(yesterday[0] < THIN_SHARE * min(of_those_left[0], 1))

    def _lost_segments(self, came: np.ndarray, expected: np.ndarray, is_sudden: np.ndarray) -> list[int]:
        """The values, of the one attribute that tells best, whose regulars stayed away while the others came."""
        rest_expected = expected[0] - expected
        rest_share = (came[0] - came) / np.maximum(rest_expected, 1)
        due = expected * np.minimum(rest_share, 1)
        is_lost = (came < SEGMENT_LOW_SHARE * due) & (_shortfall(came, due) > SEGMENT_DEVIATIONS)
        by_attribute: dict[str, list[int]] = {}
        for number in np.flatnonzero(is_lost & is_sudden & (rest_expected >= LEAST_REGULARS / 2)):
            by_attribute.setdefault(self._returns.segments[number][0][0], []).append(int(number))
        return max(
            by_attribute.values(), key=lambda it: round(_shortfall(came[it].sum(), expected[it].sum()), 6), default=[]
        )


def _same_weekday(days: Sequence[Verdict], now: int) -> list[int]:
    """The days to compare with the one after `days`, whose index is `now`."""
    return [
        now - back
        for back in range(7, min(7 * REFERENCE_WEEKS, now) + 1, 7)
        if days[-back].volume.player_count and days[-back].status not in ("missing", "excluded")
    ]


def _is_sudden(came: Any, steady: Any) -> Any:
    """Just after an outage there are too few visits to rule out chance, so next to nobody is enough."""
    is_beyond_chance = _shortfall(came, steady) > SUDDEN_DEVIATIONS
    return (came < SUDDEN_SHARE * steady) & (is_beyond_chance | (came < STRAY_SHARE * steady))


def _stay_away_again(days: Sequence[Verdict], came: np.ndarray, expected: np.ndarray) -> bool:
    """Whether yesterday was thin, and today lacks the same regulars. A holiday keeps others away each day.

    The counts are by days away. This finds on the second night a loss that chance could explain on the first.
    """
    yesterday = days[-1]
    if (yesterday.regular_count or 0) >= THIN_SHARE * (yesterday.expected_regular_count or 0):
        return False
    due = expected[1:].sum() * min(came[0] / max(expected[0], 1), 1)
    is_beyond_chance = _shortfall(came[1:].sum(), due) > AGAIN_DEVIATIONS * max(_usual_error(days), 1)
    return bool(is_beyond_chance and came[1:].sum() < SEGMENT_LOW_SHARE * due)


def _usual_error(days: Sequence[Verdict]) -> float:
    """The deviation of this game's regulars from the expected, on the scale of `_shortfall`."""
    errors = [
        _shortfall(it.regular_count, it.expected_regular_count)
        for it in days[-28:]
        if it.expected_regular_count and not it.is_faulty
    ]
    return robust_deviation(errors) if len(errors) >= 4 else math.inf


def _shortfall(count: Any, expected: Any) -> Any:
    """How far a count lies below the expected, on a scale where Poisson noise has a deviation of 1."""
    return 2 * (np.sqrt(expected + 3 / 8) - np.sqrt(count + 3 / 8))
