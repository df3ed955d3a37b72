"""What can be said of a day of the feed, and how far below the usual a count must lie to be called low."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from statistics import median

from daf_pipeline.models.feed import Volume
from daf_pipeline.models.returns import Segment

# A count is low if it is under this share of the expected, and this many deviations below.
LOW_SHARE, LOW_DEVIATIONS = 0.7, 4.5


@dataclass(frozen=True)
class Gap:
    """Players of a segment who went missing on one day. The counts are of its regulars on that day."""

    since: date
    segment: Segment
    expected_count: float
    seen_count: int


@dataclass
class Verdict:
    volume: Volume
    status: str = "ok"
    expected_play_count: float | None = None
    expected_event_count: float | None = None
    regular_count: int | None = None
    expected_regular_count: float | None = None
    gaps: list[Gap] = field(default_factory=list)

    @property
    def is_faulty(self) -> bool:
        return self.status in ("missing", "low", "excluded")


def robust_deviation(values: Sequence[float]) -> float:
    """The standard deviation of normal values, from their median distance, which a few outliers do not move."""
    centre = median(values)
    return 1.4826 * median(abs(value - centre) for value in values)
