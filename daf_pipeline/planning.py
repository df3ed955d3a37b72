"""Makes a run's plan: from the new events to the watermark, the feed's health and the days to recompute."""

import math
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta

import polars as pl

from daf_pipeline.errors import DafError
from daf_pipeline.ingest.ledger import Ledger, ingested_tables, read_ledger
from daf_pipeline.models import feed
from daf_pipeline.project import Project
from daf_pipeline.sql import literal
from daf_pipeline.warehouse.building import build
from daf_pipeline.warehouse.catalog import catalog
from daf_pipeline.warehouse.plan import (
    ALL_DAYS,
    Facts,
    Plan,
    Publication,
    Request,
    mark_built,
    signature,
    today,
)
from daf_pipeline.warehouse.renderer import Slice
from daf_pipeline.warehouse.store import Store
from daf_pipeline.warehouse.workspace import Workspace, open_workspace

LATE_DAYS = 7
# Very late events reach the shared statistics at once if that is cheap, or if they are many.
PLAYS_CHEAP_TO_RECOMPUTE = 500_000
VERY_LATE_SHARE_THAT_MATTERS = 0.002
PLAYS_PER_FILE = 2_000_000
PLANNED_TABLES = ("late_players", "player_days", "feed_days")


def make_plan(project: Project, request: Request) -> Plan:
    """Undoes any unfinished run, and plans from the last published one."""
    store, settings = project.store, project.settings
    if request.as_of and request.as_of > today(settings):
        raise DafError(f"--as-of {request.as_of} lies in the future.")
    ledger, published = read_ledger(store), undo_unfinished_run(store)
    previous = published.plan if published else Plan()

    plan = Plan(
        number=(store.read("plan", Plan) or previous).number + 1,
        request=request,
        load=ledger.load,
        previous_watermark=previous.watermark if published else None,
        span_days=previous.span_days,
    )
    # Until it is whole it has no signature, so that no step takes it, or the plan before, for current.
    store.write("plan", plan)
    with open_workspace(project, plan) as work:
        plan.facts = _facts(work, previous)
        work.follow(plan)
        new_from = _first_new_day(plan, ledger, previous)
        very_late_count = _find_late_players(work, previous, new_from)

        plan.span_days = _span_days(work)
        _set_first_days(work, previous, new_from, {})
        build("player_days", work)
        feed_changed_from = _judge_feed(work)
        plan.advanced_at = previous.advanced_at if plan.watermark == plan.previous_watermark else datetime.now(UTC)
        work.follow(plan)

        _decide_training(work, previous)
        shared_from = _first_shared_day(work, previous, very_late_count)
        changes = {name: shared_from for name, it in catalog().items() if it.build == "global" and not it.is_per_player}
        _set_first_days(work, previous, min(new_from, plan.watermark), {**changes, "feed_days": feed_changed_from})
    plan.signature = signature(settings)
    store.write("plan", plan)
    for name in PLANNED_TABLES:
        mark_built(store, name, plan)
    return plan


def undo_unfinished_run(store: Store) -> Publication | None:
    """Puts every table back to the last committed load and run. Returns that run."""
    published, last_plan = store.read("publication", Publication), store.read("plan", Plan)
    if last_plan and (published is None or last_plan.number != published.plan.number):
        store.write("plan", Plan(number=last_plan.number))  # With no signature, so that no step builds on it.
    store.roll_back(ingested_tables(), read_ledger(store).tables)
    derived = [name for name, model in catalog().items() if model.is_derived]
    store.roll_back(derived, published.tables if published else {})
    return published


def _facts(work: Workspace, previous: Plan) -> Facts:
    def has_rows(name: str) -> bool:
        return work.store.table(name).snapshot.rows > 0

    keys = work.frame(f"select distinct unnest(json_keys(attributes)) as name from ({work.select('raw_players')})")
    names = {
        name.lower(): name for name in sorted(keys["name"]) if name and name.lower() not in catalog()["players"].columns
    }
    return Facts(
        log_start=previous.facts.log_start,
        has_purchases=work.settings.source.purchases is not None,
        has_aliases=has_rows("raw_aliases"),
        has_level_order=has_rows("raw_levels"),
        attribute_names=sorted(names.values()),
    )


