"""Opens a CSV, JSON or Parquet file, packed or not, as a DuckDB relation of untouched values."""

import json
import re
import uuid
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet
from duckdb.sqltypes import VARCHAR, DuckDBPyType

from daf_pipeline.errors import DafError, is_interruption, is_out_of_room
from daf_pipeline.readers import archives, delimited, limits, names, text
from daf_pipeline.readers.files import WHOLE, SourceFile, fetch
from daf_pipeline.settings.source import SourceSettings
from daf_pipeline.sql import Connection, file_list, identifier, literal

UNREADABLE = "\ufffd"  # Stands for bytes that are no text, and for an expression that failed.
_MARK = "\x1e"  # Encloses a message of ours on its way through DuckDB.
_DAMAGE = (zipfile.BadZipFile, zlib.error, UnicodeError, EOFError, OSError, pa.ArrowInvalid)
_BATCH_BYTES = text.BLOCK_BYTES // 2
_LINES_OF_A_SHAPE = 4  # Of the first JSON lines with as many colons, these are searched for keys.


@dataclass(frozen=True)
class Value:
    """A SQL expression and its type."""

    sql: str
    type: DuckDBPyType = field(default_factory=lambda: VARCHAR)

    @property
    def text(self) -> str:
        if self.type == VARCHAR:
            return self.sql
        if self.type.id == "blob":
            return f"if({self.sql} is null, null, coalesce(try(decode({self.sql})), '{UNREADABLE}'))"
        return f"to_json({self.sql})::varchar" if self.is_nested else f"({self.sql})::varchar"

    @property
    def is_nested(self) -> bool:
        return self.type.id in ("struct", "list", "map", "variant")


@dataclass
class SourceTable:
    """Rows of one shape. `relation` can be read again and again, on the connection that opened it."""

    files: list[text.LocalFile]
    format: Literal["csv", "json_lines", "json", "parquet"]
    columns: list[tuple[str, Value | None]]  # In JSON: the keys seen, with no value until they are extracted.
    layout: delimited.Layout | None = None
    relation: str = ""  # Each row has its file's `source_index`.

    @property
    def name(self) -> str:
        return self.files[0].name

    @property
    def is_json(self) -> bool:
        return self.format.startswith("json")

    @property
    def titles(self) -> list[str]:
        return [title for title, _ in self.columns]

    def raw_text(self, used: Sequence[str]) -> str:
        """SQL for the row as the file has it. In Parquet, its number and the columns that were read."""
        if self.is_json:
            return "line"
        if not self.layout:
            pairs = [f"{literal(name)}, {value.text}" for name, value in self.columns if value and name in used]
            return f"json_object('row', row_index + 1, {', '.join(pairs)})::varchar"
        delimiter = literal(self.layout.delimiter)
        quoted = f"""if(regexp_matches(c, '["\n' || {delimiter} || ']'), '"' || replace(c, '"', '""') || '"', c)"""
        cells = f"[coalesce({quoted}, '') for c in [{', '.join(self.layout.cells)}]]"
        return f"coalesce(malformed, array_to_string({cells}, {delimiter}))"

    def locate(self, raw_text: str) -> str:
        """The file and the line of a row, in words."""
        if self.format == "parquet":
            return f"{self.name}, row {json.loads(raw_text, object_pairs_hook=list)[0][1]}"
        for file in self.files if self.format != "json" else ():
            if line := delimited.find_line(file, raw_text, self.layout):
                return f"{file.name}, line {line}"
        return self.name


@contextmanager
def reading(*file_names: str) -> Iterator[None]:
    """Names the file that turns out to be damaged, which may be far into a scan of many."""
    try:
        yield
    except (duckdb.InvalidInputException, duckdb.IOException, *_DAMAGE) as error:
        if own := re.search(f"{_MARK}(.*?){_MARK}", str(error), re.DOTALL):
            raise DafError(own[1]) from None
        if is_out_of_room(str(error)) or is_interruption(error):
            raise
        unknown = file_names[0] + " or a later file" * (len(file_names) > 1)
        name = next((name for name in file_names if name in str(error)), unknown)
        raise DafError(f"{name} cannot be read: {str(error).splitlines()[0]}") from None


