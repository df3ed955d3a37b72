"""The assets: every published table, and what publishing makes of them. Helper tables are built on the way."""

from functools import cached_property
from graphlib import TopologicalSorter
from itertools import pairwise

from daf_pipeline.engine.catalog import Catalog, ancestors
from daf_pipeline.night.stages import PYTHON_STAGES
from daf_pipeline.planning.planner import PLANNED_TABLES

# From the log to the scores, by table.
CHAIN = (
    "daily_covariates",
    "difficulty_flows",
    "daily_ppd",
    "ppd_bins",
    "ddi_coefficients",
    "ddi_features",
    "models",
    "churn_features",
    "churn_scores",
)
CHECK_TABLES = ("check_results", "expectation_results")
OUTPUTS = {
    "warehouse": "`warehouse.duckdb`: views of the checked tables. Readers see all of one run, or all of the next.",
    "report": "`report.html`: who will leave, why, and which levels to fix. One file that works offline.",
    "exports": "The copies in PostgreSQL or Parquet that `daf.toml` asks for. They catch up on missed nights.",
}


class Graph:
    """Its nodes go by the names of their tables, which `key` turns into those of assets."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.tables = [
            name for name, it in catalog.items() if (it.publish or it.is_studios) and name not in CHECK_TABLES
        ]

    def key(self, name: str) -> str:
        return (name in self.catalog and self.catalog[name].asset) or name

    @cached_property
    def order(self) -> list[str]:
        """All tables, parents first, and those behind the scores before the rest."""
        parents = {name: set(table.parents) for name, table in self.catalog.items()}
        for earlier, later in pairwise(CHAIN):
            parents[later].add(earlier)
        # Training may read a studio's features from its first stage on.
        own_features = [name for name, it in self.catalog.items() if it.is_studios and it.features]
        parents["ppd_bins"] |= {name for name in own_features if "ppd_bins" not in ancestors(self.catalog, name)}
        for stage in PYTHON_STAGES.values():  # It runs for the first of its tables that comes up.
            own = {parent for name in stage.tables for parent in parents[name]} - set(stage.tables)
            for name in stage.tables:
                parents[name] |= {it for it in own if name not in ancestors(self.catalog, it)}
        first = ancestors(self.catalog, CHAIN[-1]) | set(CHAIN)
        # A campaign's filter may read any other table.
        last = {name for name in self.catalog if "campaign_sends" in {name} | ancestors(self.catalog, name)}
        return sorted(TopologicalSorter(parents).static_order(), key=lambda name: (name in last, name not in first))

    @cached_property
    def needs(self) -> dict[str, set[str]]:
        """The tables that must be finished before each is begun. They all come before it in the order.

        Python and a studio's SQL may read more than they declare, so they wait for all that they could read.
        """
        training_from, scores_at = self.order.index("ppd_bins"), self.order.index("churn_scores")
        apart, needs = self._apart_from_scoring(), {}
        for place, name in enumerate(self.order):
            table, earlier = self.catalog[name], set(self.order[:place])
            if name in apart:  # They are kept back for the training, which leaves a core idle half of the time.
                needs[name] = earlier & (set(self.order[:training_from]) | apart)
            elif place < scores_at and table.is_built_from_sql and not table.is_studios and name not in PYTHON_STAGES:
                needs[name] = ancestors(self.catalog, name)
            else:
                needs[name] = earlier
        return needs

    def _apart_from_scoring(self) -> set[str]:
        """The built-in tables that come after `ppd_bins` in the order, and need nothing of the main model."""
        later = self.order[self.order.index("ppd_bins") :]
        waiting = {"ppd_bins", "scored_days"}
        # Python asks for the features of days that it names itself, in the place of those being scored.
        for_python = self.catalog | {"feature_days": self.catalog["feature_days"].model_copy(update={"reads": []})}
        for name in later:
            table = self.catalog[name]
            if table.is_studios or waiting & ancestors(self.catalog if table.is_built_from_sql else for_python, name):
                waiting.add(name)
        return set(later) - waiting - ancestors(self.catalog, CHAIN[-1])

    @cached_property
    def parents(self) -> dict[str, list[str]]:
        """What each asset follows. An edge that a longer path implies is left out, or the graph could not be read."""
        direct = {name: self._nearest(name) for name in self.tables}
        for earlier, later in pairwise(CHAIN):
            direct[later].add(earlier)
        direct["warehouse"] = {name for name in self.tables if not self.is_written_by_command(name)}
        direct |= {"report": {"warehouse"}, "exports": {"warehouse"}}
        above: dict[str, set[str]] = {}
        for name in TopologicalSorter(direct).static_order():
            implied = set().union(*(above[parent] for parent in direct[name]))
            above[name] = implied | direct[name]
            if not (name in self.catalog and self.catalog[name].is_studios):
                direct[name] -= implied
        direct["churn_scores"].add("models")
        return {name: sorted(direct[name]) for name in above}

    def is_written_by_command(self, name: str) -> bool:
        return name in self.catalog and self.catalog[name].written_by == "command"

    def reads_the_log(self, name: str) -> bool:
        """Whether only reading the source files, and planning on them, can bring it up to date."""
        if name not in self.catalog or self.catalog[name].is_studios:
            return False
        behind = [self.catalog[it] for it in {name} | self.helpers(name)]
        return name in PLANNED_TABLES or (not self._nearest(name) and any(it.written_by == "ingest" for it in behind))

    def helpers(self, name: str) -> set[str]:
        """The unpublished tables between an asset and the assets before it."""
        hidden = [parent for parent in self.catalog[name].parents if parent not in self.tables]
        return set(hidden).union(*map(self.helpers, hidden))

    def _nearest(self, name: str) -> set[str]:
        behind = {name} | self.helpers(name)
        return {parent for it in behind for parent in self.catalog[it].parents if parent in self.tables}
