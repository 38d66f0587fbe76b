"""Reads a Parquet file as Arrow columns.

pyarrow decodes a column wherever it can, since it keeps every type exact and takes as few rows at a time as are asked
for. DuckDB decodes those whose encoding or type is newer than the pyarrow that TFDV allows, and INT96.
"""

import base64
import errno
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from shardwise import storage
from shardwise.inputs import Shard
from shardwise.records.parquet_batches import BUFFER_SIZE, DELTA_ENCODINGS, read_columns, read_group
from shardwise.records.table_columns import leaves
from shardwise.records.table_rows import NamedArray, TableRows

# What `convert` notes in a field's metadata, and in the schema's, so that the way back gives the same records.
FEATURE_NAME = b"shardwise.feature"  # If its column could not take the feature's name.
NULL_MEANS, NO_KIND = b"shardwise.null", b"no_kind"
RECORD_TYPE, RANKING_LIST = b"shardwise.record_type", b"example_list"

_TIMES_A_READ = 2048
_LARGE_ROW = 32 << 10  # DuckDB holds 2,048 of them, twice over.
_DECODED_DELTAS = DELTA_ENCODINGS if int(pa.__version__.partition(".")[0]) >= 14 else {"DELTA_BYTE_ARRAY"}
_UNNAMED_INDEX = re.compile(r"__index_level_(\d+)__|__null_dask_index__")


def read_parquet(shard: Shard, chunk_size: int) -> Iterator[TableRows]:
    """In batches that make about `chunk_size` bytes of records."""
    with closing(storage.at(shard.path).open(shard.path)) as opened:
        yield from _read_file(shard, opened, chunk_size)


def _read_file(shard: Shard, opened: IO[bytes], chunk_size: int) -> Iterator[TableRows]:
    try:
        file = pq.ParquetFile(opened, buffer_size=BUFFER_SIZE)
    except OSError as error:
        if "LogicalType that is not recognized" not in str(error):
            raise
        yield from _all_by_duckdb(shard, chunk_size)
        return
    schema, total, count = file.schema_arrow, file.metadata.num_rows, 0
    for size, arrays, nanoseconds in _batches(shard, opened, file, chunk_size):
        count += size
        yield _rows(schema, size, arrays, nanoseconds, count / max(total, count))
    if count != total:
        raise pa.ArrowInvalid(f"its footer counts {total:,} rows")


def _rows(
    schema: pa.Schema, size: int, arrays: Mapping[int, pa.Array], nanoseconds: Mapping[int, pa.Array], progress: float
) -> TableRows:
    metadata, columns = schema.metadata or {}, []
    for place, field in enumerate(schema):
        notes = field.metadata or {}
        name = notes.get(FEATURE_NAME, field.name.encode()).decode(errors="surrogateescape")
        if b"pandas" in metadata and (index := _UNNAMED_INDEX.fullmatch(name)):
            if pa.types.is_integer(field.type):  # The numbers that the rows had before a filter or a sort.
                continue
            is_alone = sum(bool(_UNNAMED_INDEX.fullmatch(each)) for each in schema.names) == 1
            names = ["index"] * is_alone + [f"level_{index[1] or 0}", name]  # As pandas' reset_index names it.
            name = next(each for each in names if each == name or each not in schema.names)
        columns.append(NamedArray(name, arrays[place], notes.get(NULL_MEANS) == NO_KIND, nanoseconds.get(place)))
    return TableRows(size, columns, progress, metadata.get(RECORD_TYPE) == RANKING_LIST)


