"""Reads a Parquet file as Arrow columns.

pyarrow decodes a column wherever it can, since it keeps every type exact and takes as few rows at a time as are asked
for. DuckDB decodes those whose encoding or type is newer than the pyarrow that TFDV allows, and INT96.
"""

import base64
import errno
import itertools
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from shardwise import storage
from shardwise.inputs import Shard
from shardwise.records.table_columns import NamedArray, TableRows, leaves

# What `convert` notes in a field's metadata, and in the schema's, so that the way back gives the same records.
FEATURE_NAME = b"shardwise.feature"  # If its column could not take the feature's name.
NULL_MEANS, NO_KIND = b"shardwise.null", b"no_kind"
RECORD_TYPE, RANKING_LIST = b"shardwise.record_type", b"example_list"

_MAX_ROWS = 20_000
_DUCKDB_ROWS = 2048  # It decodes this many at a time, whatever is asked for.
_WORST_CASE_CHUNKS = 4  # What a batch may come to if every value in it is the longest of its column.
_BUFFER_SIZE = 1 << 20
_UNNAMED_INDEX = re.compile(r"__index_level_(\d+)__|__null_dask_index__")


def read_parquet(shard: Shard, chunk_size: int) -> Iterator[TableRows]:
    """In batches that make about `chunk_size` bytes of records."""
    with closing(storage.at(shard.path).open(shard.path)) as opened:
        yield from _read_file(shard, opened, chunk_size)


def _read_file(shard: Shard, opened: IO[bytes], chunk_size: int) -> Iterator[TableRows]:
    try:
        file = pq.ParquetFile(opened, buffer_size=_BUFFER_SIZE)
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
    as_nanoseconds = pq.ParquetFile(opened, metadata=file.metadata, buffer_size=_BUFFER_SIZE)
    with ExitStack() as stack:
        others = None
        if new:
            from shardwise.records.duckdb_parquet import open_parquet

            _refuse_durations(shard, [schema[place] for place in new])
            others = _Cursor(stack.enter_context(open_parquet(shard)).batches(new, _DUCKDB_ROWS))
        for group in range(file.num_row_groups):
            rows = _batch_size(opened, file, group, old, owners, chunk_size)
            again = _Cursor(_read(as_nanoseconds, group, rows, int96))
            for batch in _read(file, group, rows, old):
                for part in others.take(len(batch)) if others else [None]:
                    size = len(batch if part is None else part)
                    arrays = dict(zip(old, batch.slice(0, size).columns, strict=True))
                    arrays |= {} if part is None else dict(zip(new, part.columns, strict=True))
                    times = pa.Table.from_batches(again.take(size)).combine_chunks().columns if int96 else []
                    yield size, arrays, {place: each.chunk(0) for place, each in zip(int96, times, strict=True)}
                    batch = batch.slice(size)


def _storage(kind: pa.DataType) -> pa.DataType:
    return kind.storage_type if isinstance(kind, pa.BaseExtensionType) else kind


def _read(file: pq.ParquetFile, group: int, rows: int, places: list[int]) -> Iterator[pa.RecordBatch]:
    """The columns at these places. A name also selects the fields whose path it is, so those are sorted out."""
    names = file.schema_arrow.names
    wanted = None if len(places) == len(names) else [names[place] for place in places]
    for batch in filter(len, file.iter_batches(rows, [group], wanted, use_threads=False)):
        yield pa.RecordBatch.from_arrays([batch.column(name) for name in wanted], wanted) if wanted else batch


def _new_columns(file: pq.ParquetFile) -> set[int]:
    """Those of Parquet's columns that pyarrow 10 cannot decode, or would give as raw bytes."""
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
            if {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}.intersection(column.encodings):
                found.add(number)
    return found


def _all_by_duckdb(shard: Shard, chunk_size: int) -> Iterator[TableRows]:
    from shardwise.records.duckdb_parquet import open_parquet

    with open_parquet(shard) as file:
        names, metadata, total, count = file.names, file.metadata, file.size, 0
        if packed := metadata.get(b"ARROW:schema"):
            _refuse_durations(shard, list(pa.ipc.read_schema(pa.py_buffer(base64.b64decode(packed)))))
        for batch in file.batches(list(range(len(names))), _DUCKDB_ROWS):
            schema = pa.schema(zip(names, batch.schema.types, strict=True), metadata)
            rows = len(batch) * chunk_size // (batch.nbytes + 24 * len(names) * len(batch)) + 1
            for part in (batch.slice(start, rows) for start in range(0, len(batch), rows)):
                count += len(part)
                yield _rows(schema, len(part), dict(enumerate(part.columns)), {}, count / max(total, count))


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


def _batch_size(
    opened: IO[bytes], file: pq.ParquetFile, number: int, places: list[int], owners: list[int], chunk_size: int
) -> int:
    """A row group's stated size is that of its encoding, in which a value that repeats takes up next to nothing."""
    group = file.metadata.row_group(number)
    columns, count = list(map(group.column, range(group.num_columns))), max(group.num_rows, 1)
    size = max(group.total_byte_size, 8 * sum(column.num_values for column in columns))
    # A record repeats every name, which a column does not.
    rows: int = min(chunk_size // (size // count + 24 * len(columns) + 1) + 1, _MAX_ROWS)
    columns = list(itertools.compress(columns, map(set(places).__contains__, owners)))
    if paths := [column.path_in_schema for column in columns if column.physical_type == "BYTE_ARRAY"]:
        coded = pq.ParquetFile(opened, metadata=file.metadata, read_dictionary=paths, buffer_size=_BUFFER_SIZE)
        longest = _first_dictionaries(_read(coded, number, rows, places), len(paths))
        worst = sum(most * columns[place].num_values for place, most in longest.items())
        rows = min(rows, _WORST_CASE_CHUNKS * chunk_size // (worst // count + 1) + 1)
    return rows


def _first_dictionaries(batches: Iterator[pa.RecordBatch], wanted: int) -> dict[int, int]:
    """The longest value of each column of text or bytes, by its place. A dictionary comes whole with its first use."""
    longest: dict[int, int] = {}
    for batch in batches:
        sizes = (size for array in batch.columns for size in _longest_values(array))
        longest |= {place: size for place, size in enumerate(sizes) if size is not None}
        if len(longest) >= wanted:
            break
    return longest


def _longest_values(array: pa.Array) -> Iterator[int | None]:
    """For each of Parquet's columns in the array, the size of the longest value in its dictionary, if it has one."""
    if isinstance(array, pa.ExtensionArray):
        yield from _longest_values(array.storage)
    elif pa.types.is_struct(array.type):
        for child in array.flatten():
            yield from _longest_values(child)
    elif pa.types.is_nested(array.type):
        yield from _longest_values(array.values)
    elif pa.types.is_dictionary(array.type):
        yield pc.max(pc.binary_length(array.dictionary)).as_py()
    else:
        yield None
