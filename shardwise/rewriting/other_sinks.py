"""The sinks of `convert`: Parquet, JSON lines and ArrayRecord. Each loads its library only when it writes."""

import base64
import itertools
import json
import math
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from shardwise.config import Limits
from shardwise.records.compression import Deflater
from shardwise.records.frames import FramedRecords
from shardwise.rewriting.drafts import Draft
from shardwise.rewriting.tables import TableColumn, row_groups

_JSON_GROUP_SIZE = 4 << 20  # Python's objects take many times the size of the records.


@dataclass(frozen=True)
class ParquetSink:
    columns: tuple[TableColumn, ...]
    limits: Limits
    compression: str | None

    def write(self, parts: Iterable[FramedRecords], draft: Draft) -> int:
        import pyarrow.parquet as pq

        from shardwise.records.parquet import FEATURE_NAME, NO_KIND, NULL_MEANS, RANKING_LIST, RECORD_TYPE

        def field(column: TableColumn) -> pa.Field:
            notes = {FEATURE_NAME: column.feature.wire_name} if column.name != column.feature.name else {}
            notes |= {NULL_MEANS: NO_KIND} if column.nulls_have_keys else {}
            return pa.field(column.name, column.type, metadata=notes or None)

        are_lists = any(column.is_of_items for column in self.columns)
        schema, count = pa.schema(map(field, self.columns), {RECORD_TYPE: RANKING_LIST} if are_lists else None), 0
        with (
            _local_file(draft) as path,
            pq.ParquetWriter(path, schema, compression=self.compression or "snappy") as writer,
        ):
            for arrays in row_groups(parts, self.columns, self.limits):
                writer.write_table(pa.Table.from_arrays(arrays, schema=schema))
                count += len(arrays[0])
        return count


@dataclass(frozen=True)
class JsonLinesSink:
    columns: tuple[TableColumn, ...]
    limits: Limits
    is_gzip: bool

    def write(self, parts: Iterable[FramedRecords], draft: Draft) -> int:
        deflater, count = Deflater("gzip") if self.is_gzip else None, 0
        names, encode = (
            [column.name for column in self.columns],
            json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode,
        )
        for arrays in row_groups(parts, self.columns, self.limits, _JSON_GROUP_SIZE):
            rows = zip(*map(_as_json, arrays), strict=True)
            text = "".join(f"{encode(dict(zip(names, row, strict=True)))}\n" for row in rows).encode()
            draft.write(deflater.compress(text) if deflater else text)
            count += len(arrays[0])
        if deflater:
            draft.write(deflater.flush())
        return count


@dataclass(frozen=True)
class ArrayRecordSink:
    is_compressed: bool

    def write(self, parts: Iterable[FramedRecords], draft: Draft) -> int:
        from array_record.python.array_record_module import ArrayRecordWriter

        count = 0
        with _local_file(draft) as path:
            # Grain reads records at random, for which each must be a group of its own.
            writer = ArrayRecordWriter(path, f"group_size:1,{'zstd' if self.is_compressed else 'uncompressed'}")
            for part in parts:
                for payload in part.payloads():
                    writer.write(bytes(payload))
                count += len(part.frames)
            writer.close()
        return count


@contextmanager
def _local_file(draft: Draft) -> Iterator[str]:
    """A path for a library to write, whose content then goes into the draft."""
    with tempfile.TemporaryDirectory() as folder:
        yield f"{folder}/file"
        with open(f"{folder}/file", "rb") as file:
            shutil.copyfileobj(file, draft, 1 << 20)


def _as_json(array: pa.Array) -> list[Any]:
    """As `head` prints them: the shortest decimal of a float32, and a string for what JSON has no number for."""
    if pa.types.is_list(array.type):
        items = iter(_as_json(array.flatten()))
        return [
            None if size is None else list(itertools.islice(items, size)) for size in array.value_lengths().to_pylist()
        ]
    if pa.types.is_floating(array.type):
        numbers = array.cast(pa.string()).cast(pa.float64()).to_pylist()
        return [each if each is None or math.isfinite(each) else json.dumps(each) for each in numbers]
    if pa.types.is_binary(array.type):
        return [None if each is None else base64.b64encode(each).decode() for each in array.to_pylist()]
    return list(array.to_pylist())
