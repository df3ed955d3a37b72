"""DuckDB connections, and the quoting that keeps users' text as text."""

import glob
from collections.abc import Iterable
from datetime import date
from pathlib import Path

import duckdb

Connection = duckdb.DuckDBPyConnection


def connect(spill_folder: Path | None = None, memory_limit_mb: int | None = None) -> Connection:
    """An in-memory connection that works offline and ignores the machine's time zone."""
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "temp_directory": str(spill_folder or ""),
    }
    if memory_limit_mb:
        config["memory_limit"] = f"{memory_limit_mb}MB"
    connection = duckdb.connect(config=config)
    connection.execute("set global TimeZone = 'UTC'; set enable_progress_bar = false")
    return connection


def identifier(name: str) -> str:
    """A quoted column or table name."""
    return '"' + name.replace('"', '""') + '"'


def literal(value: object) -> str:
    """A Python value as a SQL constant."""
    match value:
        case None:
            return "null"
        case bool() | int():
            return str(value).lower()
        case float():
            return f"'{value}'::double"
        case date():
            return f"date '{value.isoformat()}'"
        case list() | tuple():
            return "[" + ", ".join(map(literal, value)) + "]"
    return "'" + str(value).replace("'", "''") + "'"


def file_list(paths: Iterable[Path | str]) -> str:
    """Paths for DuckDB's readers, which would take `*`, `?` and `[` in a name as a pattern."""
    return literal([glob.escape(str(path)) for path in paths])
