"""Spreads shards over the workers, and reads them."""

import lzma
import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import apache_beam as beam

from shardwise.config import Config, Limits
from shardwise.config.execution import Execution
from shardwise.inputs import Inputs, Listing, Shard, find_shards
from shardwise.records.batch import Batch, read_batches
from shardwise.records.chunks import WHOLE, Span
from shardwise.records.joining import joined, parts_of, reading_groups
from shardwise.records.spans import Walk, guess_walk, join_walks, strides_for
from shardwise.summary.tables import with_table_schema
from shardwise.transforms import counters
from shardwise.transforms.coders import BatchCoder
from shardwise.transforms.progress import Progress

T = TypeVar("T")

beam.coders.registry.register_coder(Batch, BatchCoder)


@dataclass(frozen=True)
class _Work:
    """A span of one shard, or all of several small ones."""

    shards: Sequence[Shard]
    span: Span = WHOLE


class CreateCompressed(beam.PTransform):
    """Like Create, for lists of work: compressed, so that 100,000 items keep a graph small, and dealt out in order."""

    def __init__(self, items: Sequence[T], item_type: type[T]) -> None:
        super().__init__()
        self._item_type = item_type
        self._packed = lzma.compress(pickle.dumps(list(items)), preset=1)

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection:
        # Create would put several copies of the list into the graph.
        unpack = beam.FlatMap(_unpack, self._packed).with_output_types(self._item_type)
        return begin | beam.Impulse() | unpack | beam.Reshuffle()


def _unpack(_: bytes, packed: bytes) -> list[object]:
    return list(pickle.loads(lzma.decompress(packed)))


class ReadBatches(beam.PTransform):
    """The shards' batches. An uncompressed shard that is more than a share of the input among `readers` is cut up."""

    def __init__(
        self,
        shards: Sequence[Shard],
        limits: Limits,
        readers: int,
        more: beam.PCollection[Shard] | None = None,
        joins: bool = False,
    ) -> None:
        """`more` are shards that only the running job finds that it must read. `joins` allows `JoinedBatch`es."""
        super().__init__()
        self._more = more
        strides = strides_for(shards, readers)
        cut = {shard.number for shard in strides}
        groups = reading_groups([shard for shard in shards if shard.number not in cut], readers)
        self._whole = CreateCompressed([_Work(group) for group in groups], _Work)
        self._joins = joins
        self._cut = _CutShards(strides, limits) if strides else None
        self._limits = limits
        self._progress = Progress.current()

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection[Batch]:
        spans = [begin | self._whole]
        if self._cut:
            spans.append(begin | self._cut)
        if self._more is not None:
            spans.append(self._more | beam.Map(_as_one_span) | "Spread" >> beam.Reshuffle())
        work = spans | beam.Flatten() if len(spans) > 1 else spans[0]
        return work | "Read" >> beam.FlatMap(_read, self._limits, self._progress, self._joins)


class ReadShards(ReadBatches):
    """Decodes each shard once, and emits its records as `Batch`es of a few megabytes.

    An uncompressed shard that is more than one worker's share of the input is read by several.

    Damage never raises: it travels with the batches, and `ProfileShards` tallies it. The files are listed when the
    transform is made, which raises ShardwiseError if an input matches none.
    """

    def __init__(self, inputs: Inputs | Listing, *, config: Config | None = None) -> None:
        config = config or Config()
        listing = inputs if isinstance(inputs, Listing) else find_shards(inputs, find_splits=config.find_splits)
        listing = with_table_schema(listing, config, "written")
        super().__init__(listing.shards, config.limits, Execution.of(config).workers)


def _as_one_span(shard: Shard) -> _Work:
    return _Work([shard])


def _read(work: _Work, limits: Limits, progress: Progress, joins: bool) -> Iterator[Batch]:
    batches = (batch for shard in work.shards for batch in read_batches(shard, limits, work.span))
    for batch in joined(batches) if joins and len(work.shards) > 1 else batches:
        size = sum(part.chunk.stored_size for part in parts_of(batch))
        progress.advance(size)
        counters.RECORDS_READ.inc(len(batch.chunk.frames))
        counters.BYTES_READ.inc(size)
        yield batch


class _CutShards(beam.PTransform):
    """Emits each of a few large shards once for each of its spans."""

    def __init__(self, strides: Mapping[Shard, int], limits: Limits) -> None:
        super().__init__()
        self._starts = CreateCompressed(
            [(shard, stride, start) for shard, stride in strides.items() for start in range(0, shard.size, stride)],
            tuple[Shard, int, int],
        )
        self._limits = limits

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection[_Work]:
        return (
            begin
            | self._starts
            | "GuessWalks" >> beam.Map(_guess, self._limits)
            | beam.GroupByKey()
            | "JoinWalks" >> beam.FlatMap(_join, self._limits)
            | beam.Reshuffle()
        )


def _guess(work: tuple[Shard, int, int], limits: Limits) -> tuple[int, tuple[Shard, int, Walk]]:
    shard, stride, start = work
    return shard.number, (shard, stride, guess_walk(shard, start, stride, limits))


def _join(grouped: tuple[int, Iterable[tuple[Shard, int, Walk]]], limits: Limits) -> Iterator[_Work]:
    (shard, *_), (stride, *_), walks = zip(*grouped[1], strict=True)
    return (_Work([shard], span) for span in join_walks(shard, walks, stride, limits))
