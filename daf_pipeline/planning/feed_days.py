"""Counts each day's volume, and from that sets the watermark and the feed's health."""

from collections import defaultdict
from dataclasses import astuple, fields
from datetime import date, timedelta
from itertools import takewhile

import polars as pl

from daf_pipeline.engine.building import build
from daf_pipeline.engine.plan import ALL_DAYS, Plan, earliest, today
from daf_pipeline.engine.renderer import Slice
from daf_pipeline.engine.workspace import Workspace
from daf_pipeline.errors import DafError
from daf_pipeline.models import feed, feed_faults
from daf_pipeline.models.feed import Volume
from daf_pipeline.models.feed_verdicts import Gap, Verdict
from daf_pipeline.models.returns import FOLLOW_UP_DAYS, Returns, describe

FEED_TABLES = ("feed_days", "feed_gaps", "lost_days")
_VOLUME = ["play_date", "player_count", "play_count", "reach_hour", "event_count"]
_VERDICT = [it.name for it in fields(Verdict) if it.name not in ("volume", "gaps")]


def set_watermark(work: Workspace) -> dict[date, Volume]:
    """Sets both ends of the log in the plan. Returns the volume of each day with players."""
    plan, settings = work.plan, work.settings
    recount_from = plan.changed_from("player_days")
    if recount_from <= plan.facts.log_start:
        recount_from = ALL_DAYS
    recounted = work.select("daily_volumes", Slice(None if recount_from == ALL_DAYS else recount_from))
    kept = work.frame(work.select("feed_days")).filter(pl.col("play_date") < recount_from, pl.col("player_count") > 0)
    rows = kept.select(_VOLUME).rows()
    rows += work.connection.execute(f"select {', '.join(_VOLUME)} from ({recounted})").fetchall()
    volumes = {row[0]: Volume(*row) for row in sorted(rows)}

    days = feed.believable_days(list(volumes.values()))
    if not days:
        cut = f" up to {plan.request.as_of}" if plan.request.as_of else " but those of `ignored_player_ids`"
        raise DafError(f"The log has no plays or other activity{cut}.")
    watermark = plan.request.as_of or _last_complete_day(work, days)
    if watermark is None:
        raise DafError(
            f"The log's only day, {days[0].day}, has not ended. Run tomorrow, or with --as-of {days[0].day}."
        )
    plan.watermark, plan.facts.log_start = watermark, days[0].day
    plan.unfinished_day = today(settings) if max(volumes) >= today(settings) else None
    return volumes


def judge_feed(work: Workspace, volumes: dict[date, Volume], previous: Plan) -> date:
    """Writes the `FEED_TABLES`. Returns the first day on which a verdict that others rest on changed."""
    plan, settings = work.plan, work.settings
    build("profile_days", work)
    first = plan.changed_from("return_counts")
    plan.first_days["return_counts"] = first if first == ALL_DAYS else first - timedelta(FOLLOW_UP_DAYS)
    build("return_counts", work)

    plan.fingerprints["gap_players"] = work.sql.fingerprint("gap_players")
    was_judged_alike = plan.fingerprints["gap_players"] == previous.fingerprints.get("gap_players")
    if not was_judged_alike or plan.facts.log_start != previous.facts.log_start:
        first = ALL_DAYS
    stored = _stored_verdicts(work)
    unsettled = [it.volume.day for it in stored if not _agrees_with_settings(work, it)]
    first = max(earliest([first, *unsettled]), plan.facts.log_start)

    gap_days = max(settings.eligible_days, settings.churn_days)
    days_read = feed_faults.DAYS_READ + max(gap_days, feed_faults.NAMED_GAP_DAYS)
    verdicts = feed_faults.judge_days(
        [it for it in stored if plan.facts.log_start <= it.volume.day < first],
        [volumes.get(day, Volume(day, 0, 0)) for day in pl.date_range(first, plan.watermark, eager=True)],
        read_returns(work, first - timedelta(days_read), "second_attribute is null"),
        settings.accepted_days,
        settings.excluded_days,
        gap_days,
    )
    if _runs_past_the_log(work, verdicts):
        plan.watermark = _last_complete_day(work, feed.believable_days(list(volumes.values()))) or max(volumes)
        verdicts = [it for it in verdicts if it.volume.day <= plan.watermark]
    plan.closed_days = feed_faults.closed_days_ahead(verdicts)

    _write_verdicts(work, verdicts)
    statuses = {it.volume.day: it.status for it in stored}
    changed = [it.volume.day for it in verdicts if statuses.get(it.volume.day) != it.status]
    rejudged = Slice(None if first == plan.facts.log_start else min(first, plan.watermark))
    return earliest([plan.watermark, *changed, _write_lost_days(work, rejudged)])


