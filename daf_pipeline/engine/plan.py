"""The plan: which days and players a run recomputes. It is the manifest that every step reads."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from daf_pipeline.errors import DafError
from daf_pipeline.settings.project import Settings
from daf_pipeline.storage.store import Store
from daf_pipeline.storage.table import Snapshot

ALL_DAYS = date.min
STALLED_AFTER_DAYS = 2
# A log that ends this many days ago is a live feed that has stopped. An older one is an archive.
STALLED_LAG_DAYS = range(4, 31)


class Request(BaseModel):
    """What the user asked of a run."""

    as_of: date | None = None
    retrain: bool | None = None
    full_refresh: bool = False


class Facts(BaseModel):
    """What the SQL models know about the log."""

    log_start: date = date(2000, 1, 1)
    all_events_from: date | None = None  # Before it, storage format 1 kept only the plays and purchases.
    has_plays: bool = True
    has_purchases: bool = False  # Whether the settings map purchases.
    has_amounts: bool = False  # And their amounts can be added up.
    has_spend: bool = False  # And somebody has paid.
    currencies: list[str] = []
    has_accounts: bool = False
    has_linked_ids: bool = False
    has_level_order: bool = False
    levels_unordered_from: date | None = None  # The day on which the levels' numbers proved to be no order.
    has_profile_events: bool = False  # Whether events give attributes or registration times.
    attribute_names: list[str] = []
    fixed_attributes: list[str] = []  # Those of the players file that hold from a player's first day.
    unlisted_events: list[str] = []  # Names that came with this run for the first time, and that no setting has.


class Plan(BaseModel):
    number: int = 0
    format_version: int = 1  # The storage format of the release that made it.
    request: Request = Request()
    signature: str = ""
    load: int = 0  # The last load of source files that it covers.
    facts: Facts = Facts()
    watermark: date = date(2000, 1, 1)
    previous_watermark: date | None = None
    day_start: str | None = None  # The hour and the zone in which its days begin.
    unfinished_day: date | None = None  # A day with plays that had not ended on the clock.
    advanced_at: datetime | None = None  # When the watermark last moved.
    closed_days: int = 0  # The days after it on which this game usually has nobody.
    levels_judged_on: date | None = None  # No later day bears on `facts.levels_unordered_from`.
    span_days: int = 4096  # Days to a data file.

    fingerprints: dict[str, str] = {}
    first_days: dict[str, date] = {}  # By model: from this day on it is recomputed for everyone.
    late_from: date | None = None  # From this day on, for the players in `late_players`.
    very_late_from: date | None = None  # From this day on, for those of them who are `is_very_late`.
    stale_from: date | None = None  # Shared statistics lack very late events from this day on.

    definition: str = ""  # A fingerprint of all that shapes the features and labels.
    is_training_due: bool = False
    is_training_overdue: bool = False  # It was due, and the user said no.
    trained_on: date | None = None
    trained_definition: str = ""
    is_only_upgrade: bool = False  # The first run after a migration, with no new rows. It changes no score.
    cohorts: list[str] = []  # If any, the run rebuilds these cohorts and nothing else.

    def stall(self) -> str | None:
        """What to tell the operator if the watermark has stood still for too long."""
        now = datetime.now(UTC)
        has_stood_still = self.advanced_at and (now - self.advanced_at).days >= STALLED_AFTER_DAYS + self.closed_days
        lag = (now.date() - self.watermark).days - self.closed_days
        if self.request.as_of and self.request.as_of > self.watermark:
            return (
                f"The log is complete only up to {self.watermark}, so the days up to --as-of {self.request.as_of} wait."
            )
        if self.request.as_of or not (has_stood_still or lag in STALLED_LAG_DAYS):
            return None
        return f"The feed has stalled: the days from {self.watermark + timedelta(1)} on are incomplete, and not scored."

    def changed_from(self, name: str) -> date:
        """The first day on which any player's rows of a model are recomputed."""
        return earliest([self.first_days[name], self.late_from, self.very_late_from])

    def template_facts(self) -> dict[str, Any]:
        return {**dict(self.facts), "watermark": self.watermark}


class Publication(BaseModel):
    """A plan that was carried out and checked, with the tables as it left them. Writing it commits the run."""

    plan: Plan
    tables: dict[str, Snapshot]


def current_plan(store: Store) -> Plan:
    if plan := store.read("plan", Plan):
        return plan
    raise DafError("Nothing has been built yet. Start with `daf run` or the schedule.")


def today(settings: Settings) -> date:
    """The game's day that is running now."""
    return (datetime.now(ZoneInfo(settings.timezone)) - timedelta(hours=settings.day_start_hour)).date()


def earliest(days: Iterable[date | None]) -> date:
    return min(day for day in days if day)
