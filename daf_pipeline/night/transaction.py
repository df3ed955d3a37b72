"""Write, check, publish. Whatever a run builds, readers see all of it or none."""

import time
from collections.abc import Collection, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

from daf_pipeline import libraries
from daf_pipeline.engine.building import dirty_cohorts
from daf_pipeline.engine.folder import ProjectFolder
from daf_pipeline.engine.plan import ALL_DAYS, Plan, Publication, Request
from daf_pipeline.engine.publishing import publish
from daf_pipeline.engine.renderer import EVERYTHING
from daf_pipeline.engine.workspace import Workspace, open_workspace
from daf_pipeline.errors import DafError
from daf_pipeline.exports.sink import export_tables
from daf_pipeline.ingest.ledger import read_ledger
from daf_pipeline.ingest.load import load_sources
from daf_pipeline.isolation import preload
from daf_pipeline.night.crew import side_by_side
from daf_pipeline.night.figures import Figures, changed_cohorts, cohort_figures
from daf_pipeline.night.graph import OUTPUTS, Graph
from daf_pipeline.night.stages import Night, Stage, stage_of
from daf_pipeline.operations.warnings import send_new_warnings, standing_warnings
from daf_pipeline.planning.planner import PLANNED_TABLES, make_plan, undo_unfinished_run
from daf_pipeline.quality.checks import Checker, Result

MOST_COHORTS = 2000


@dataclass(frozen=True)
class Started:
    name: str


@dataclass(frozen=True)
class Built:
    name: str  # A node of the graph.
    figures: Figures


@dataclass(frozen=True)
class Cohorts:
    figures: dict[str, Figures]
    changed: list[str]


Event = Started | Built | Result | Cohorts


def why_only_a_night_will_do(project: ProjectFolder, selected: Collection[str] = ()) -> str | None:
    """None if these assets can be built again on their own, beside the published tables."""
    published, graph = project.store.read("publication", Publication), Graph(project.catalog)
    if published is None:
        return "Nothing is published yet"
    if reading := [name for name in selected if graph.reads_the_log(name)]:
        return f"`{reading[0]}` reads the new source files"
    if published.plan.signature != project.signature:
        return "The settings or the SQL have changed"
    if published.plan.load != read_ledger(project.store).load:
        return "The stored events have changed since the last publication"
    return None


def whole_night(project: ProjectFolder, request: Request) -> Generator[Event, None, None]:
    """Hold the project's lock around this and `rebuild`."""
    graph = Graph(project.catalog)
    yield Started("reading")
    file_count = load_sources(project, project.workers.read if project.workers else None)
    yield Started("planning")
    if make_plan(project, request).is_training_due:
        preload("torch")
    yield from _carry_out(project, graph, Night(True, file_count), {*graph.order, *OUTPUTS})


def rebuild(
    project: ProjectFolder, selected: Collection[str], cohorts: Sequence[str] = ()
) -> Generator[Event, None, None]:
    """Builds some assets anew from the published state, or else some cohorts of every cohort table."""
    graph, published = Graph(project.catalog), undo_unfinished_run(project)
    assert published
    wanted = {name for name, table in project.catalog.items() if cohorts and table.by_cohort} | set(selected)
    for name in set(selected) & project.catalog.keys():
        wanted |= {helper for helper in graph.helpers(name) if project.catalog[helper].is_built_from_sql}
    plan, last = published.plan, project.store.read("plan", Plan)
    plan.number = max(plan.number, last.number if last else 0) + 1
    plan.previous_watermark, plan.late_from, plan.very_late_from = plan.watermark, None, None
    plan.first_days = {name: ALL_DAYS if name in wanted else plan.watermark for name in plan.first_days}
    plan.cohorts, plan.is_training_due, plan.is_only_upgrade = list(cohorts), not cohorts, False
    if wanted & {"models", "model_evaluations"}:
        plan.trained_on, plan.trained_definition, plan.is_training_overdue = plan.watermark, plan.definition, False
    project.store.write("plan", plan)
    yield from _carry_out(project, graph, Night(False), wanted | set(OUTPUTS))


def _carry_out(project: ProjectFolder, graph: Graph, night: Night, wanted: set[str]) -> Iterator[Event]:
    checker = Checker()
    yield from _build(project, graph, night, [name for name in graph.order if name in wanted], checker)
    yield Started("checking")
    with open_workspace(project) as work:
        warned = standing_warnings(work)
        results = checker.finish(work)
        with ThreadPoolExecutor(1) as pool:  # Recording the results takes as long as publishing.
            publishing = pool.submit(publish, work)
            yield from results
            publishing.result()
        send_new_warnings(work, warned)
        warnings = [f"{it.check_name}: {it.detail}" for it in results if not it.is_passed]
        yield Built(
            "warehouse", {"last complete day": str(work.plan.watermark), "warnings": "\n".join(warnings) or "None."}
        )
        yield Cohorts(cohort_figures(work), changed_cohorts(work))
    yield from _hand_on(project)


def _build(project: ProjectFolder, graph: Graph, night: Night, names: list[str], checker: Checker) -> Iterator[Event]:
    stages: dict[str, Stage] = {}  # By the first of its tables that comes up.
    for name in names:
        if name not in PLANNED_TABLES and (stage := stage_of(project.catalog, name)) and stage not in stages.values():
            stages[name] = stage
    tasks = {name: partial(_run, project, night, stage, checker) for name, stage in stages.items()}
    figures: dict[str, Figures] = {"source_files": {"files read": night.file_count}}
    for library in ("scipy.special", "lightgbm"):  # Two threads must not begin to import SciPy at once.
        libraries.load(library)
    # A cluster's tasks can be sent from one thread only.
    in_turn = nullcontext(lambda name: tasks[name]())
    with in_turn if project.workers else side_by_side(tasks, graph.needs, project.interrupt) as result_of:
        for name in names:
            if name in stages:
                yield Started(graph.key(stages[name].tables[0]))
                figures |= result_of(name)
            if name in graph.tables and not graph.is_written_by_command(name):
                yield Built(name, figures.get(name, {}))


def _run(project: ProjectFolder, night: Night, stage: Stage, checker: Checker) -> dict[str, Figures]:
    started = time.monotonic()
    with open_workspace(project) as work:
        figures = stage.run(night, work) or {}
        if "player_cohorts" in stage.tables:
            _require_few_cohorts(work)
        for name in stage.finished_tables if night.is_whole else ():
            checker.start(work, name)
    figures["seconds"] = round(time.monotonic() - started, 2)
    return {name: {} for name in stage.tables} | {stage.tables[0]: figures}


def _require_few_cohorts(work: Workspace) -> None:
    if (count := len(dirty_cohorts(work, [EVERYTHING]))) > MOST_COHORTS:
        raise DafError(f"{count:,} cohorts are more than the limit of {MOST_COHORTS:,}. Use a longer `cohort_grain`.")


def _hand_on(project: ProjectFolder) -> Iterator[Event]:
    from daf_pipeline.report.page import write_report

    yield Started("report")
    path = write_report(project)
    yield Built("report", {"path": path, "bytes": path.stat().st_size})
    yield Started("exports")
    try:
        sent = export_tables(project)
    except DafError as error:
        raise DafError(f"{error} The tables are published, and the next run will send them.") from None
    yield Built("exports", {"rows sent": sum(it.rows for it in sent)})