def _batches(
    shard: Shard, opened: IO[bytes], file: pq.ParquetFile, chunk_size: int
) -> Iterator[tuple[int, dict[int, pa.Array], dict[int, pa.Array]]]:
    """Each batch's size, its arrays by their place in the schema, and those that have INT96 times in nanoseconds."""
    schema = file.schema_arrow
    owners = [place for place, field in enumerate(schema) for _ in leaves("", pa.nulls(0, _storage(field.type)))]
    undecodable = {owners[number] for number in _new_columns(file)}
    # In nanoseconds, pyarrow wraps INT96 outside 1677 to 2262. In any other unit, it misreads its own before 1970.
    has_int96 = {owners[number] for number, column in enumerate(file.schema) if column.physical_type == "INT96"}
    new, int96 = sorted(undecodable | has_int96), sorted(has_int96 - undecodable)
    old = [place for place in range(len(schema)) if place not in new]
    as_nanoseconds = pq.ParquetFile(opened, metadata=file.metadata, buffer_size=BUFFER_SIZE)
    with ExitStack() as stack:
        others = None
        if new:
            from shardwise.records.duckdb_parquet import open_parquet

            _refuse_durations(shard, [schema[place] for place in new])
            others = _Cursor(stack.enter_context(open_parquet(shard)).batches(new, chunk_size))
        for group in range(file.num_row_groups):
            again = _Cursor(read_columns(as_nanoseconds, group, _TIMES_A_READ, int96))
            for batch in read_group(opened, file, group, old, owners, chunk_size):
                for part in others.take(len(batch)) if others else [None]:
                    size = len(batch if part is None else part)
                    arrays = dict(zip(old, batch.slice(0, size).columns, strict=True))
                    arrays |= {} if part is None else dict(zip(new, part.columns, strict=True))
                    times = pa.Table.from_batches(again.take(size)).combine_chunks().columns if int96 else []
                    yield size, arrays, {place: each.chunk(0) for place, each in zip(int96, times, strict=True)}
                    batch = batch.slice(size)


def _storage(kind: pa.DataType) -> pa.DataType:
    return kind.storage_type if isinstance(kind, pa.BaseExtensionType) else kind


def _new_columns(file: pq.ParquetFile) -> set[int]:
    """Those of Parquet's columns that are left to DuckDB.

    Version 2's strings do not state their size, so pyarrow could be asked for too many. It takes only the large ones.
    """
    large, undecodable = set(), set()
    found = {number for number, column in enumerate(file.schema) if column.converted_type == "INTERVAL"}
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        for number in range(group.num_columns):
            column = group.column(number)
            if "BYTE_STREAM_SPLIT" in column.encodings and column.physical_type not in ("FLOAT", "DOUBLE"):
                raise OSError(
                    errno.ENOTSUP,
                    f"its column {column.path_in_schema} has the encoding BYTE_STREAM_SPLIT, which is read only for"
                    " floats. Write it again with Parquet's default encodings",
                )
            if encodings := DELTA_ENCODINGS.intersection(column.encodings):
                found.add(number)
                if column.total_uncompressed_size > _LARGE_ROW * group.num_rows:
                    large.add(number)
                if not encodings <= _DECODED_DELTAS or column.physical_type != "BYTE_ARRAY":
                    undecodable.add(number)
    return found - (large - undecodable)


def _all_by_duckdb(shard: Shard, chunk_size: int) -> Iterator[TableRows]:
    from shardwise.records.duckdb_parquet import open_parquet

    with open_parquet(shard) as file:
        names, metadata, total, count = file.names, file.metadata, file.size, 0
        if packed := metadata.get(b"ARROW:schema"):
            _refuse_durations(shard, list(pa.ipc.read_schema(pa.py_buffer(base64.b64decode(packed)))))
        for batch in file.batches(list(range(len(names))), chunk_size):
            schema = pa.schema(zip(names, batch.schema.types, strict=True), metadata)
            count += len(batch)
            yield _rows(schema, len(batch), dict(enumerate(batch.columns)), {}, count / max(total, count))


def _refuse_durations(shard: Shard, fields: list[pa.Field]) -> None:
    """Only Arrow's own schema gives a duration's unit, and DuckDB does not read that."""
    for field in fields:
        if any(pa.types.is_duration(leaf.values.type) for leaf in leaves("", pa.nulls(0, _storage(field.type)))):
            from shardwise.records.duckdb_parquet import inexact

            raise inexact(shard, field.name)


class _Cursor:
    """Takes any number of rows from batches of other sizes."""

    def __init__(self, batches: Iterator[pa.RecordBatch]) -> None:
        self._batches = batches
        self._rest: pa.RecordBatch | None = None

    def take(self, count: int) -> Iterator[pa.RecordBatch]:
        while count:
            if not (batch := self._rest or next(self._batches, None)):
                raise pa.ArrowInvalid("its columns have different numbers of rows")
            part, self._rest = batch.slice(0, count), batch.slice(min(count, len(batch)))
            count -= len(part)
            yield part
