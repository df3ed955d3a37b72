"""Turns a model into SQL for a slice of days and players.

A model is written as if it saw everything. `ref` hands it only the rows that the slice needs, and never a
later day than the slice's last unless it asks with `days_ahead`.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

from daf_pipeline.engine.catalog import Catalog, Declaration
from daf_pipeline.engine.templates import render, template_variables
from daf_pipeline.errors import DafError
from daf_pipeline.settings.project import Settings
from daf_pipeline.sql import identifier, literal

# Given a stored model and a range of days, a select over at least its rows in that range.
Scan = Callable[[Declaration, date | None, date | None], str]


@dataclass(frozen=True)
class Slice:
    """The days `first` to `last` of the players that the select `players` names. `None` sets no limit."""

    first: date | None = None
    last: date | None = None
    players: str | None = None
    shard: tuple[int, int] | None = None  # Narrows the players to one of so many equal parts, as (number, count).

    def among(self, players: str) -> "Slice":
        both = f"({self.players}) intersect ({players})" if self.players else players
        return replace(self, players=both)

    def condition(self, model: Declaration) -> str:
        """SQL that is true for the model's rows in the slice."""
        terms = []
        if model.date and self.first:
            terms.append(f"{identifier(model.date)} >= {literal(self.first)}")
        if model.date and self.last:
            terms.append(f"{identifier(model.date)} <= {literal(self.last)}")
        if model.is_per_player and self.players:
            # DuckDB takes an unnested list for small, and so builds its hash table from the ids and not from the rows.
            terms.append(f"player_id in (select unnest(list(distinct id)) from ({self.players}) as players (id))")
        if model.is_per_player and self.shard:
            terms.append(f"{shard_of_player(self.shard[1])} = {self.shard[0]}")
        return " and ".join(terms) or "true"


EVERYTHING = Slice()


def shard_of_player(count: int) -> str:
    """SQL. It takes the hash's upper half, as other code cuts players into parts by its lower."""
    return f"(hash(player_id) >> 32) % {count}"


class Renderer:
    def __init__(
        self, catalog: Catalog, settings: Settings, facts: Mapping[str, Any], scan: Scan, horizon: date | None = None
    ) -> None:
        """`facts` are what the templates know about the log. No table shows a day past the `horizon`."""
        self._catalog = catalog
        self._settings = settings
        self._facts = facts
        self._scan = scan
        self._horizon = horizon
        feature_tables = [table for table in catalog.values() if table.is_studios and table.features]
        self._variables = template_variables(settings, {**facts, "feature_tables": feature_tables})
        self._fingerprints: dict[str, str] = {}

    def select(self, name: str, rows: Slice = EVERYTHING, given: Mapping[str, str] | None = None) -> str:
        """The slice of a model. `given` puts a select of the caller's in the place of any model."""
        model = self._catalog[name]
        if self._horizon and model.written_by != "ingest":
            rows = replace(rows, last=min(rows.last or date.max, self._horizon))
        if given and name in given:
            source = given[name]
        elif model.is_stored:
            source = self._scan(model, rows.first, rows.last)
        else:
            return self.compute(name, rows, given)
        return f"select * from ({source}) where {rows.condition(model)}"

    def compute(self, name: str, rows: Slice = EVERYTHING, given: Mapping[str, str] | None = None) -> str:
        """The slice of a model, worked out from its parents even if it is stored."""
        model = self._catalog[name]

        def ref(
            parent: str,
            days_back: int | None = None,
            days_ahead: int = 0,
            same: Sequence[str] = (),
            settings: Mapping[str, Any] | None = None,
            eligible: bool = False,
        ) -> str:
            needed = rows if model.is_per_player else EVERYTHING
            needed = replace(needed, first=None, last=_shifted(rows.last, days_ahead))
            if days_back is not None:
                needed = replace(needed, first=_shifted(rows.first, -days_back))
            elif rows.first and same:
                keys = ", ".join(["player_id", *same])
                return f"""(
                    select * from ({self.select(parent, needed, given)})
                    semi join ({self.select(parent, rows, given)}) using ({keys})
                )"""
            if rows.first and model.is_per_player and (eligible or days_back is None):
                recent = replace(rows, first=_shifted(rows.first, -self._settings.eligible_days))
                needed = needed.among(f"select player_id from ({self.select('player_days', recent)})")
            renderer = self._varied(settings, {}) if settings else self
            return f"({renderer.select(parent, needed, given)})"

        sql = self._render(model, ref, is_increment=rows.first is not None)
        return f"select * from (\n{sql}\n) where {rows.condition(model)}"

    def fingerprint(self, name: str) -> str:
        """Changes when the model's SQL does, or a setting that it uses, or a parent's fingerprint."""
        if name not in self._fingerprints:
            model = self._catalog[name]
            text = (
                self._render(model, lambda parent, *days, **reach: f"{self.fingerprint(parent)}{reach or days or {}}")
                or name
            )
            self._fingerprints[name] = hashlib.sha256(text.encode()).hexdigest()[:16]
        return self._fingerprints[name]

    def timeless_fingerprint(self, name: str) -> str:
        """The same for a model that names the watermark, as labels do, but without following it."""
        return self._varied({}, {"watermark": date(2000, 1, 1)}).fingerprint(name)

    def _varied(self, settings: Mapping[str, Any], facts: Mapping[str, Any]) -> "Renderer":
        changed = self._settings.model_copy(update=settings)
        return Renderer(self._catalog, changed, {**self._facts, **facts}, self._scan, self._horizon)

    def _render(self, model: Declaration, ref: Callable[..., str], **variables: object) -> str:
        def declared_ref(parent: str, *reach: Any, **named_reach: Any) -> str:
            if parent.lower() not in model.parents:
                raise DafError(f"`{model.name}` refers to `{parent}` only for some data. Call `ref` on it in any case.")
            return ref(parent.lower(), *reach, **named_reach)

        return render(model.sql or "", self._variables | variables, declared_ref)


def _shifted(day: date | None, days: int) -> date | None:
    return day and day + timedelta(days)