def _first_new_day(plan: Plan, ledger: Ledger, previous: Plan) -> date:
    """From this day on, everything is recomputed for everyone."""
    if plan.previous_watermark is None or plan.request.full_refresh:
        return ALL_DAYS
    rebuilds = [day for load, day in ledger.rebuilds.items() if load > previous.load]
    return _earliest([plan.previous_watermark + timedelta(1), plan.request.as_of, *rebuilds])


def _find_late_players(work: Workspace, previous: Plan, new_from: date) -> int:
    """Stores who has new events, aliases or a registration on days already built. Counts the very late plays."""
    if new_from == ALL_DAYS:
        work.write("late_players", pl.DataFrame())
        return 0

    def arrived(name: str) -> str:
        return f"select * from ({work.select(name)}) where load_number > {previous.load}"

    given = {name: arrived(name) for name in ("raw_plays", "raw_purchases")}
    built, very_late_before = (
        Slice(last=new_from - timedelta(1)),
        literal(previous.watermark - timedelta(LATE_DAYS)),
    )
    work.keep(
        "late_days",
        f"""
        with merged as (
            select alias_id as player_id, player_id as main_id from ({arrived("raw_aliases")})
            union select player_id, player_id from ({arrived("raw_aliases")})
            union select coalesce(aliases.player_id, listed.player_id), coalesce(aliases.player_id, listed.player_id)
            from ({arrived("raw_players")}) as listed
            left join ({work.select("raw_aliases")}) as aliases on listed.player_id = aliases.alias_id
        )
        select player_id, play_date as day, count(*) as play_count
        from ({work.select("plays", built, given)}) group by all
        union all
        select player_id, purchase_date, 0 from ({work.select("purchases", built, given)})
        union all
        select player_id, min(first_play_date) over (partition by main_id), 0
        from merged left join ({work.select("player_cohorts", built)}) using (player_id)""",
    )
    work.write(
        "late_players",
        f"""select player_id, min(day) < {very_late_before} as is_very_late
        from late_days where day is not null group by player_id""",
    )
    row = work.connection.execute(
        f"""
        select min(greatest(day, {very_late_before})), min(day) filter (day < {very_late_before}),
            coalesce(sum(play_count) filter (day < {very_late_before}), 0)
        from late_days where day is not null"""
    ).fetchall()[0]
    work.plan.late_from, work.plan.very_late_from = row[0], row[1]
    return int(row[2])


def _span_days(work: Workspace) -> int:
    """Days to a data file: a power of two, so that spans nest as the game grows or shrinks."""
    files = work.store.table("raw_plays").snapshot.files
    if not files:
        raise DafError("The source files hold no plays. Check the mapping in daf.toml.")
    day_count = len({day for file in files for day in range(_ordinal(file.first_day), _ordinal(file.last_day) + 1)})
    plays_per_day = sum(file.rows for file in files) / day_count
    return int(2 ** min(max(round(math.log2(PLAYS_PER_FILE / plays_per_day)), 0), 12))


