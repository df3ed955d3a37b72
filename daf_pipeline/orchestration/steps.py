"""The one step that materializes a project's assets, and the one that rebuilds a cohort.

A run is a single step because it is a single transaction: it holds the lock from reading to publishing, whatever
executor the host has. Each asset is still reported as soon as it is built, and any of them can be selected alone.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import dagster as dg

from daf_pipeline.engine.folder import ProjectFolder
from daf_pipeline.engine.plan import Request
from daf_pipeline.errors import DafError
from daf_pipeline.night.figures import Figures
from daf_pipeline.night.transaction import (
    Built,
    Cohorts,
    Event,
    Started,
    rebuild,
    whole_night,
    why_only_a_night_will_do,
)
from daf_pipeline.operations.runs import recorded_night
from daf_pipeline.orchestration.resource import ProjectResource
from daf_pipeline.orchestration.specs import Specs
from daf_pipeline.quality.checks import Result

Progress = Callable[[str], None]


class RunOptions(dg.Config):
    """The options of `daf run`."""

    as_of: str | None = None
    retrain: bool | None = None
    full_refresh: bool = False


def night_assets(specs: Specs, show: Progress | None = None) -> dg.AssetsDefinition:
    resource = specs.name("daf_project")

    @dg.multi_asset(
        name=specs.name("night"),
        specs=list(specs.of_the_night.values()),
        check_specs=list(specs.checks.values()),
        can_subset=True,
        required_resource_keys={resource},
    )
    def night(context: dg.AssetExecutionContext, config: RunOptions) -> Iterator[Any]:
        project: ProjectResource = getattr(context.resources, resource)
        step, selected = context.op_execution_context, context.selected_asset_keys
        nodes = [node for node, spec in specs.of_the_night.items() if spec.key in selected]
        with project.writing(step), ExitStack() as held:
            is_whole = len(nodes) == len(specs.of_the_night) or config != RunOptions()
            if not is_whole and (reason := why_only_a_night_will_do(ProjectFolder(project.path), nodes)):
                step.log.info(f"{reason}, so this run is a whole night.")
                is_whole = True
            if is_whole:
                held.enter_context(recorded_night(project.path))
            folder = ProjectFolder(project.path)
            _call_workers(folder, step, held)
            if is_whole:
                events = whole_night(folder, Request.model_validate(config.model_dump()))
            else:
                events = rebuild(folder, nodes)
            reporter = _Reporter(step, specs, folder, show, {*selected, *context.selected_asset_check_keys})
            yield from reporter.tell(held.enter_context(closing(events)))  # Its threads end while the lock is held.

    return night


def cohort_job(specs: Specs) -> dg.JobDefinition:
    resource = specs.name("daf_project")

    @dg.op(name=specs.name("rebuild"), required_resource_keys={resource}, out=dg.Out(dg.Nothing))
    def rebuild_one(context: dg.OpExecutionContext) -> None:
        project: ProjectResource = getattr(context.resources, resource)
        with project.writing(context), ExitStack() as held:
            folder = ProjectFolder(project.path)
            if reason := why_only_a_night_will_do(folder):
                raise DafError(f"{reason}. Materialize all first, or use `daf run`.")
            if not context.has_partition_key:
                raise DafError("Choose a cohort as the run's partition.")
            _call_workers(folder, context, held)
            events = rebuild(folder, (), [context.partition_key])
            list(_Reporter(context, specs, folder, None, set()).tell(held.enter_context(closing(events))))

    @dg.job(
        name=specs.name("rebuild_cohort"),
        description="Builds one registration cohort's rows anew in every cohort table, then checks and publishes.",
        partitions_def=specs.cohorts,
        executor_def=dg.in_process_executor,
        run_tags={"daf/rebuild": "cohort"},
    )
    def job() -> None:
        rebuild_one()

    return job


def _call_workers(project: ProjectFolder, context: dg.OpExecutionContext, held: ExitStack) -> None:
    if project.settings.workers:
        from daf_pipeline.orchestration.cluster.coordinator import cluster

        project.workers = held.enter_context(cluster(project, context.log.info))


class _Reporter:
    """Turns what a run does into Dagster's events. It also tells of assets that were built without being selected."""

    def __init__(
        self,
        context: dg.OpExecutionContext,
        specs: Specs,
        project: ProjectFolder,
        show: Progress | None,
        selected: set[Any],
    ) -> None:
        self._context, self._specs, self._project, self._show, self._selected = context, specs, project, show, selected

    def tell(self, events: Iterator[Event]) -> Iterator[Any]:
        for event in events:
            match event:
                case Started() if self._show:
                    self._show(event.name)
                case Built():
                    yield from self._built(event)
                case Result():
                    yield from self._checked(event)
                case Cohorts():
                    self._cohorts(event)

    def _built(self, built: Built) -> Iterator[dg.MaterializeResult]:
        key, table = self._specs.key(built.name), self._project.catalog.get(built.name)
        metadata = _metadata(built.figures)
        if table and table.is_stored:
            metadata["dagster/row_count"] = self._project.store.table(built.name).snapshot.rows
        elif table:
            metadata["stored"] = "No. It is a view, and always as new as the tables that it reads."
        if key in self._selected:
            yield dg.MaterializeResult(asset_key=key, metadata=metadata)
        else:
            self._context.log_event(dg.AssetMaterialization(key, metadata=metadata))

    def _checked(self, result: Result) -> Iterator[dg.AssetCheckResult]:
        if not (result.is_passed or result.is_blocking):
            self._context.log.warning(f"{result.check_name}: {result.detail}")
            self._context.instance.add_run_tags(
                self._context.run_id, {f"warning/{result.check_name}"[:63]: result.table_name}
            )
        spec = self._specs.checks.get((result.table_name, result.check_name))
        if spec and spec.key in self._selected:
            yield dg.AssetCheckResult(
                asset_key=spec.asset_key,
                check_name=spec.name,
                passed=result.is_passed,
                severity=dg.AssetCheckSeverity.ERROR if result.is_blocking else dg.AssetCheckSeverity.WARN,
                description=result.detail or None,
                metadata=_metadata({"expectation": result.expectation}),
            )

    def _cohorts(self, cohorts: Cohorts) -> None:
        instance, name, key = self._context.instance, str(self._specs.cohorts.name), self._specs.key("cohorts")
        known, present = list(instance.get_dynamic_partitions(name)), list(cohorts.figures)
        if known != present[: len(known)]:  # Partitions stand in the order of adding, and an older cohort has come.
            for cohort in known:
                instance.delete_dynamic_partition(name, cohort)
        instance.add_dynamic_partitions(name, present)
        unchanged = instance.get_materialized_partitions(key) - set(cohorts.changed)
        for cohort, figures in cohorts.figures.items():
            if cohort not in unchanged:
                metadata = _metadata(figures) | {"dagster/partition_row_count": figures["players"]}
                self._context.log_event(dg.AssetMaterialization(key, partition=cohort, metadata=metadata))


def _metadata(figures: Figures) -> dict[str, Any]:
    present = {name: value for name, value in figures.items() if value is not None}
    return {name: dg.MetadataValue.path(it) if isinstance(it, Path) else it for name, it in present.items()}