def open_tables(
    connection: Connection,
    files: Sequence[SourceFile],
    scratch: Path,
    source: SourceSettings,
    kind_of: Callable[[SourceTable], Hashable] = lambda table: (names.kind_of(table.name), *sorted(table.titles)),
    sample_bytes: int | None = None,
) -> list[SourceTable]:
    """The tables in the files. Those of one shape and one kind become one, to be read in one scan."""
    tables: dict[Hashable, SourceTable] = {}
    opener = _Opener(connection)
    for index, (file, path) in enumerate(zip(files, fetch(files, scratch), strict=True)):
        with reading(file.name):
            packed = text.LocalFile(file.name, path, source.encoding, sample_bytes, index)
            for local in archives.unpack(packed, scratch, source.exclude):
                if table := opener.open(local):
                    if file.stretch != WHOLE and local is packed and _can_be_cut(table):
                        table.files = [replace(local, stretch=file.stretch)]
                    elif file.stretch[0]:  # The share that has its start reads it all.
                        continue
                    limits.check_columns(local.name, len(table.columns))
                    shape = id(table.columns) if table.format == "parquet" else table.layout
                    key = (file.role, table.format, shape, kind_of(table), file.stretch != WHOLE and index + 1)
                    if (first := tables.setdefault(key, table)) is not table:
                        first.files += table.files
                        if table.is_json:
                            first.columns = list((dict(first.columns) | dict(table.columns)).items())
    for table in tables.values():
        table.relation = _relation(connection, table)
    return list(tables.values())


def _can_be_cut(table: SourceTable) -> bool:
    [file] = table.files
    return table.format == "parquet" or (table.format != "json" and file.is_utf8() and not file.compression())