def read_returns(work: Workspace, first: date, condition: str = "true") -> Returns:
    first = max(first, work.plan.facts.log_start)
    rows = work.frame(f"{work.select('return_counts', Slice(first))} and {condition}")
    return Returns.from_rows(rows, first, work.plan.watermark)


def _last_complete_day(work: Workspace, days: list[Volume]) -> date | None:
    """A day that was once complete stays so."""
    day, previous = feed.watermark(days, today(work.settings)), work.plan.previous_watermark
    return max(day, previous) if day and previous and previous <= days[-1].day else day


def _runs_past_the_log(work: Workspace, verdicts: list[Verdict]) -> bool:
    """Whether `--as-of` names days that have not been delivered. Scores for them would stand for good."""
    empty_end = list(takewhile(_is_undelivered, reversed(verdicts)))
    missing = [it for it in empty_end if it.status == "missing"]
    if not (missing and work.plan.request.as_of):
        return False
    later = work.select("event_kinds", Slice(work.plan.watermark + timedelta(1)))
    later_count = work.value(f"select coalesce(sum(event_count), 0) from ({later})")
    return bool(later_count <= feed.STRAY_SHARE * (missing[-1].expected_event_count or 0))


def _is_undelivered(verdict: Verdict) -> bool:
    return verdict.status == "missing" or (not verdict.volume.player_count and verdict.status != "accepted")


def _agrees_with_settings(work: Workspace, verdict: Verdict) -> bool:
    day, settings = verdict.volume.day, work.settings
    settled = "excluded" if day in settings.excluded_days else "accepted" if day in settings.accepted_days else None
    return verdict.status == settled if settled else verdict.status not in ("excluded", "accepted")


def _stored_verdicts(work: Workspace) -> list[Verdict]:
    gaps = defaultdict(list)
    for it in work.frame(f"{work.select('feed_gaps')} order by since_date, segment").to_dicts():
        segment = ((it["attribute"], it["value"]),) if it["attribute"] else ()
        gaps[it["play_date"]].append(Gap(it["since_date"], segment, it["expected_count"], it["seen_count"]))
    days = work.frame(f"{work.select('feed_days')} order by play_date")
    return [
        Verdict(Volume(*volume), **verdict, gaps=gaps[volume[0]])
        for volume, verdict in zip(days.select(_VOLUME).rows(), days.select(_VERDICT).to_dicts(), strict=True)
    ]


def _write_verdicts(work: Workspace, verdicts: list[Verdict]) -> None:
    days = pl.DataFrame(
        [(*vars(it.volume).values(), *(getattr(it, name) for name in _VERDICT), it.is_faulty) for it in verdicts],
        schema=[*_VOLUME, *_VERDICT, "is_faulty"],
        orient="row",
        infer_schema_length=None,
    )
    work.write("feed_days", days.with_columns(day_number=(~pl.col("is_faulty")).cum_sum()))
    gaps = [
        (it.volume.day, gap.since, describe(gap.segment), *(gap.segment or [(None, None)])[0], *astuple(gap)[2:])
        for it in verdicts
        for gap in it.gaps
    ]
    if gaps or work.store.table("feed_gaps").snapshot.rows:
        columns = list(work.catalog["feed_gaps"].columns)
        work.write("feed_gaps", pl.DataFrame(gaps, schema=columns, orient="row", infer_schema_length=None))


def _write_lost_days(work: Workspace, days: Slice) -> date | None:
    """Returns the first day whose rows changed."""
    before = work.select("lost_days", days)
    if not work.value(f"select true from ({work.select('feed_gaps', days)}) union all select true from ({before})"):
        return None
    after = work.keep("lost", work.select("gap_players", days))
    changed = work.value(f"select min(play_date) from (({before} except {after}) union all ({after} except {before}))")
    work.write("lost_days", after, replacing=days)
    return changed
