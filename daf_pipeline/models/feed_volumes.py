"""Whether a day is empty or short of rows, against the days before it."""

import math
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import islice, takewhile
from statistics import median

from daf_pipeline.models.feed import STRAY_SHARE, Volume
from daf_pipeline.models.feed_verdicts import LOW_DEVIATIONS, LOW_SHARE, Verdict, robust_deviation

LEAST_PLAYERS = 12
EMPTY_SURPRISE = 9  # Empty days are missing once their chance is under e to the minus this.


class UsualVolume:
    """What the days before lead one to expect of a day's volume."""

    def __init__(self, days: Sequence[Verdict], day: date) -> None:
        self._days, self._day = days, day
        self._sound = _latest(days, 28)
        self._same_weekday: list[Volume] = []
        for index in range(len(days) - 7 + (day - days[-1].volume.day).days - 1, -1, -7) if days else ():
            then = days[index]
            # An empty day counts, so that a weekly pause is learned, unless it lies deep in an outage.
            if then.status != "excluded" and not (then.is_faulty and self._is_empty(index - 6, index + 1)):
                self._same_weekday.append(then.volume)
                if len(self._same_weekday) == 3:
                    break

    def expected(self, count: str) -> float | None:
        if not (levels := [getattr(it, count) for it in self._sound if it.player_count]):
            return None
        if not self._same_weekday:
            return None if self._day.weekday() >= 5 else median(levels)
        decline = min(median(levels[-7:]) / (median(levels[-21:]) or 1), 1)
        return median(getattr(it, count) for it in self._same_weekday) * decline

    def is_open(self) -> bool:
        expected = self.expected("player_count")
        return expected is None or expected >= STRAY_SHARE * median(it.player_count for it in self._sound)

    def is_next_to_empty(self, volume: Volume) -> bool:
        """Wrong clocks, or a second source such as payments, leave a few players on a day that was lost."""
        expected = (
            min(self.expected("player_count") or 0, self._sound[-1].player_count or math.inf) if self._sound else 0
        )
        return expected >= 4 * LEAST_PLAYERS and volume.player_count < STRAY_SHARE * expected

    def is_never_so_empty(self) -> bool:
        """Whether it is beyond chance that nobody came, on this day and the empty ones just before it."""
        end = len(self._days)
        if end and self._days[-1].status == "missing" and self._is_empty(end - 6, end):
            return True
        expected, counts = self.expected("player_count") or 0, [it.player_count for it in self._sound]
        if expected < (3 if len(counts) >= 7 else LEAST_PLAYERS) or not self.is_open():
            return False
        if min(counts) > 0 and expected >= LEAST_PLAYERS / 2:
            return True
        # The chance of nobody under a negative binomial, whose variance comes from the changes over a week.
        changes = [abs(math.sqrt(now) - math.sqrt(then)) for then, now in zip(counts, counts[7:], strict=False) if now]
        dispersion = max(2 * (1.4826 * median(changes or [0])) ** 2, 1.01)
        for back in takewhile(lambda count: self._is_empty(end - count, end), range(1, 28)):
            expected += UsualVolume(self._days[: end - back], self._day - timedelta(back)).expected("player_count") or 0
        return expected * math.log(dispersion) / (dispersion - 1) >= EMPTY_SURPRISE

    def lacks_rows(self, volume: Volume) -> bool:
        """Whether the players came, but with far fewer events each. After four such days that is the new normal."""
        past = [it for it in self._sound if it.player_count]
        if len(past) < 7 or volume.player_count < LEAST_PLAYERS:
            return False
        week = [it.volume for it in self._days[-7:] if it.volume.player_count] or past
        for count in ("play_count", "event_count"):
            if getattr(volume, count) < LOW_SHARE * (self.expected(count) or 0):
                lately, before, (now,) = (
                    [math.log((getattr(it, count) + 1) / it.player_count) for it in them]
                    for them in (week, past, [volume])
                )
                deviation = max(robust_deviation(before), 1 / math.sqrt(volume.player_count))
                if now - min(median(lately), median(before)) < min(math.log(LOW_SHARE), -LOW_DEVIATIONS * deviation):
                    return True
        return False

    def _is_empty(self, start: int, stop: int) -> bool:
        return start >= 0 and all(it.status == "missing" or not it.volume.player_count for it in self._days[start:stop])


def _latest(days: Sequence[Verdict], count: int) -> list[Volume]:
    """The last sound days, however long ago an outage began."""
    return [it.volume for it in islice((it for it in reversed(days) if not it.is_faulty), count)][::-1]
