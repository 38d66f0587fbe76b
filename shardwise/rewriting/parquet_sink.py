"""Writes Parquet, a band of columns at a time.

pyarrow takes a row group only as a whole, in which thousands of columns that are mostly null fill gigabytes. Small row
groups are no way out, since the footer describes each column in each of them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from shardwise.config import Limits
from shardwise.records.arrow_columns import TableColumn, column_array
from shardwise.records.decoder import DecodedRecords
from shardwise.records.frames import FramedRecords
from shardwise.rewriting.drafts import Draft
from shardwise.rewriting.parquet_joining import ParquetJoiner
from shardwise.rewriting.tables import row_groups

ROW_GROUP_SIZE = 32 << 20  # Of the records that make one.
BAND_SIZE = 32 << 20  # Of the arrays that pyarrow is given at once.


@dataclass(frozen=True)
class ParquetSink:
    columns: tuple[TableColumn, ...]
    limits: Limits
    compression: str | None

    def write(self, parts: Iterable[FramedRecords], draft: Draft) -> int:
        file = ParquetJoiner(draft, self._encoded(self._schema(), []))
        for records in row_groups(parts, self.limits, ROW_GROUP_SIZE):
            file.add_row_group(self._encoded(band.schema, [band]) for band in self._bands(records))
            del records  # Before the next group is read.
        return file.finish()

    def _schema(self) -> pa.Schema:
        from shardwise.records.parquet import FEATURE_NAME, NO_KIND, NULL_MEANS, RANKING_LIST, RECORD_TYPE

        def field(column: TableColumn) -> pa.Field:
            notes = {FEATURE_NAME: column.feature.wire_name} if column.name != column.feature.name else {}
            notes |= {NULL_MEANS: NO_KIND} if column.nulls_have_keys else {}
            return pa.field(column.name, column.type, metadata=notes or None)

        are_lists = any(column.is_of_items for column in self.columns)
        return pa.schema(map(field, self.columns), {RECORD_TYPE: RANKING_LIST} if are_lists else None)

    def _bands(self, records: DecodedRecords) -> Iterator[pa.Table]:
        arrays, size = {}, 0
        for column in self.columns:
            arrays[column.name] = column_array(records, column)
            size += arrays[column.name].nbytes
            if size >= BAND_SIZE or column is self.columns[-1]:
                yield pa.table(arrays)
                arrays, size = {}, 0

    def _encoded(self, schema: pa.Schema, groups: Iterable[pa.Table]) -> memoryview:
        import pyarrow.parquet as pq

        stream = pa.BufferOutputStream()
        with pq.ParquetWriter(stream, schema, compression=self.compression or "snappy") as writer:
            for table in groups:
                writer.write_table(table, row_group_size=len(table))
        return memoryview(stream.getvalue()).cast("B")
