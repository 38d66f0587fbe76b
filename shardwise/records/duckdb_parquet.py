"""Parquet's columns as DuckDB decodes them, for those that pyarrow cannot."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from shardwise.errors import ShardwiseError
from shardwise.inputs import Shard
from shardwise.records.duckdb_files import SHARD_URL, VECTOR_SIZE, connected_to
from shardwise.records.table_rows import resized
from shardwise.wording import printable

_MAX_DIGITS = 38


class _ParquetField(NamedTuple):
    name: str
    children: int
    logical_type: str
    precision: int

    @property
    def is_exact(self) -> bool:
        """DuckDB makes a double of a long decimal, and of all times in nanoseconds it keeps only local timestamps."""
        is_local_timestamp = self.logical_type.startswith("TimestampType(isAdjustedToUTC=0")
        in_nanoseconds = "NANOS=NanoSeconds" in self.logical_type
        return self.precision <= _MAX_DIGITS and (is_local_timestamp or not in_nanoseconds)


class DuckDBParquet:
    def __init__(self, shard: Shard, connection: duckdb.DuckDBPyConnection) -> None:
        self._shard = shard
        self._connection = connection
        described = "name, coalesce(num_children, 0), coalesce(logical_type, ''), coalesce(precision, 0)"
        fields = map(_ParquetField._make, self._ask(described, "parquet_schema"))
        self._columns = [_with_descendants(fields) for _ in range(next(fields).children)]
        self.names = [column[0].name for column in self._columns]  # DuckDB renames those that differ only in case.
        self.metadata: dict[bytes, bytes] = dict(self._ask("key, value", "parquet_kv_metadata"))
        self.size: int = self._ask("num_rows", "parquet_file_metadata")[0][0]

    def batches(self, places: list[int], size: int) -> Iterator[pa.RecordBatch]:
        """The columns at these places, `size` bytes at a time. Raises ShardwiseError if DuckDB would change one."""
        types = [field.logical_type for place in places for field in self._columns[place]]
        has_uuid = any(each.startswith("UUID") for each in types)
        for column in map(self._columns.__getitem__, places):
            # The setting that gives a UUID as bytes, as pyarrow does, gives a time of day in UTC as bytes too.
            has_utc_time = any(field.logical_type.startswith("TimeType(isAdjustedToUTC=1") for field in column)
            if not all(field.is_exact for field in column) or (has_uuid and has_utc_time):
                raise inexact(self._shard, column[0].name)
        self._connection.execute(f"SET arrow_lossless_conversion = {has_uuid}")
        selected = ", ".join(f"#{place + 1}" for place in places)
        query = f"SELECT {selected} FROM read_parquet('{SHARD_URL}', hive_partitioning = false)"
        stored = self._ask("sum(total_uncompressed_size)", "parquet_metadata")[0][0] or 0
        rows = min(size * self.size // (stored + 1) + 1, VECTOR_SIZE)
        return (part for batch in self._connection.sql(query).arrow(rows) for part in resized([batch], size))

    def _ask(self, selected: str, function: str) -> list[Any]:
        return self._connection.execute(f"SELECT {selected} FROM {function}('{SHARD_URL}')").fetchall()


@contextmanager
def open_parquet(shard: Shard) -> Iterator[DuckDBParquet]:
    with connected_to(shard) as connection:
        yield DuckDBParquet(shard, connection)


def inexact(shard: Shard, column: str) -> ShardwiseError:
    return ShardwiseError(
        f"The column {printable(column)} of {printable(shard.path)} cannot be read exactly: it has a type that only"
        f" pyarrow reads, in an encoding or beside a type that pyarrow {pa.__version__} does not know."
        " Write the file again with Parquet's default encodings, and without float16 or variant columns."
    )


def _with_descendants(fields: Iterator[_ParquetField]) -> list[_ParquetField]:
    """Parquet lists a schema's tree depth first."""
    first = next(fields)
    return [first, *(field for _ in range(first.children) for field in _with_descendants(fields))]
