"""PackedHistograms shards over the workers, and reads them."""

import lzma
import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import apache_beam as beam

from shardwise.config import Config, Limits
from shardwise.cores import available_cores
from shardwise.inputs import Inputs, Listing, Shard, find_shards
from shardwise.records.batch import Batch, read_batches
from shardwise.records.chunks import WHOLE
from shardwise.records.spans import guess_walk, join_walks, strides_for
from shardwise.transforms.progress import Progress

_CLOUD_WORKERS = 100  # What to provide work for when a service chooses the number.


class CreateCompressed(beam.PTransform):
    """Like Create, for lists of work: compressed, so that 100,000 items keep a graph small, and dealt out in order."""

    def __init__(self, items: Sequence[Any]) -> None:
        super().__init__()
        self._packed = lzma.compress(pickle.dumps(list(items)), preset=1)

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection:
        # Create would put several copies of the list into the graph.
        return begin | beam.Impulse() | beam.FlatMap(_unpack, self._packed) | beam.Reshuffle()


def _unpack(_: bytes, packed: bytes) -> list[Any]:
    return list(pickle.loads(lzma.decompress(packed)))


class ReadShards(beam.PTransform):
    """Decodes each shard once, and emits its records as `Batch`es of a few megabytes.

    An uncompressed shard that is more than one worker's share of the input is read by several.

    Damage never raises: it travels with the batches, and `ProfileShards` tallies it. The files are listed when the
    transform is made, which raises ShardwiseError if an input matches none.
    """

    def __init__(self, inputs: Inputs | Listing, *, config: Config | None = None) -> None:
        super().__init__()
        config = config or Config()
        listing = inputs if isinstance(inputs, Listing) else find_shards(inputs, find_splits=config.find_splits)
        workers = config.workers or (_CLOUD_WORKERS if config.runner == "dataflow" else available_cores())
        strides = strides_for(listing.shards, workers)
        whole = sorted((shard for shard in listing.shards if shard not in strides), key=lambda shard: -shard.size)
        self._whole = CreateCompressed([(shard, WHOLE) for shard in whole])
        self._cut = _CutShards(strides, config.limits) if strides else None
        self._limits = config.limits
        self._progress = Progress.current()

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection:
        spans = begin | self._whole
        if self._cut:
            spans = (spans, begin | self._cut) | beam.Flatten()
        return spans | "Read" >> beam.FlatMap(_read, self._limits, self._progress)


def _read(work: Any, limits: Limits, progress: Progress) -> Iterator[Batch]:
    shard, span = work
    for batch in read_batches(shard, limits, span):
        progress.advance(batch.chunk.stored_size)
        yield batch


class _CutShards(beam.PTransform):
    """Emits each of a few large shards once for each of its spans."""

    def __init__(self, strides: Mapping[Shard, int], limits: Limits) -> None:
        super().__init__()
        self._starts = CreateCompressed(
            [(shard, stride, start) for shard, stride in strides.items() for start in range(0, shard.size, stride)]
        )
        self._limits = limits

    def expand(self, begin: beam.pvalue.PBegin) -> beam.PCollection:
        return (
            begin
            | self._starts
            | "GuessWalks" >> beam.Map(_guess, self._limits)
            | beam.GroupByKey()
            | "JoinWalks" >> beam.FlatMap(_join, self._limits)
            | beam.Reshuffle()
        )


def _guess(work: Any, limits: Limits) -> tuple[int, Any]:
    shard, stride, start = work
    return shard.number, (shard, stride, guess_walk(shard, start, stride, limits))


def _join(grouped: tuple[int, Iterable[Any]], limits: Limits) -> Iterator[Any]:
    (shard, *_), (stride, *_), walks = zip(*grouped[1], strict=True)
    return ((shard, span) for span in join_walks(shard, walks, stride, limits))
