"""Checks that the settings know all that the log brings. Only false visits stop a run."""

from datetime import timedelta

from daf_pipeline.engine.plan import ALL_DAYS
from daf_pipeline.engine.renderer import Slice
from daf_pipeline.engine.workspace import Workspace
from daf_pipeline.ingest.ledger import read_ledger
from daf_pipeline.quality.measures import Check, Measurement, recomputed_days
from daf_pipeline.readers.files import discover, is_excluded
from daf_pipeline.readers.names import activity_name
from daf_pipeline.readers.refusal import shown
from daf_pipeline.sql import literal

MOST_NAMED = 20
LONE_PLAYERS_TO_WARN, LONE_PLAYERS_TO_STOP = 10, 30


def _unread_files(work: Workspace) -> list[Measurement]:
    """It warns on every night, until the file is mapped, excluded or gone."""
    ledger, source = read_ledger(work.store), work.settings.source
    present = {file.name for file in discover(source, work.project.folder)} if ledger.unplaced else set()
    names = [
        name
        for name, holder in sorted(ledger.unplaced.items())
        if holder in present and holder not in ledger.retracted and not is_excluded(name, source.exclude)
    ]
    detail = (
        f"A new kind of file was not read: {shown(names, MOST_NAMED)}. "
        "Run `daf init` again to map it, or add it to `source.exclude`."
    )
    return [Measurement(len(names), 0, detail)]


def _lone_events(work: Workspace, least_players: int) -> list[str]:
    """Unlisted events that come as a message does: nearly never during a visit, and mostly on a day without one."""
    first = min(recomputed_days(work, "event_days").first or ALL_DAYS, work.plan.watermark - timedelta(6))
    days = Slice(first, work.plan.watermark)
    unlisted = work.value(f"select list(distinct event_name) from ({work.select('event_kinds')}) where not is_listed")
    if not (unlisted and work.plan.facts.has_plays):  # In a log of visits, every event stands alone.
        return []
    found = work.connection.execute(
        f"""
        create temp table if not exists lone_events as  -- Two checks ask.
        with unlisted as (
            -- A server may log one message under several names, such as sent and delivered.
            select player_id, event_date as play_date, event_name, last_occurred_at, sum(event_count) over (
                partition by player_id, event_date order by last_occurred_at
                range between interval 5 seconds preceding and interval 5 seconds following
            ) as own_count
            from ({work.select("event_days", days)}) where event_name in {literal(unlisted)}
        )
        select event_name, count(distinct player_id) filter (days.event_count = own_count) as player_count
        from unlisted
        join ({work.select("player_days", days)}) as days using (player_id, play_date)
        join ({work.select("session_days", days)}) as sessions using (player_id, play_date)
        where last_occurred_at between started_at and ended_at
        group by event_name
        having avg((sessions.event_count <= own_count and sessions.play_count = 0)::integer) > 0.9
            and avg((days.event_count = own_count)::integer) > 0.5;
        select event_name from lone_events where player_count >= {least_players} order by event_name"""
    )
    return [name for (name,) in found.fetchall()]


def _false_visits(work: Workspace) -> list[Measurement]:
    """No data tells a message from a real visit to a web shop, and either guess would falsify churn."""
    names = [name for name in _lone_events(work, LONE_PLAYERS_TO_STOP) if activity_name(name) in (None, "uninstall")]
    detail = (
        f"Players do nothing else around {shown(names, MOST_NAMED)}, so counting that as a visit may hide their "
        "leaving. In `[source.events]`, add each to `passive` if it happens without the player, to `uninstalls` if it "
        "says that the game was removed, or else to `activity`."
    )
    return [Measurement(len(names), 0, detail)]


def _new_events(work: Workspace) -> list[Measurement]:
    names = sorted({*work.plan.facts.unlisted_events, *_lone_events(work, LONE_PLAYERS_TO_WARN)})
    detail = (
        f"Events in no list count as the player being there: {shown(names, MOST_NAMED)}. Add each to a list in "
        "`[source.events]`, such as `passive` if it happens without the player. It then counts so from its first day."
    )
    return [Measurement(len(names), 0, detail)]


INPUT_CHECKS = [
    Check("source_files", "files_are_known", "No file is of a new kind.", _unread_files, is_blocking=False),
    Check("source_files", "events_are_known", "No event needs a list.", _new_events, is_blocking=False),
    Check("source_files", "visits_are_real", "No unlisted event makes absent players look present.", _false_visits),
]