class _Opener:
    """Looks at the start of each file. What it learns from one saves work on the next."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._layouts: dict[str, delimited.Layout] = {}
        self._columns: dict[Hashable, list[tuple[str, Value | None]]] = {}

    def open(self, file: text.LocalFile) -> SourceTable | None:
        if file.magic().startswith(b"PAR1"):
            return self._parquet(file)
        head = file.head()
        if not head.strip() and len(head) < text.HEAD_BYTES // 2:
            return None
        archives.check_is_text(file, head)
        if re.match(r"\s*(\{|\[\s*[{\[\]])", head) or re.search(r"\.(nd)?jsonl?(\.\w+)?$", file.name, re.IGNORECASE):
            return self._json(file, head)
        if "\n" not in head and len(head) > text.LONGEST_HEAD_BYTES // 4:
            next(file.blocks())  # Refuses a line that is too long.
        layout = delimited.find_layout(head, self._layouts)
        if layout not in self._columns:
            self._columns[layout] = list(zip(layout.names, map(Value, layout.cells), strict=True))
        return SourceTable([file], "csv", self._columns[layout], layout) if layout.names else None

    def _parquet(self, file: text.LocalFile) -> SourceTable:
        schema = pyarrow.parquet.read_schema(file.path).remove_metadata().to_string()
        if schema not in self._columns:
            found = self._connection.sql(f"from {_parquet_scan([file])}")
            # Columns get names of our own, so that none collides with a step of the query.
            types = enumerate(zip(found.columns, found.types, strict=True))
            self._columns[schema] = [(title, Value(f"cell_{n}", kind)) for n, (title, kind) in types]
        return SourceTable([file], "parquet", self._columns[schema])

    def _json(self, file: text.LocalFile, head: str) -> SourceTable | None:
        table = SourceTable([file], "json" if re.match(r"\s*(\[|\{\s*\n)", head) else "json_lines", [])
        if table.format == "json":  # One array, or objects over several lines. DuckDB reads it, and knows no limits.
            limits.check_nesting(file.name, head)
            for _ in file.chunks(text.BLOCK_BYTES) if file.compression() else ():
                pass
            rows = self._connection.sql(f"select line from {_relation(self._connection, table)} limit 200")
            lines = [line for (line,) in rows.fetchall()]
        else:
            lines = head.split("\n")
        keys: dict[str, None] = {}
        shapes: Counter[int] = Counter()
        for line in lines:
            shapes[size := line.count(":")] += 1
            if shapes[size] <= _LINES_OF_A_SHAPE:
                limits.check_nesting(file.name, line)
                with suppress(ValueError, AttributeError, RecursionError):
                    keys |= dict.fromkeys(json.loads(line).keys())
        table.columns = [(key, None) for key in keys]
        return table if lines else None


def _relation(connection: Connection, table: SourceTable) -> str:
    files = table.files
    if table.format in ("csv", "json_lines"):
        view = f"source_{uuid.uuid4().hex}"
        connection.register(view, _Stream(table))
        if not table.layout:
            view = f"(select unnest(string_split(lines, chr(10))) as line, source_index from {view})"
        return f"(from {view} where {_is_row(table.layout)})"
    if table.format == "json":
        scans = []
        for compression in {file.compression() for file in files}:
            alike = [file for file in files if file.compression() == compression]
            scans.append(f"""(
                select json::varchar as line, {_source_index(alike)} from read_json_objects(
                    {file_list(file.path for file in alike)}, format = 'auto', hive_partitioning = false,
                    compression = {literal(compression or "uncompressed")}, maximum_object_size = {limits.LINE_BYTES}
                ) {f"limit {files[0].sample_bytes * len(alike) // 200}" if files[0].sample_bytes else ""})""")
        return f"({' union all '.join(scans)})"
    cells = ", ".join(f"{identifier(title)} as cell_{number}" for number, title in enumerate(table.titles))
    select = f"select {cells}, file_row_number as row_index, {_source_index(files)} from {_parquet_scan(files)}"
    if files[0].sample_bytes:
        rows = max(pyarrow.parquet.read_metadata(file.path).num_rows for file in files)
        length = files[0].sample_bytes // 600
        starts = (0, (rows - length) // 2, rows - length) if rows > 3 * length else (0, length, 2 * length)
        select = " union all ".join(
            f"{select} where file_row_number between {start} and {start + length - 1}" for start in starts
        )
    elif files[0].stretch != WHOLE:
        start, stop = (int(share * pyarrow.parquet.read_metadata(files[0].path).num_rows) for share in files[0].stretch)
        select += f" where file_row_number between {start} and {stop - 1}"
    return f"({select})"


def _parquet_scan(files: Sequence[text.LocalFile]) -> str:
    return f"read_parquet({file_list(file.path for file in files)}, hive_partitioning = false)"


def _source_index(files: Sequence[text.LocalFile]) -> str:
    return f"{[file.source_index for file in files]}[file_index::bigint + 1] as source_index"


class _Stream:
    """The rows of text files as an Arrow stream, which starts afresh for each query."""

    def __init__(self, table: SourceTable) -> None:
        self._files, self._layout = list(table.files), table.layout
        texts = [*table.layout.cells, "malformed"] if table.layout else ["lines"]
        self._schema = pa.schema([*((name, pa.string()) for name in texts), ("source_index", pa.int32())])

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self._schema, self._joined()).__arrow_c_stream__()

    def _joined(self) -> Iterator[pa.RecordBatch]:
        """DuckDB pays for each batch, so small ones are joined."""
        held: list[pa.RecordBatch] = []
        size = 0
        for batch in self._batches():
            held.append(batch)
            size += batch.get_total_buffer_size()
            if size > _BATCH_BYTES:
                yield pa.concat_batches(held, delimited.MEMORY) if len(held) > 1 else batch
                held, size = [], 0
        yield from [pa.concat_batches(held, delimited.MEMORY)] if held else []

    def _batches(self) -> Iterator[pa.RecordBatch]:
        for file in self._files:
            try:
                with reading(file.name):
                    for arrays in delimited.csv_batches(file, self._layout) if self._layout else _whole_blocks(file):
                        yield pa.RecordBatch.from_arrays(
                            [*arrays, _repeated(file.source_index, len(arrays[0]))], schema=self._schema
                        )
            except DafError as error:
                raise ValueError(f"{_MARK}{error}{_MARK}") from None


def _repeated(number: int, count: int) -> pa.Array:
    """Not by `pa.array`, which imports pandas."""
    return pa.Array.from_buffers(pa.int32(), count, [None, pa.py_buffer(np.full(count, number, np.int32))])


def _whole_blocks(file: text.LocalFile) -> Iterator[list[pa.Array]]:
    """Each block as one value, with no copy and without its last line feed. DuckDB cuts it into lines."""
    for block in file.blocks():
        offsets = pa.py_buffer(np.array([0, len(block) - 1], np.int32))
        yield [pa.StringArray.from_buffers(1, offsets, pa.py_buffer(block))]


def _is_row(layout: delimited.Layout | None) -> str:
    """Blank lines are no rows, nor is the header again in joined files. A glance settles most rows."""
    if not layout:
        return r"if(starts_with(line, '{'), true, not regexp_full_match(line, '\s*'))"
    cells = f"replace(replace(concat({', '.join(layout.cells)}, malformed), '\ufeff', ''), ' ', '')"
    header = literal("".join(layout.names).replace(" ", ""))
    is_plain = f"cell_0 >= '!' and not contains(cell_0, {literal(layout.names[0] or chr(0xFEFF))})"
    return f"if({is_plain}, true, {cells} not in ('', {header}))"
