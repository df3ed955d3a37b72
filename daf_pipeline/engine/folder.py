"""A project folder: its settings, its store, and the lock that lets one writer in at a time."""

import hashlib
import logging
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from daf_pipeline.engine.catalog import Catalog, built_in
from daf_pipeline.engine.studio_sql import load_catalog
from daf_pipeline.errors import DafError
from daf_pipeline.settings.project import load_settings
from daf_pipeline.sql import Connection, connect, literal
from daf_pipeline.storage.files import private_folder
from daf_pipeline.storage.store import Store

if TYPE_CHECKING:
    from daf_pipeline.engine.building import Workers

# The rest of the memory setting is for Python, its libraries and the training rows.
DUCKDB_MEMORY_SHARE = 0.5
DUCKDB_SETTINGS = {
    "preserve_insertion_order": False,
    "enable_external_file_cache": False,
    # Fresh pages from the system are slow, so memory is kept between queries, and buffers are small.
    "allocator_flush_threshold": "8GB",
    "allocator_bulk_deallocation_flush_threshold": "8GB",
    "partitioned_write_flush_threshold": 65_536,
}
_LOG = logging.getLogger(__name__)


class ProjectFolder:
    """One game. The store caches what it reads, so open a fresh `ProjectFolder` once the lock is held."""

    def __init__(self, folder: Path | str = ".") -> None:
        self.folder = Path(folder).resolve()
        self.settings = load_settings(self.folder)
        self.store = Store(self.folder / "store", self.settings.store_url, self._date_column)
        self.workers: Workers | None = None  # While a run has some.
        self._connections: list[Connection] = []
        self._closing = Lock()

    @cached_property
    def catalog(self) -> Catalog:
        return load_catalog(self.folder, self.settings)

    @cached_property
    def signature(self) -> str:
        """Changes with any setting, SQL model or declaration."""
        texts = [it.model_dump_json() for it in (self.settings, *self.catalog.values())]
        return hashlib.sha256("".join(texts).encode()).hexdigest()[:16]

    @property
    def duckdb_memory_mb(self) -> int:
        return int(self.settings.memory_limit_gb * 1000 * DUCKDB_MEMORY_SHARE)

    def _date_column(self, table: str) -> str | None:
        declared = built_in().get(table) or self.catalog.get(table)
        return declared.date if declared else None

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder on the store's disk, so that finished files move in by renaming."""
        root = _scratch_root(self.folder)
        private_folder(root.parent)
        root.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root) as folder:
            yield Path(folder)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection with temporary tables of its own. Past its share of the memory setting it spills to disk."""
        with self._database.cursor() as connection:
            connection.execute(f"set enable_progress_bar = false; set file_search_path = {literal(self.folder)}")
            self._connections.append(connection)
            try:
                yield connection
            finally:
                with self._closing:
                    self._connections.remove(connection)

    def interrupt(self) -> None:
        """Makes the queries that other threads are running fail."""
        with self._closing:
            for connection in self._connections:
                connection.interrupt()

    @cached_property
    def _database(self) -> Connection:
        database = connect(_scratch_root(self.folder) / uuid.uuid4().hex, self.duckdb_memory_mb)
        database.execute("".join(f"set global {name} = {literal(it)};" for name, it in DUCKDB_SETTINGS.items()))
        return database


@contextmanager
def locked(folder: Path, on_wait: Callable[[str], object] = _LOG.warning) -> Iterator[None]:
    """Holds the project's write lock. The system frees it if the process dies."""
    folder = folder.resolve()
    if "[" in str(folder) or "]" in str(folder):
        raise DafError(f"Delta tables cannot live under a path with square brackets. Rename {folder}.")
    lock = FileLock(private_folder(folder / "store") / ".lock", is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait("Another run of this project is in progress. Waiting for it to end.")
        lock.acquire()
    try:
        if lock.lock_counter == 1:
            shutil.rmtree(_scratch_root(folder), ignore_errors=True)
        yield
    finally:
        lock.release()


def is_locked(folder: Path) -> bool:
    try:
        with FileLock(private_folder(folder / "store") / ".lock", blocking=False):
            return False
    except Timeout:
        return True


def _scratch_root(folder: Path) -> Path:
    return folder / "store" / ".scratch"
