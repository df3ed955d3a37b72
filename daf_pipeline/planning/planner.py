"""Makes a run's plan."""

import math
from datetime import UTC, date, datetime, timedelta

from daf_pipeline.engine.building import build
from daf_pipeline.engine.folder import ProjectFolder
from daf_pipeline.engine.plan import (
    ALL_DAYS,
    Plan,
    Publication,
    Request,
    earliest,
    today,
)
from daf_pipeline.engine.workspace import Workspace, open_workspace
from daf_pipeline.errors import DafError
from daf_pipeline.ingest.ledger import Ledger, ingested_tables, read_ledger
from daf_pipeline.ingest.migration import is_only_upgrade, migrate
from daf_pipeline.planning.erasure import erase_forgotten
from daf_pipeline.planning.facts import find_facts, judge_level_order
from daf_pipeline.planning.feed_days import FEED_TABLES, judge_feed, set_watermark
from daf_pipeline.planning.lateness import find_late_players, first_shared_day, link_ids
from daf_pipeline.planning.retraction import withdraw_newest_records
from daf_pipeline.storage.format import FORMAT_VERSION

PLAYS_PER_FILE = 2_000_000
PLANNED_TABLES = (
    "player_ids",
    "late_players",
    "session_days",
    "player_days",
    "profile_days",
    "return_counts",
    *FEED_TABLES,
)


def make_plan(project: ProjectFolder, request: Request) -> Plan:
    """Undoes any unfinished run, and plans from the last published one."""
    store, settings = project.store, project.settings
    if request.as_of and request.as_of > today(settings):
        raise DafError(f"--as-of {request.as_of} lies in the future.")
    published, ledger = undo_unfinished_run(project), read_ledger(store)
    if ledger.is_erasure_due:
        erase_forgotten(project, ledger, published)
    previous = published.plan if published else Plan()

    plan = Plan(
        number=(store.read("plan", Plan) or previous).number + 1,
        format_version=FORMAT_VERSION,
        request=request,
        load=ledger.load,
        previous_watermark=previous.watermark if published else None,
        day_start=f"{settings.day_start_hour} {settings.timezone}",
        span_days=previous.span_days,
    )
    # Until it is whole it has no signature, so that no step takes it, or the plan before, for current.
    store.write("plan", plan)
    with open_workspace(project, plan) as work:
        plan.facts = find_facts(work, ledger, previous)
        work.follow(plan)
        new_from = _first_new_day(plan, ledger, previous)
        very_late_count = find_late_players(work, previous, new_from, link_ids(work, new_from))

        plan.span_days = _span_days(work)
        _set_first_days(work, previous, new_from, {})
        build("session_days", work)
        build("player_days", work)
        # A day that was complete may not be so without a retracted file, or on another clock.
        has_retraction = ledger.last_retraction > previous.load
        may_fall = has_retraction or previous.day_start not in (None, plan.day_start)
        if published and may_fall:
            plan.previous_watermark = None
        volumes = set_watermark(work)
        work.follow(plan)
        judge_level_order(work, previous)
        _set_first_days(work, previous, min(new_from, plan.watermark), {})
        feed_changes = dict.fromkeys(FEED_TABLES, judge_feed(work, volumes, previous))
        if published and may_fall:
            plan.previous_watermark = min(previous.watermark, plan.watermark)
            if plan.watermark == previous.watermark or (plan.watermark < previous.watermark and not request.as_of):
                withdraw_newest_records(work, published, plan.watermark + timedelta(0 if has_retraction else 1))
        plan.advanced_at = previous.advanced_at if plan.watermark == plan.previous_watermark else datetime.now(UTC)
        work.follow(plan)

        plan.is_only_upgrade = not request.retrain and is_only_upgrade(work, previous)
        _decide_training(work, previous, ledger)
        shared_from = first_shared_day(work, previous, very_late_count)
        changes = {
            name: shared_from
            for name, it in work.catalog.items()
            if it.is_built_from_sql and not it.by_cohort and not it.is_per_player
        }
        _set_first_days(work, previous, min(new_from, plan.watermark), changes | feed_changes)
    plan.signature = project.signature
    store.write("plan", plan)
    return plan


def undo_unfinished_run(project: ProjectFolder) -> Publication | None:
    """Puts every table back to the last committed load and run. Returns that run."""
    migrate(project)
    store = project.store
    published, last_plan = store.read("publication", Publication), store.read("plan", Plan)
    if last_plan and (published is None or last_plan.number != published.plan.number):
        store.write("plan", Plan(number=last_plan.number))  # With no signature, so that no step builds on it.
    store.roll_back(ingested_tables(), read_ledger(store).tables)
    derived = [name for name, model in project.catalog.items() if model.is_derived]
    store.roll_back(derived, published.tables if published else {})
    return published


def _first_new_day(plan: Plan, ledger: Ledger, previous: Plan) -> date:
    """From this day on, everything is recomputed for everyone."""
    if plan.previous_watermark is None or plan.request.full_refresh:
        return ALL_DAYS
    rebuilds = [day for load, day in ledger.rebuilds.items() if load > previous.load]
    return earliest([plan.previous_watermark + timedelta(1), plan.request.as_of, *rebuilds])


def _span_days(work: Workspace) -> int:
    """Days to a data file: a power of two, so that spans nest as the game grows or shrinks."""
    files = work.store.table("raw_events").snapshot.files
    if not files:
        raise DafError("The source files hold no events. Check the mapping in daf.toml.")
    day_count = len({day for file in files for day in range(_ordinal(file.first_day), _ordinal(file.last_day) + 1)})
    plays_per_day = sum(file.rows for file in files) / day_count
    return int(2 ** min(max(round(math.log2(PLAYS_PER_FILE / plays_per_day)), 0), 12))


def _decide_training(work: Workspace, previous: Plan, ledger: Ledger) -> None:
    plan = work.plan
    plan.definition = f"{work.sql.fingerprint('churn_features')}-{work.settings.ppd_bins}-{work.settings.tenure_days}"
    plan.definition += f"-{work.sql.timeless_fingerprint('churn_labels')}"
    if ledger.last_retraction:  # No model from before it may stay, however well it seems to do.
        plan.definition += f"-{ledger.last_retraction}"
    age = (plan.watermark - (previous.trained_on or ALL_DAYS)).days
    is_due = not 0 <= age < work.settings.retrain_days or plan.definition != previous.trained_definition
    plan.is_training_due = is_due if plan.request.retrain is None else plan.request.retrain
    plan.is_training_overdue = is_due and not plan.is_training_due
    plan.trained_on = plan.watermark if plan.is_training_due else previous.trained_on
    plan.trained_definition = plan.definition if plan.is_training_due else previous.trained_definition


def _set_first_days(work: Workspace, previous: Plan, new_from: date, changes: dict[str, date]) -> None:
    """A model is recomputed from the first day on which it, or anything above it, changed."""
    plan = work.plan
    plan.first_days = {}
    for name, model in work.catalog.items():
        days = [new_from, changes.get(name), *(plan.first_days[parent] for parent in model.parents)]
        if model.is_built_from_sql:
            plan.fingerprints[name] = work.sql.fingerprint(name)
            if plan.fingerprints[name] != previous.fingerprints.get(name):
                days.append(ALL_DAYS)
        # What Python writes is a record, or is judged anew each run. It passes on only its own changes.
        plan.first_days[name] = earliest(days if model.sql else [new_from, changes.get(name)])


def _ordinal(day: date | None) -> int:
    return (day or ALL_DAYS).toordinal()