def _judge_feed(work: Workspace) -> date:
    """Sets the watermark and writes `feed_days`. Returns the first day whose verdict changed."""
    plan, settings = work.plan, work.settings
    recount_from = _earliest([plan.first_days["player_days"], plan.late_from, plan.very_late_from])
    if recount_from <= plan.facts.log_start:
        recount_from = ALL_DAYS
    before = work.frame(f"{work.select('feed_days')} order by play_date")
    columns = ["play_date", "player_count", "play_count", "reach_hour"]
    recounted = work.select("daily_volumes", Slice(None if recount_from == ALL_DAYS else recount_from))
    rows = before.filter(pl.col("play_date") < recount_from, pl.col("play_count") > 0).select(columns).rows()
    rows += work.connection.execute(f"select {', '.join(columns)} from ({recounted}) order by play_date").fetchall()
    volumes = {row[0]: feed.Volume(*row) for row in rows}

    days = feed.believable_days(list(volumes.values()))
    if not days:
        cut = f" up to {plan.request.as_of}" if plan.request.as_of else " but those of `ignored_player_ids`"
        raise DafError(f"The log has no plays{cut}.")
    watermark = plan.request.as_of or feed.watermark(days, today(settings))
    if watermark is None:
        raise DafError(
            f"The log's only day, {days[0].day}, has not ended. Run tomorrow, or with --as-of {days[0].day}."
        )
    if not plan.request.as_of and plan.previous_watermark and plan.previous_watermark <= days[-1].day:
        watermark = max(watermark, plan.previous_watermark)
    plan.watermark, plan.facts.log_start = watermark, days[0].day
    plan.unfinished_day = today(settings) if max(volumes) >= today(settings) else None

    dates = [days[0].day + timedelta(offset) for offset in range((watermark - days[0].day).days + 1)]
    calendar = [volumes.get(day, feed.Volume(day, 0, 0)) for day in dates]
    verdicts = feed.judge_days(calendar, settings.accepted_days, settings.excluded_days)
    judged = pl.DataFrame(
        [
            (*vars(volume).values(), verdict.expected_play_count, verdict.status, verdict.is_faulty)
            for volume, verdict in zip(calendar, verdicts, strict=True)
        ],
        schema=[*columns, "expected_play_count", "status", "is_faulty"],
        orient="row",
        infer_schema_length=None,
    ).with_columns(day_number=(~pl.col("is_faulty")).cum_sum())
    work.write("feed_days", judged)
    changed = judged.join(before, on=["play_date", "is_faulty"], how="anti")["play_date"]
    return _earliest([watermark, *changed])


def _decide_training(work: Workspace, previous: Plan) -> None:
    plan = work.plan
    plan.definition = f"{work.sql.fingerprint('churn_features')}-{work.settings.ppd_bins}-{work.settings.tenure_days}"
    age = (plan.watermark - (previous.trained_on or ALL_DAYS)).days
    is_due = not 0 <= age < work.settings.retrain_days or plan.definition != previous.trained_definition
    plan.is_training_due = is_due if plan.request.retrain is None else plan.request.retrain
    plan.is_training_overdue = is_due and not plan.is_training_due
    plan.trained_on = plan.watermark if plan.is_training_due else previous.trained_on
    plan.trained_definition = plan.definition if plan.is_training_due else previous.trained_definition


def _first_shared_day(work: Workspace, previous: Plan, very_late_count: int) -> date:
    """From this day on, statistics that all players share are recomputed, and so is all that uses them."""
    plan = work.plan
    recent_from = plan.late_from or plan.watermark
    stale_from = _earliest([previous.stale_from, plan.very_late_from, date.max])
    if stale_from == date.max:
        return recent_from
    plays = work.value(f"select coalesce(sum(play_count), 0) from ({work.select('feed_days', Slice(stale_from))})")
    is_worth_it = plays <= PLAYS_CHEAP_TO_RECOMPUTE or very_late_count >= VERY_LATE_SHARE_THAT_MATTERS * plays
    if is_worth_it or plan.is_training_due or plan.request.full_refresh:
        return min(stale_from, recent_from)
    plan.stale_from = stale_from
    return recent_from


def _set_first_days(work: Workspace, previous: Plan, new_from: date, changes: dict[str, date]) -> None:
    """A model is recomputed from the first day on which it, or anything above it, changed."""
    plan = work.plan
    plan.first_days = {}
    for name, model in catalog().items():
        days = [new_from, changes.get(name), *(plan.first_days[parent] for parent in model.parents)]
        if model.build in ("cohort", "global"):
            plan.fingerprints[name] = work.sql.fingerprint(name)
            if plan.fingerprints[name] != previous.fingerprints.get(name):
                days.append(ALL_DAYS)
        # What Python writes is a record, or is judged anew each run. It passes on only its own changes.
        plan.first_days[name] = _earliest(days if model.sql else [new_from, changes.get(name)])


def _earliest(days: Iterable[date | None]) -> date:
    return min(day for day in days if day)


def _ordinal(day: date | None) -> int:
    return (day or ALL_DAYS).toordinal()
