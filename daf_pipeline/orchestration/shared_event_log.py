"""Dagster's PostgreSQL event log, with a pool instead of a new connection for every statement."""

from typing import Any

from dagster_postgres import PostgresEventLogStorage

RECYCLE_SECONDS = 60  # A connection that sat out a long step may have been dropped on the way.


class PooledPostgresEventLog(PostgresEventLogStorage):
    """Logging in takes many times longer than storing an event, and a run stores over a thousand."""

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> PostgresEventLogStorage:
        storage = super().from_config_value(inst_data, config_value)
        storage.optimize_for_webserver(statement_timeout=0, pool_recycle=RECYCLE_SECONDS, max_overflow=-1)
        return storage
