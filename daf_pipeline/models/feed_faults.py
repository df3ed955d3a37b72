"""Judges each day of a feed from the days before it: is it empty, short of rows, or short of its regulars?"""

from collections.abc import Collection, Sequence
from datetime import date, timedelta

from daf_pipeline.models.feed import Volume
from daf_pipeline.models.feed_regulars import REFERENCE_WEEKS, Regulars
from daf_pipeline.models.feed_verdicts import Verdict
from daf_pipeline.models.feed_volumes import UsualVolume
from daf_pipeline.models.returns import FOLLOW_UP_DAYS, Returns

NAMED_GAP_DAYS = 28
# A verdict reads the returns of this many days, and of as many more as a gap may last.
DAYS_READ = 7 * REFERENCE_WEEKS + FOLLOW_UP_DAYS


def judge_days(
    earlier: Sequence[Verdict],
    volumes: Sequence[Volume],
    returns: Returns,
    accepted: Collection[date] = (),
    excluded: Collection[date] = (),
    gap_days: int = 7,
) -> list[Verdict]:
    """Continues the verdicts of consecutive days. A gap lasts `gap_days` at most, or longer if it has a name."""
    days, regulars = list(earlier), Regulars(returns)
    for volume in volumes:
        usual = UsualVolume(days, volume.day)
        today = Verdict(volume, "ok", usual.expected("play_count"), usual.expected("event_count"))
        standing = [
            gap
            for gap in (days[-1].gaps if days else [])
            if (volume.day - gap.since).days < max(gap_days, NAMED_GAP_DAYS if gap.segment else 0)
        ]
        if volume.day in accepted and volume.day not in excluded:
            today.status = "accepted"
        elif volume.day in excluded:
            today.status, today.gaps = "excluded", standing
        elif usual.is_next_to_empty(volume):
            today.status, today.gaps = "missing", standing
        elif not volume.player_count:
            today.status, today.gaps = "missing" if usual.is_never_so_empty() else "ok", standing
        else:
            standing = [gap for gap in standing if not regulars.has_ended(gap, days, volume.day)]
            new = regulars.find_gaps(today, days, standing) if usual.is_open() else []
            today.gaps = list({gap.segment: gap for gap in [*standing, *new]}.values())
            if any(not gap.segment for gap in new) or usual.lacks_rows(volume):
                today.status = "low"
        if today.gaps and today.status == "ok":
            today.status = "partial"
        days.append(today)
    return days


def closed_days_ahead(days: Sequence[Verdict]) -> int:
    """How many days in a row after these the game usually has next to nobody, as on an office's weekend."""
    ahead = (days[-1].volume.day + timedelta(count) for count in range(1, 7))
    return next((count for count, day in enumerate(ahead) if UsualVolume(days, day).is_open()), 6)
