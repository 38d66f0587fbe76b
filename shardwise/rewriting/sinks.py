"""A sink turns records into a file of some container format. It knows nothing of where they came from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

from shardwise.config import Config
from shardwise.records.compression import Compression, Deflater
from shardwise.records.frames import FramedRecords
from shardwise.records.index_file import index_lines
from shardwise.rewriting import layouts
from shardwise.rewriting.drafts import Draft, WrittenFile, write_draft
from shardwise.rewriting.json_sink import JsonLinesSink
from shardwise.rewriting.parquet_sink import ParquetSink
from shardwise.rewriting.sharding import PlacedBlock, Sharding, ShardKey


class Sink(Protocol):
    def write(self, parts: Iterable[FramedRecords], draft: Draft) -> int:
        """Write one whole file, and return the number of records in it. Each window holds nothing but its records."""


@dataclass(frozen=True)
class TFRecordSink:
    compression: Compression = "none"

    def write(self, parts: Iterable[FramedRecords], draft: Draft) -> int:
        deflater = None if self.compression == "none" else Deflater(self.compression)
        count = 0
        for window, _, frames in parts:
            draft.write(deflater.compress(window.data) if deflater else window.data)
            count += len(frames)
        if deflater:
            draft.write(deflater.flush())
        return count


class WrittenShard(NamedTuple):
    file: WrittenFile
    split: str
    compression: Compression
    index_file: WrittenFile | None = None


def _sink_for(sharding: Sharding, config: Config, scratch: str) -> Sink:
    settings = config.rewrite
    if settings.to == "parquet":
        return ParquetSink(sharding.columns, config.limits, settings.compression)
    if settings.to == "jsonl":
        return JsonLinesSink(sharding.columns, config.limits, sharding.compression == "gzip")
    if settings.to == "array-record":
        from shardwise.rewriting.array_record_sink import ArrayRecordSink

        return ArrayRecordSink(settings.compression != "none", scratch)
    return TFRecordSink(sharding.compression)


def write_shard(
    shard: ShardKey, blocks: Iterable[PlacedBlock], sharding: Sharding, scratch: str, config: Config
) -> WrittenShard:
    """Write the draft of one output shard, from the staged blocks that were assigned to it."""
    split, number = shard
    boundaries, compression = sharding.splits[split], sharding.compression
    sink = _sink_for(sharding, config, scratch)
    path = layouts.shard_path(split, number, boundaries.files, compression, config.rewrite)
    parts = boundaries.read(number, sorted(blocks))
    if not config.rewrite.index:
        return WrittenShard(write_draft(path, scratch, partial(sink.write, parts)), split, compression)
    written = []

    def fill_both(index: Draft) -> int:
        written.append(write_draft(path, scratch, partial(sink.write, _indexed(parts, index))))
        return written[0].records

    index = write_draft(layouts.index_path(path), scratch, fill_both)
    return WrittenShard(written[0], split, compression, index)


def _indexed(parts: Iterable[FramedRecords], index: Draft) -> Iterator[FramedRecords]:
    """The same parts, each once its lines are in the index."""
    offset = 0
    for part in parts:
        index.write(index_lines(part.frames, offset))
        offset += len(part.window)
        yield part
