"""Dagster's SQLite event log, with one engine instead of a new one for every statement."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import sqlalchemy
from dagster._core.storage.event_log import ConsolidatedSqliteEventLogStorage


class PooledEventLog(ConsolidatedSqliteEventLogStorage):
    """A run logs some hundreds of events. Without a pool they take seconds."""

    def __init__(self, *arguments: Any, **named: Any) -> None:
        self._known_tables: set[str] = set()
        super().__init__(*arguments, **named)
        # Dagster takes any file for whole, even if the process that created it was stopped. This table comes last.
        if not self.has_table("alembic_version"):
            self._engine.dispose()
            self._init_db()

    @cached_property
    def _engine(self) -> sqlalchemy.Engine:
        engine = sqlalchemy.create_engine(self._conn_string, max_overflow=-1, connect_args={"timeout": 60})
        # In write-ahead mode this cannot corrupt the file. A power cut may lose the last events.
        sqlalchemy.event.listen(engine, "connect", lambda sqlite, _: sqlite.execute("pragma synchronous = normal"))
        return engine

    @contextmanager
    def _connect(self) -> Iterator[Any]:
        with self._engine.begin() as connection:
            yield connection

    def has_table(self, table_name: str) -> bool:
        if table_name not in self._known_tables:
            self._known_tables.update(sqlalchemy.inspect(self._engine).get_table_names())
        return table_name in self._known_tables
