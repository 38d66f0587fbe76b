"""Reads a few records again once the audit is over. A record that cannot be reached is passed over."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from shardwise import storage
from shardwise.config import Limits
from shardwise.inputs import Shard
from shardwise.outputs.stored.finding import Example
from shardwise.records.batch import Batch
from shardwise.records.chunks import WHOLE, Span
from shardwise.records.columns import KIND_CODES, FeatureId, Kind, offsets_of
from shardwise.records.source import read_chunks
from shardwise.state.inventory import ShardEntry
from shardwise.wording import storable

MAX_START = 16 << 20  # The uncompressed bytes of a shard in which samples are looked for.
MAX_RECORD = 64 << 20
MAX_SCANNED = 1 << 30  # The uncompressed bytes that may be passed, in all, to reach records of compressed shards.

_CHUNK_SIZE = 1 << 20


class Record(NamedTuple):
    batch: Batch
    row: int

    def steps(self, feature: FeatureId, kind: Kind) -> list[range]:
        """The places of its values among the column's of that kind: a range for each step, or for a feature one."""
        column = self.batch.column(feature)
        if not column or (place := int(column.rows.searchsorted(self.row))) == len(column.rows):
            return []
        if column.rows[place] != self.row:
            return []
        first, last = offsets_of(column.steps)[place : place + 2] if feature.is_list else (place, place + 1)
        starts = offsets_of(column.lengths * (column.kinds == KIND_CODES[kind]))[first : last + 1]
        return [range(start, end) for start, end in pairwise(starts.tolist())]

    def blobs(self, feature: FeatureId) -> list[list[memoryview]]:
        """Each step's bytes values."""
        if not (column := self.batch.column(feature)):
            return []
        ends = column.data_offsets
        return [[column.data[ends[at] : ends[at + 1]].data for at in step] for step in self.steps(feature, "bytes")]

    def numbers(self, feature: FeatureId, kind: Kind) -> list[list[float]]:
        """Each step's numbers of that kind."""
        if not (column := self.batch.column(feature)):
            return []
        values = column.ints if kind == "int64" else column.floats
        return [values[step.start : step.stop].tolist() for step in self.steps(feature, kind)]


class RecordReader:
    def __init__(self, inventory: Sequence[ShardEntry], limits: Limits) -> None:
        self._entries = {storable(entry.path): entry for entry in inventory}
        self._limits = limits.model_copy(update={"record_size": min(limits.record_size, MAX_RECORD)})
        self._scannable = MAX_SCANNED

    def start(self, path: str) -> Iterator[Batch]:
        """The first records of the shard, masked."""
        return (batch.masked for batch in self._batches(path, WHOLE, MAX_START))

    def at(self, examples: Sequence[Example]) -> Iterator[Record]:
        """An uncompressed shard is read at each record, and any other once from its start."""
        for path, alike in groupby(examples, lambda example: example.shard):
            entry, wanted = self._entries.get(path), list(alike)
            if entry and entry.compression == "none" and not entry.table:
                for each in wanted:
                    yield from self._among(entry.path, Span(each.offset, indexes=each.record), [each.offset])
            elif entry and (offsets := [each.offset for each in wanted if each.offset < self._scannable]):
                self._scannable -= max(offsets)
                yield from self._among(entry.path, WHOLE, offsets)

    def _among(self, path: str, span: Span, offsets: list[int]) -> Iterator[Record]:
        for batch in self._batches(path, span, max(offsets) + 1):
            if np.isin(batch.chunk.frames["offset"], offsets).any():
                yield from (
                    Record(batch.masked, row)
                    for row in np.flatnonzero(np.isin(batch.frames["offset"], offsets)).tolist()
                )

    def _batches(self, path: str, span: Span, end: int) -> Iterator[Batch]:
        file = None
        with suppress(OSError):
            file = storage.at(path).stat(path)
        if file is None or file.size <= span.start:
            return
        entry = self._entries.get(storable(path))
        shard = Shard(path, "", file.size, file.modified, 0, version=file.version, table=entry and entry.table)
        with closing(read_chunks(shard, self._limits, _CHUNK_SIZE, span)) as chunks:
            for chunk in chunks:
                yield Batch(chunk, self._limits)
                if chunk.offset + len(chunk.window) >= end:
                    return
