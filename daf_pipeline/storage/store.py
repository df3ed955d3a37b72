"""The store: Delta tables, and the small JSON documents that record how far the pipeline has come."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from daf_pipeline.errors import DafError
from daf_pipeline.storage.files import LocalFiles, S3Files
from daf_pipeline.storage.format import FORMAT_VERSION, require_known_format
from daf_pipeline.storage.table import Snapshot, StoredTable

# Each document is in both folders. The spare is written first, and read only if the other is lost.
STATE, SPARE = "state", "spare"

Document = TypeVar("Document", bound=BaseModel)


class DamageError(DafError):
    def __init__(self, store: "Store", names: Sequence[str]) -> None:
        more = f" and {len(names) - 3:,} more files" if len(names) > 3 else ""
        super().__init__(
            f"The store in {store.files.uri('')} is damaged. Missing or unreadable: {', '.join(names[:3])}{more}. "
            "Nothing was deleted. Restore the store from a backup. Without one, move it away and run again: that "
            "starts from the source files that still exist, without past scores, models and audiences."
        )


class _Stamp(BaseModel):
    format_version: int


class Store:
    def __init__(self, folder: Path, url: str | None, date_column: Callable[[str], str | None]) -> None:
        """`date_column` names the column by which a table's files are cut, if it has one."""
        self._date_column = date_column
        self.files = S3Files(folder, url) if url else LocalFiles(folder)
        self._tables: dict[str, StoredTable] = {}
        stamp = self.read("format", _Stamp)
        self._format = stamp.format_version if stamp else 0
        require_known_format(self._format)

    def table(self, name: str) -> StoredTable:
        """Always the same object, also for two threads, as it remembers what was written through it."""
        return self._tables.setdefault(name, StoredTable(self.files, name, self._date_column(name)))

    def table_names(self) -> list[str]:
        """Every table that is stored, declared or not."""
        return sorted(self.files.names_in("tables"))

    def read(self, name: str, kind: type[Document]) -> Document | None:
        text = self._text(name)
        try:
            return None if text is None else kind.model_validate_json(text)
        except ValidationError:
            raise DamageError(self, [f"{STATE}/{name}.json"]) from None

    def _text(self, name: str) -> str | None:
        """The first copy of a document that is whole. With none it is empty, or None if there is no file at all."""
        found = None
        for folder in (STATE, SPARE):
            if (text := self.files.read(f"{folder}/{name}.json")) is not None:
                found = ""
                with suppress(ValueError):
                    if json.loads(text):
                        return text
        return found

    def stamp(self) -> None:
        """Records this release's format, so that an older one keeps its hands off."""
        if self._format != FORMAT_VERSION:
            self._write("format", _Stamp(format_version=FORMAT_VERSION))
            self._format = FORMAT_VERSION

    def write(self, name: str, document: BaseModel) -> None:
        self.stamp()
        self._write(name, document)

    def _write(self, name: str, document: BaseModel) -> None:
        text = document.model_dump_json()
        for folder in (SPARE, STATE):
            self.files.write(f"{folder}/{name}.json", text)

    def mend_documents(self) -> None:
        """Makes both copies of each document the same again. An older release would leave a spare behind."""
        names = self.files.names_in(STATE) | self.files.names_in(SPARE) if self._format == FORMAT_VERSION else set()
        for name in names:
            if name.endswith(".json") and (text := self._text(name.removesuffix(".json"))):
                for path in (f"{STATE}/{name}", f"{SPARE}/{name}"):
                    if self.files.read(path) != text:
                        self.files.write(path, text)

    def snapshots(self, names: Iterable[str]) -> dict[str, Snapshot]:
        """The present content of those tables that exist."""
        tables = {name: table for name in names if (table := self.table(name)).exists}
        return {name: it.snapshot.model_copy(update={"version": it.version}) for name, it in tables.items()}

    def roll_back(self, names: Iterable[str], snapshots: Mapping[str, Snapshot]) -> None:
        """Undoes what an unfinished run wrote to these tables."""
        for name in names:
            table = self.table(name)
            if table.exists:
                table.restore(snapshots.get(name, Snapshot(columns=table.snapshot.columns)))
