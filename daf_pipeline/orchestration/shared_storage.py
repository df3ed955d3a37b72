"""Dagster's PostgreSQL storage, from an ordinary URL and with a pool of connections."""

from typing import Any

from dagster_postgres import PostgresEventLogStorage, PostgresRunStorage, PostgresScheduleStorage

RECYCLE_SECONDS = 60  # A connection that sat out a long step may have been dropped on the way.


class _Pooled:
    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> Any:
        # Dagster needs psycopg2, which is not SQLAlchemy's default.
        url = "postgresql+psycopg2://" + config_value["postgres_url"].partition("://")[2]
        storage = super().from_config_value(inst_data, {"postgres_url": url})  # type: ignore[misc]
        # Otherwise it logs in again for every statement, which takes far longer than storing an event.
        storage.optimize_for_webserver(statement_timeout=0, pool_recycle=RECYCLE_SECONDS, max_overflow=-1)
        return storage


class EventLog(_Pooled, PostgresEventLogStorage):
    pass


class Runs(_Pooled, PostgresRunStorage):
    pass


class Schedules(_Pooled, PostgresScheduleStorage):
    pass
