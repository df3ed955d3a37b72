"""A check that DuckDB measures, against a limit."""

from collections.abc import Callable
from dataclasses import dataclass

from daf_pipeline.engine.plan import ALL_DAYS, earliest
from daf_pipeline.engine.renderer import Slice
from daf_pipeline.engine.workspace import Workspace


@dataclass(frozen=True)
class Measurement:
    value: float
    limit: float  # The highest value that passes.
    detail: str


@dataclass(frozen=True)
class Check:
    table: str
    name: str
    description: str
    measure: Callable[[Workspace], list[Measurement]]
    is_blocking: bool = True


def recomputed_days(work: Workspace, name: str) -> Slice:
    """The days that this run may have touched. Earlier ones passed before."""
    plan = work.plan
    if plan.first_days[name] == ALL_DAYS or plan.cohorts or work.catalog[name].is_studios:
        return Slice()
    return Slice(earliest([plan.changed_from(name), plan.previous_watermark]))
